import { ConfigError, messageOf } from '../../core/errors.js';
import { type Awaitable, isRecord, isThenable, type JsonSchema } from '../../core/types.js';
import type { Judge, Verdict } from '../parse/parser.js';
import { type Key, type Reading, visitNotes } from '../parse/reading.js';
import { issueLines, issueText, MAX_ISSUES, pathText, refusal, shown } from '../parse/refusal.js';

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

/** Past this many issues the library isn't asked, since it would collect every one of them. */
const HOPELESS = 500;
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

/** The library decides, since it may coerce and refine. The plan repairs, and words the issues. */
export function standardJudge(standard: Standard): Judge {
  return {
    maxIssues: HOPELESS,
    decide(value, reading) {
      if (reading.full) return refusal(issueLines(reading.notes).slice(0, MAX_ISSUES), true);
      const result = standard.validate(value);
      return isThenable(result)
        ? Promise.resolve(result).then((settled) => verdictOf(settled, value, reading))
        : verdictOf(result, value, reading);
    },
  };
}

function verdictOf(result: StandardResult, input: object, reading: Reading): Verdict {
  if (!result.issues && reading.issues === 0) return { ok: true, value: result.value as object };

  const issues = (result.issues ?? []).slice(0, MAX_ISSUES + 1).map(({ message, path }) => {
    const keys = (path ?? []).map((step) => keyOf(typeof step === 'object' ? step.key : step));
    return { message, keys, explained: false };
  });
  const lines: string[] = [];
  visitNotes(reading.notes, (note, path) => {
    if (lines.length > MAX_ISSUES || (note.kind !== 'issue' && note.kind !== 'undeclared')) return;
    const above = issues.filter(({ keys }) => keys.every((key, index) => key === path[index]));
    const same = above.filter(({ keys }) => keys.length === path.length);
    const stock = above.filter(({ message }) => STOCK_MESSAGE.test(message));
    // The library can't see a rounded number, and passes over a key named `__proto__`.
    const unnoticed = note.kind === 'issue' ? note.inexact : path.at(-1) === '__proto__';
    if (same.length === 0 && stock.length === 0 && !unnoticed) return;
    const own = same.filter((issue) => !issue.explained && !stock.includes(issue));
    for (const issue of [...same, ...stock]) issue.explained = true;
    const words = [...own.map((issue) => issue.message), issueText(note, path)];
    lines.push(`${pathText(path)}: ${words.join('; ')}`);
  });
  for (const { message, keys, explained } of issues) {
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

function keyOf(key: PropertyKey): Key {
  return typeof key === 'symbol' ? key.toString() : key;
}
