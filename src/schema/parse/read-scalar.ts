import { expectationOf } from '../plan/expectation.js';
import { namesNoDay } from '../plan/formats.js';
import type { Plan, PlanOf, Scalar } from '../plan/plan.js';
import { wasRounded } from './number-literals.js';
import { EXACT_NUMBER, type Reader, type Reading } from './reading.js';
import { shown } from './refusal.js';

const DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const LONG_INTEGER = /^-?[1-9]\d{15,}$/;
const FULL_WIDTH = /[０-９＋－．]/g;
const DAY = /^\d{4}-\d\d-\d\d$/;
const DATE_TIME =
  /^(\d{4}-\d\d-\d\d)[Tt ]((?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d+)?)?)([Zz]|[+-]\d\d(?::?\d\d)?)$/;

/** Gives the one value of the right type that a wrong one can mean, if there is one. */
type Conversion = (value: unknown, reading: Reading) => unknown;

/** Runs a plan's checks on a value of the right type. */
export function runChecks(plan: Plan, value: unknown, reading: Reading): unknown {
  if (!plan.checks || isTooLong(plan, value, reading)) return value;
  for (const check of plan.checks) {
    if (check.limit === undefined && !check.test(value as never))
      reading.refuse(check.expected, value, check.message);
  }
  return value;
}

/** Refuses a value that breaks a length limit, which bounds what its other checks may cost. */
export function isTooLong({ checks }: Plan, value: unknown, reading: Reading): boolean {
  if (!checks) return false;
  for (const { limit, test, expected, message } of checks) {
    if (limit === undefined || test(value as never)) continue;
    reading.add({ kind: 'issue', expected, value, message, limit });
    return true;
  }
  return false;
}

export function scalarReader(plan: Plan): Reader {
  switch (plan.kind) {
    case 'string':
      return typed(plan, (value) => typeof value === 'string', toText);
    case 'boolean':
      return typed(plan, (value) => typeof value === 'boolean', toBoolean);
    case 'integer':
    case 'number':
      return numberReader(plan);
    case 'enum':
      return enumReader(plan);
    case 'date':
      return dateReader(plan);
    case 'url':
      return urlReader(plan);
    case 'null':
      return typed(
        plan,
        (value) => value === null,
        () => undefined,
      );
    default:
      return (value, reading) => {
        refuseInexactNumbers(value, reading);
        return runChecks(plan, value, reading);
      };
  }
}

function typed(plan: Plan, fits: (value: unknown) => boolean, convert: Conversion): Reader {
  const expected = expectationOf(plan);
  return (value, reading) => {
    if (fits(value)) return runChecks(plan, value, reading);
    const meant = reading.repairing ? convert(value, reading) : undefined;
    if (meant === undefined || !fits(meant)) return reading.refuse(expected, value, plan.message);
    reading.repair(`read ${shown(value)} as ${shown(meant)}`);
    return runChecks(plan, meant, reading);
  };
}

function numberReader(plan: Plan): Reader {
  const integer = plan.kind === 'integer';
  const read = typed(plan, integer ? Number.isSafeInteger : Number.isFinite, toNumber);
  return (value, reading) => {
    if (isHuge(value) && (integer || isInexact(value, reading)))
      return reading.refuseInexact(value);
    // "Expected an integer" wouldn't tell the model what is wrong with these digits.
    if (typeof value === 'string' && LONG_INTEGER.test(value)) {
      const number = toNumber(value);
      if (integer ? !Number.isSafeInteger(number) : number === undefined)
        return reading.refuse(EXACT_NUMBER, value, plan.message);
    }
    return read(value, reading);
  };
}

function enumReader(plan: PlanOf<'enum'>): Reader {
  const values = new Set<unknown>(plan.values);
  const byFoldedCase = new Map<string, Scalar | undefined>();
  for (const value of values) {
    if (typeof value !== 'string') continue;
    const folded = value.toLowerCase();
    byFoldedCase.set(folded, byFoldedCase.has(folded) ? undefined : value);
  }
  const onlyText = plan.values.every((value) => typeof value === 'string');
  const convert: Conversion = (value, reading) => {
    if (typeof value !== 'string') return toText(value, reading);
    const cased = byFoldedCase.get(value.toLowerCase());
    if (onlyText) return cased;
    const meanings = [cased, toNumber(value), toBoolean(value)].filter((one) => values.has(one));
    return meanings.length === 1 ? meanings[0] : undefined;
  };
  return typed(plan, (value) => values.has(value), convert);
}

function dateReader(plan: Plan): Reader {
  const expected = expectationOf(plan);
  return (value, reading) => {
    const date = typeof value === 'string' ? toDate(value) : value;
    if (!(date instanceof Date) || Number.isNaN(date.getTime())) {
      return reading.add({ kind: 'issue', expected, value, message: plan.message, certain: true });
    }
    reading.madeDates = true;
    if (typeof value === 'string' && DAY.test(value)) {
      reading.repair(`read ${shown(value)} as midnight UTC`);
    }
    return runChecks(plan, date, reading);
  };
}

function urlReader(plan: Plan): Reader {
  const expected = expectationOf(plan);
  return (value, reading) => {
    const url = typeof value === 'string' && URL.canParse(value) ? new URL(value) : value;
    if (url instanceof URL) return runChecks(plan, url, reading);
    return reading.refuse(expected, value, plan.message);
  };
}

/** A time without a zone is refused: it would mean whatever the server's zone is. */
function toDate(text: string): Date | undefined {
  if (namesNoDay(text)) return undefined;
  if (DAY.test(text)) return new Date(text);
  const [, day, time, zone] = DATE_TIME.exec(text) ?? [];
  if (zone === undefined) return undefined;
  const minutes = zone.length > 3 ? zone.slice(-2) : '00';
  return new Date(`${day}T${time}${zone.length === 1 ? 'Z' : `${zone.slice(0, 3)}:${minutes}`}`);
}

/** Only an integer that was written as one, since `1.0` and `1` are different text. */
function toText(value: unknown, reading: Reading): string | undefined {
  if (typeof value !== 'number' || !Number.isSafeInteger(value)) return undefined;
  return reading.literals.respelled.has(value) ? undefined : String(value);
}

function toNumber(value: unknown): number | undefined {
  if (typeof value !== 'string') return undefined;
  const text = value
    .trim()
    .replace(FULL_WIDTH, (char) => char.normalize('NFKC'))
    .replace(/^−/, '-')
    .replace(/^\+(?=\d)/, '');
  if (!DECIMAL.test(text)) return undefined;
  const number = Number(text);
  return wasRounded(text, number) ? undefined : number;
}

function toBoolean(value: unknown): boolean | undefined {
  const word = typeof value === 'string' ? value.trim().toLowerCase() : undefined;
  return word === 'true' || word === 'false' ? word === 'true' : undefined;
}

function isHuge(value: unknown): value is number {
  return typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER);
}

function isInexact(value: number, reading: Reading): boolean {
  return !Number.isFinite(value) || reading.literals.rounded.has(value);
}

/** Free-form data may hold anything, except a number that isn't the one that was sent. */
function refuseInexactNumbers(value: unknown, reading: Reading): void {
  if (isHuge(value) && isInexact(value, reading)) reading.refuseInexact(value);
  // What a transform made may be anything, a cycle included.
  if (typeof value !== 'object' || value === null || reading.rereading) return;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const start = reading.notes.length;
    refuseInexactNumbers((value as Record<string, unknown>)[key], reading);
    if (reading.notes.length === start) continue;
    reading.nest(start, key);
    if (reading.full) return;
  }
}
