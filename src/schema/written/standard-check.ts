import { isDeepStrictEqual } from 'node:util';
import { isRecord, isThenable } from '../../core/types.js';
import { ownValue } from '../dialects/references.js';
import type { FinalCheck, Outcome } from '../parse/parser.js';
import { type Key, type Reading, visitNotes } from '../parse/reading.js';
import { issueText, MAX_ISSUES, pathText, refusal, shown } from '../parse/refusal.js';
import type { StandardResult, Validate } from './standard-schema.js';

const MAX_LIBRARY_ISSUES = 100;

const STOCK_MESSAGE =
  /^(Invalid (input|option|string|number|ISO|email address|UUID|URL|discriminator|key|type)|Too (big|small)|Unrecognized key)/;

/**
 * The library decides, since it may coerce and refine. The plan repairs, words the issues, and
 * cuts hopeless input short, of which the library would collect every issue.
 */
export function standardCheck(validate: Validate): FinalCheck {
  return (value, reading) => {
    const box = { value };
    const shortened = reading.maxIssues === Infinity ? [] : shortenLongValues(box, reading);
    const result = validate(box.value);
    return isThenable(result)
      ? Promise.resolve(result).then(
          (settled) => outcomeOf(settled, value, reading, shortened),
          (error: unknown) => refuseOverflow(error, value),
        )
      : outcomeOf(result, value, reading, shortened);
  };
}

/**
 * A library goes on to a value's other rules after its length limit. So it is first shown just
 * enough of the value to break the limit. This gives the paths of those values.
 */
function shortenLongValues(box: { value: unknown }, { notes }: Reading): Key[][] {
  const paths: Key[][] = [];
  visitNotes(notes, (note, path) => {
    if (note.kind !== 'issue' || note.limit === undefined) return;
    const long = note.value as string | unknown[];
    // A character takes up to two units.
    const length = (note.limit + 1) * (typeof long === 'string' ? 2 : 1);
    const keys = ['value', ...path];
    const holder = keys.slice(0, -1).reduce<unknown>(ownValue, box) as object | undefined;
    if (!holder || long.length <= length) return;
    Reflect.set(holder, keys.at(-1)!, long.slice(0, length));
    paths.push([...path]);
  });
  return paths;
}

/** Zod overflows the stack when a refinement fails for some 100,000 items. */
function refuseOverflow(error: unknown, value: object): Outcome {
  if (!(error instanceof RangeError) || JSON.stringify(value).length < 200_000) throw error;
  return refusal(['arguments: too many values are wrong to list; send fewer to see why'], false);
}

interface LibraryIssue {
  message: string;
  /** Zod's. */
  code: string | undefined;
  keys: Key[];
  stock: boolean;
  /** A line of the plan's covers it. */
  explained: boolean;
}

function outcomeOf(
  result: StandardResult,
  input: object,
  reading: Reading,
  shortened: Key[][],
): Outcome | undefined {
  if (!result.issues && reading.issues === 0) return { ok: true, value: result.value as object };

  const all = (result.issues ?? []).map(({ message, path, code }): LibraryIssue => {
    const keys = (path ?? []).map((step) => keyOf(typeof step === 'object' ? step.key : step));
    return { message, code, keys, stock: STOCK_MESSAGE.test(message), explained: false };
  });
  // The library may trim a value, or the like, so that its whole would pass.
  const isTooLong = (path: Key[]): boolean =>
    all.some(({ code, keys }) => code === 'too_big' && isDeepStrictEqual(keys, path));
  if (shortened.length > 0 && !shortened.some(isTooLong)) return undefined;
  // What else it says of a shortened value may not be true of the whole.
  const issues = all
    .filter(
      ({ code, keys }) => code === 'too_big' || !shortened.some((path) => overlap(keys, path)),
    )
    .slice(0, MAX_LIBRARY_ISSUES);
  const lines = confirmedLines(reading, issues);
  if (reading.full) return lines.length > 0 ? refusal(lines, true) : undefined;
  for (const { message, keys, explained } of issues) {
    if (explained) continue;
    const value = keys.reduce(ownValue, input);
    const came = value === undefined || isRecord(value) ? '' : ` (got ${shown(value)})`;
    lines.push(`${pathText(keys)}: ${message}${came}`);
  }
  if (lines.length === 0 && !result.issues) return { ok: true, value: result.value as object };
  return refusal(lines, false);
}

/** The plan's issues that the library agrees with, with any message that the programmer wrote. */
function confirmedLines(reading: Reading, issues: LibraryIssue[]): string[] {
  const lines: string[] = [];
  markOtherMembers(reading, issues);
  visitNotes(reading.notes, (note, path) => {
    if (lines.length > MAX_ISSUES || (note.kind !== 'issue' && note.kind !== 'undeclared')) return;
    const about = issues.filter((issue) => isAbout(issue, path, note.kind));
    // The library can't see a rounded number or a day that doesn't exist, and passes over a key named `__proto__`.
    const unnoticed = note.kind === 'issue' ? note.certain : path.at(-1) === '__proto__';
    if (about.length === 0 && !unnoticed) return;
    const own = about.filter(({ explained, stock }) => !explained && !stock);
    for (const issue of about) issue.explained = true;
    const words = [...own.map(({ message }) => message), issueText(note, path.at(-1))];
    lines.push(`${pathText(path)}: ${words.join('; ')}`);
  });
  return lines;
}

/** Zod reports a union as the member that only has keys too many, though another may have been meant. */
function markOtherMembers({ notes }: Reading, issues: LibraryIssue[]): void {
  const unknown = issues.filter(({ code }) => code === 'unrecognized_keys');
  if (unknown.length === 0) return;
  const holders = new Set<string>();
  visitNotes(notes, (note, path) => {
    if (note.kind === 'undeclared') holders.add(pathText(path.slice(0, -1)));
  });
  for (const issue of unknown) if (!holders.has(pathText(issue.keys))) issue.code = 'invalid_union';
}

/** A union or a closed object complains at its own path about what is inside it. */
function isAbout({ keys, code }: LibraryIssue, path: readonly Key[], kind: string): boolean {
  if (!keys.every((key, index) => key === path[index])) return false;
  if (keys.length === path.length || code === 'invalid_union') return true;
  return kind === 'undeclared' && code === 'unrecognized_keys' && keys.length === path.length - 1;
}

function overlap(a: readonly Key[], b: readonly Key[]): boolean {
  return a.every((key, index) => index >= b.length || key === b[index]);
}

function keyOf(key: PropertyKey): Key {
  return typeof key === 'symbol' ? key.toString() : key;
}
