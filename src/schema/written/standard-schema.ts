import { ConfigError, messageOf } from '../../core/errors.js';
import { type Awaitable, isRecord, isThenable, type JsonSchema } from '../../core/types.js';
import type { Judge, Verdict } from '../parse/parser.js';
import { type Key, type Reading, visitNotes } from '../parse/reading.js';
import { issueText, MAX_ISSUES, pathText, refusal, shown } from '../parse/refusal.js';

interface StandardIssue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

interface StandardResult {
  value?: unknown;
  issues?: readonly StandardIssue[];
}

export interface Standard {
  vendor: string;
  validate(value: unknown): Awaitable<StandardResult>;
  jsonSchema?: { input(options: { target: string }): JsonSchema };
}

const MAX_COMPLAINTS = 100;
const UNION_MESSAGE = /^Invalid input$/;
const STOCK_MESSAGE =
  /^(Invalid (input|option|string|number|ISO|email address|UUID|URL|discriminator|key|type)|Too (big|small)|Unrecognized key)/;

export function standardOf(schema: object, where: string): Standard {
  const standard = Reflect.get(schema, '~standard') as Standard | undefined;
  if (typeof standard?.validate === 'function') return standard;
  throw new ConfigError(`${where}: its parameters aren't a Standard Schema, such as Zod 4's.`);
}

/** The JSON Schema of what the schema takes in. */
export function inputSchemaOf(standard: Standard, where: string): JsonSchema {
  if (typeof standard.jsonSchema?.input !== 'function') {
    throw new ConfigError(
      `${where}: its ${standard.vendor} schema can't give its JSON Schema. ` +
        "Use one that can, such as the 'zod' entry of Zod 4.2 or later, or pass a JSON Schema.",
    );
  }
  try {
    const { $schema: _dialect, ...schema } = standard.jsonSchema.input({ target: 'draft-2020-12' });
    return schema;
  } catch (error) {
    throw new ConfigError(
      `${where}: its ${standard.vendor} schema has no JSON Schema: ${messageOf(error)}. ` +
        'Declare what JSON can carry and transform it, as in z.iso.datetime().transform((text) => new Date(text)).',
      { cause: error },
    );
  }
}

/**
 * The library decides, since it may coerce and refine. The plan repairs, words the issues, and
 * cuts hopeless input short, of which the library would collect every issue.
 */
export function standardJudge(standard: Standard): Judge {
  return (value, reading) => {
    const result = standard.validate(value);
    return isThenable(result)
      ? Promise.resolve(result).then((settled) => verdictOf(settled, value, reading))
      : verdictOf(result, value, reading);
  };
}

interface Complaint {
  message: string;
  keys: Key[];
  stock: boolean;
  /** A line of the plan's covers it. */
  explained: boolean;
}

function verdictOf(result: StandardResult, input: object, reading: Reading): Verdict | undefined {
  if (!result.issues && reading.issues === 0) return { ok: true, value: result.value as object };

  const complaints = (result.issues ?? []).slice(0, MAX_COMPLAINTS).map(({ message, path }) => {
    const keys = (path ?? []).map((step) => keyOf(typeof step === 'object' ? step.key : step));
    return { message, keys, stock: STOCK_MESSAGE.test(message), explained: false };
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
    // A union or a closed object complains at its own path about what is inside it.
    const about = complaints.filter(
      ({ keys, message }) =>
        keys.every((key, index) => key === path[index]) &&
        (keys.length === path.length ||
          (note.kind === 'undeclared' &&
            keys.length === path.length - 1 &&
            (reading.full || message.startsWith('Unrecognized'))) ||
          UNION_MESSAGE.test(message)),
    );
    // The library can't see a rounded number, and passes over a key named `__proto__`.
    const unnoticed = note.kind === 'issue' ? note.inexact : path.at(-1) === '__proto__';
    if (about.length === 0 && !unnoticed) return;
    const own = about.filter(({ explained, stock }) => !explained && !stock);
    for (const complaint of about) complaint.explained = true;
    const words = [...own.map(({ message }) => message), issueText(note, path)];
    lines.push(`${pathText(path)}: ${words.join('; ')}`);
  });
  return lines;
}

function keyOf(key: PropertyKey): Key {
  return typeof key === 'symbol' ? key.toString() : key;
}
