import { sortKeys } from '../../core/json.js';
import { counted } from '../../core/text.js';
import type { Check } from './plan.js';

/** JSON Schema's keywords that take a number, as checks. */
export const BOUNDS = {
  minimum: (n) => ({ test: (value: number) => value >= n, expected: `at least ${n}` }),
  maximum: (n) => ({ test: (value: number) => value <= n, expected: `at most ${n}` }),
  exclusiveMinimum: (n) => ({ test: (value: number) => value > n, expected: `more than ${n}` }),
  exclusiveMaximum: (n) => ({ test: (value: number) => value < n, expected: `less than ${n}` }),
  multipleOf: (n) => ({
    test: (value: number) => isMultiple(value, n),
    expected: `a multiple of ${n}`,
  }),
  minLength: (n) => ({
    test: (value: string) => value.length >= 2 * n || codePoints(value) >= n,
    expected: `at least ${counted(n, 'character')}`,
  }),
  maxLength: (n) => ({
    test: (value: string) => value.length <= n || codePoints(value) <= n,
    expected: `at most ${counted(n, 'character')}`,
    limit: n,
  }),
  minItems: (n) => ({
    test: (value: unknown[]) => value.length >= n,
    expected: `at least ${counted(n, 'item')}`,
  }),
  maxItems: (n) => ({
    test: (value: unknown[]) => value.length <= n,
    expected: `at most ${counted(n, 'item')}`,
    limit: n,
  }),
  minProperties: (n) => ({
    test: (value: object) => Object.keys(value).length >= n,
    expected: `at least ${counted(n, 'key')}`,
  }),
  maxProperties: (n) => ({
    test: (value: object) => Object.keys(value).length <= n,
    expected: `at most ${counted(n, 'key')}`,
  }),
} satisfies Record<string, (bound: number) => Check>;

export type Bound = keyof typeof BOUNDS;

export const UNIQUE_ITEMS: Check = { test: allDiffer, expected: 'no repeated items' };

export function patternCheck(pattern: RegExp): Check {
  // A global or sticky expression remembers where it stopped. `search` doesn't.
  const stateful = pattern.global || pattern.sticky;
  return {
    test: stateful
      ? (value: string) => value.search(pattern) !== -1
      : (value: string) => pattern.test(value),
    expected: `text matching /${pattern.source}/${pattern.flags.replace(/[dguy]/g, '')}`,
  };
}

/** It allows for binary fractions, so that 19.99 is a multiple of 0.01. */
export function isMultiple(value: number, step: number): boolean {
  if (Number.isInteger(step)) return value % step === 0;
  const times = value / step;
  return Math.abs(times - Math.round(times)) <= Math.abs(times) * 4 * Number.EPSILON;
}

/** Compares by content, in linear time. */
export function allDiffer(items: unknown[]): boolean {
  return new Set(items.map((item) => JSON.stringify(item, sortKeys))).size === items.length;
}

function codePoints(text: string): number {
  let count = 0;
  for (let index = 0; index < text.length; count++) {
    index += text.codePointAt(index)! > 0xffff ? 2 : 1;
  }
  return count;
}

/** Unicode mode, as the standard asks, except for patterns such as `\-` that only work without it. */
export function lenientRegExp(source: string): RegExp {
  try {
    return new RegExp(source, 'u');
  } catch {
    return new RegExp(source);
  }
}
