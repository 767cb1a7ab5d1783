import { isRecord, isThenable } from '../../core/types.js';
import type { Judge, Verdict } from '../parse/parser.js';
import { type Key, type Reading, visitNotes } from '../parse/reading.js';
import { issueText, MAX_ISSUES, pathText, refusal, shown } from '../parse/refusal.js';
import type { StandardResult, Validate } from './standard-schema.js';

const MAX_COMPLAINTS = 100;

const STOCK_MESSAGE =
  /^(Invalid (input|option|string|number|ISO|email address|UUID|URL|discriminator|key|type)|Too (big|small)|Unrecognized key)/;

/**
 * The library decides, since it may coerce and refine. The plan repairs, words the issues, and
 * cuts hopeless input short, of which the library would collect every issue.
 */
export function standardJudge(validate: Validate): Judge {
  return (value, reading) => {
    const result = validate(value);
    return isThenable(result)
      ? Promise.resolve(result).then(
          (settled) => verdictOf(settled, value, reading),
          (error: unknown) => overwhelmed(error, value),
        )
      : verdictOf(result, value, reading);
  };
}

/** Zod overflows the stack when a refinement fails for some 100,000 items. */
function overwhelmed(error: unknown, value: object): Verdict {
  if (!(error instanceof RangeError) || JSON.stringify(value).length < 200_000) throw error;
  return refusal(['arguments: too many values are wrong to list; send fewer to see why'], false);
}

interface Complaint {
  message: string;
  /** Zod's. */
  code: string | undefined;
  keys: Key[];
  stock: boolean;
  /** A line of the plan's covers it. */
  explained: boolean;
}

function verdictOf(result: StandardResult, input: object, reading: Reading): Verdict | undefined {
  if (!result.issues && reading.issues === 0) return { ok: true, value: result.value as object };

  const complaints = (result.issues ?? [])
    .slice(0, MAX_COMPLAINTS)
    .map(({ message, path, code }) => {
      const keys = (path ?? []).map((step) => keyOf(typeof step === 'object' ? step.key : step));
      return { message, code, keys, stock: STOCK_MESSAGE.test(message), explained: false };
    });
  const lines = confirmedLines(reading, complaints);
  if (reading.full) return lines.length > 0 ? refusal(lines, true) : undefined;
  for (const { message, keys, explained } of complaints) {
    if (explained) continue;
    const value = keys.reduce<unknown>(
      (at, key) => (at as Record<Key, unknown> | null)?.[key],
      input,
    );
    const came = value === undefined || isRecord(value) ? '' : ` (got ${shown(value)})`;
    lines.push(`${pathText(keys)}: ${message}${came}`);
  }
  if (lines.length === 0 && !result.issues) return { ok: true, value: result.value as object };
  return refusal(lines, false);
}

/** The plan's issues that the library agrees with, with any message that the programmer wrote. */
function confirmedLines(reading: Reading, complaints: Complaint[]): string[] {
  const lines: string[] = [];
  visitNotes(reading.notes, (note, path) => {
    if (lines.length > MAX_ISSUES || (note.kind !== 'issue' && note.kind !== 'undeclared')) return;
    const about = complaints.filter((complaint) => isAbout(complaint, path, note.kind));
    // The library can't see a rounded number, and passes over a key named `__proto__`.
    const unnoticed = note.kind === 'issue' ? note.inexact : path.at(-1) === '__proto__';
    if (about.length === 0 && !unnoticed) return;
    const own = about.filter(({ explained, stock }) => !explained && !stock);
    for (const complaint of about) complaint.explained = true;
    const words = [...own.map(({ message }) => message), issueText(note, path.at(-1))];
    lines.push(`${pathText(path)}: ${words.join('; ')}`);
  });
  return lines;
}

/** A union or a closed object complains at its own path about what is inside it. */
function isAbout({ keys, code }: Complaint, path: readonly Key[], kind: string): boolean {
  if (!keys.every((key, index) => key === path[index])) return false;
  if (keys.length === path.length || code === 'invalid_union') return true;
  return kind === 'undeclared' && code === 'unrecognized_keys' && keys.length === path.length - 1;
}

function keyOf(key: PropertyKey): Key {
  return typeof key === 'symbol' ? key.toString() : key;
}
