import { Refusal } from '../core/http/refusal.js';
import type { Locals, ToolManager } from '../index.js';
import type { Staff } from './staff.js';

/** One request of a member of staff. */
export interface Visit {
  readonly tools: ToolManager;
  readonly staff: Staff;
  /** The query of a GET, or the body of a POST. */
  readonly input: Input;
  readonly locals: () => Promise<Locals | undefined>;
}

export type Input = Record<string, unknown>;

const LONGEST_TEXT = 2000;
const PAGE = 200;

/** Blank text counts as none. */
export function optionalText(input: Input, key: string): string | undefined {
  const value = input[key];
  if (value === undefined) return undefined;
  if (typeof value !== 'string' || value.length > LONGEST_TEXT || value.includes('\0'))
    throw new Refusal(400, `\`${key}\` must be text of at most ${LONGEST_TEXT} characters.`);
  return value.trim() ? value : undefined;
}

export function requiredText(input: Input, key: string): string {
  const value = optionalText(input, key);
  if (value === undefined) throw new Refusal(400, `\`${key}\` is required.`);
  return value;
}

export function requiredFlag(input: Input, key: string): boolean {
  const value = input[key];
  if (typeof value !== 'boolean') throw new Refusal(400, `\`${key}\` must be true or false.`);
  return value;
}

/** The start of a list, as many `pages` of it as were asked for, and how many items are left. */
export function firstPages<Item>(input: Input, items: Item[]): [shown: Item[], more: number] {
  const pages = Number(optionalText(input, 'pages') ?? 1);
  if (!Number.isInteger(pages) || pages < 1)
    throw new Refusal(400, '`pages` must be a whole number above 0.');
  const shown = items.slice(0, pages * PAGE);
  return [shown, items.length - shown.length];
}
