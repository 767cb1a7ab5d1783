import { relative } from 'node:path';
import type { ToolInfo } from '../../index.js';

export const RULES = [
  'unknown-tool',
  'too-many-tools',
  'long-description',
  'large-schema',
  'refused-key',
  'thin-description',
  'undescribed-argument',
  'undecorated-field',
  'untyped-field',
  'credential-argument',
  'unmarked-source',
  'data-outlet',
  'left-out-member',
  'similar-tools',
  'not-strict',
  'unnamed-state',
  'breaking-change',
] as const;

/** One problem, with its place and its fix. `lint --json` prints these as they are. */
export interface Finding {
  severity: 'error' | 'warning';
  rule: (typeof RULES)[number];
  tool: string;
  /** `file:line`, or the declaration's name where the file isn't known. */
  place: string;
  message: string;
  fix: string;
}

export function finding(
  severity: Finding['severity'],
  rule: Finding['rule'],
  tool: ToolInfo,
  message: string,
  fix: string,
): Finding {
  const { name, location, origin } = tool;
  const place = location ? `${relative('.', location.file)}:${location.line}` : origin;
  return { severity, rule, tool: name, place, message, fix };
}

const MOST_NAMED = 8;

/** A list for a message, without repeats. An SDK's type can have hundreds of entries. */
export function firstFew(entries: readonly string[]): string {
  const distinct = [...new Set(entries)];
  const more = distinct.length - MOST_NAMED;
  return distinct.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
