import { setOwn } from '../../core/types.js';
import { expectationOf } from '../plan/expectation.js';
import { namesNoDay } from '../plan/formats.js';
import { type Field, type Plan, takes, type Transform } from '../plan/plan.js';
import { type Reader, type Reading, type Trial, visitNotes } from './reading.js';

export type Data = Record<string, unknown>;

/** Reads one field of `input` into `output`. It says whether `input` has the key. */
export type FieldReader = (input: Data, output: Data, reading: Reading) => boolean;

export function fieldReader(field: Field, readerOf: (plan: Plan) => Reader): FieldReader {
  const { key, property, transform, condition } = field;
  const read = readerOf(condition?.types ?? field.plan);
  const expected = expectationOf(field.plan);
  const required = field.required && !condition;
  // Strict mode sends null for what the model leaves out.
  const nullIsAbsent = (!required || !!field.supplied) && !takes(field.plan, 'null');
  const shadowsPrototype = key in Object.prototype;

  return (input, output, reading) => {
    const given = shadowsPrototype && !Object.hasOwn(input, key) ? undefined : input[key];
    const start = reading.notes.length;
    let value: unknown;
    const dropped = given === null && nullIsAbsent;
    if (dropped) reading.repair('read null as not given');
    if (dropped || given === undefined) {
      const made = transform?.whenAbsent ? valueForAbsent(transform, input) : undefined;
      if (made !== undefined && !(made === null && nullIsAbsent))
        value = reading.reread(read, made, 'transform');
    } else if (transform)
      value = readTransformed(transform, read, given, input, reading, nullIsAbsent);
    else value = read(given, reading);

    if (value !== undefined) {
      if (property !== undefined) setOwn(output, property, value);
    } else if (required) {
      reading.refuse(expected, undefined, field.missingMessage);
    } else if (field.fill) {
      setOwn(output, property!, field.fill());
    } else if (field.fillLast) {
      reading.notes.push({ kind: 'default', value: field.default! });
    }
    if (reading.notes.length !== start) reading.nest(start, key, output, property);
    return given !== undefined;
  };
}

/** What a transform makes of nothing. Many expect a value, and then throw or give NaN. */
export function valueForAbsent(transform: Transform, input: Data): unknown {
  try {
    const value = transform.apply(undefined, input);
    return isGarbled(value, undefined) ? undefined : value;
  } catch {
    return undefined;
  }
}

/** A transform runs before the rules, as it does in class-transformer, so it may be given anything. */
function readTransformed(
  transform: Transform,
  read: Reader,
  given: unknown,
  input: Data,
  reading: Reading,
  nullIsAbsent: boolean,
): unknown {
  const tryGiven = (): Trial => reading.attempt((value) => reading.once(read, value), given);
  const converted = transform.afterConversion ? tryGiven() : undefined;
  let value: unknown;
  try {
    value = transform.apply(converted ? convertedValue(converted, given, reading) : given, input);
  } catch (error) {
    // `value.trim()` on a number is the model's mistake, not the programmer's.
    const trial = converted ?? tryGiven();
    if (trial.issues > 0) return reading.adopt(trial);
    if (converted || trial.repairs === 0) throw error;
    value = transform.apply(reading.adopt(trial), input);
  }
  if (value === undefined || (value === null && nullIsAbsent)) return undefined;
  if (isGarbled(value, given)) {
    const trial = converted ?? tryGiven();
    if (trial.issues > 0) return reading.adopt(trial);
  }
  return reading.reread(read, value, 'transform');
}

/** The transform may mend what breaks a rule. It gets the value as it came only if converting lost a part. */
function convertedValue(converted: Trial, given: unknown, reading: Reading): unknown {
  if (converted.issues === 0) return reading.adopt(converted);
  let isWhole = converted.issues < reading.maxIssues;
  visitNotes(converted.notes, ({ kind }) => (isWhole &&= kind !== 'undeclared'));
  return isWhole ? converted.value : given;
}

/** `Number` and `new Date` don't throw: they give NaN, or turn 31 February into March. */
function isGarbled(value: unknown, given: unknown): boolean {
  if (!(value instanceof Date)) return Number.isNaN(value);
  return (
    Number.isNaN(value.getTime()) ||
    (typeof given === 'string' && /^\d{4}-/.test(given) && namesNoDay(given))
  );
}
