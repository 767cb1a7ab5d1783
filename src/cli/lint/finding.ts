import type { ToolSpec } from '../../core/tool.js';
import { placeOf } from '../../inspector/tool-views.js';

export const RULES = [
  'unknown-tool',
  'too-many-tools',
  'long-description',
  'large-schema',
  'thin-description',
  'undescribed-argument',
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
  tool: ToolSpec,
  message: string,
  fix: string,
): Finding {
  return { severity, rule, tool: tool.name, place: placeOf(tool), message, fix };
}
