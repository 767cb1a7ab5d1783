import { isDeepStrictEqual } from 'node:util';
import { namesNoDay } from '../plan/formats.js';
import { isScalar, jsonTypeOf, type Transform } from '../plan/plan.js';
import { type Reader, type Reading, type Trial, visitNotes } from './reading.js';

/** The argument objects whose fields have been through their transforms. */
export const transformedArguments: WeakSet<object> = new WeakSet();

/** Reads what a model gave for a field that has a transform. `input` is the object that holds it. */
export type TransformedReader = (given: unknown, input: object, reading: Reading) => unknown;

/** What a transform makes of nothing. Many expect a value, and then throw or give NaN. */
export function valueForAbsent(transform: Transform, input: object): unknown {
  const value = tryApply(transform, undefined, input);
  return isGarbled(value, undefined) ? undefined : value;
}

/** A transform runs before the rules, as it does in class-transformer, so it may be given anything. */
export function transformedReader(
  transform: Transform,
  read: Reader,
  readParsed: Reader | undefined,
  nullIsAbsent: boolean,
): TransformedReader {
  return (given, input, reading) => {
    const tryGiven = (): Trial => reading.attempt((value) => reading.once(read, value), given);
    const converted = transform.afterConversion ? tryGiven() : undefined;
    const argument = converted && isWhole(converted, reading) ? converted.value : given;
    let value: unknown;
    let fromText: unknown;
    try {
      value = transform.apply(argument, input);
      if (isLost(value, argument)) fromText = throughText(transform, given, argument, input);
      if (fromText === undefined && converted?.issues === 0) reading.adopt(converted);
    } catch (error) {
      fromText = throughText(transform, given, argument, input);
      if (fromText === undefined) {
        // `value.trim()` on a number is the model's mistake, not the programmer's.
        const trial = converted ?? tryGiven();
        if (trial.issues > 0) return reading.adopt(trial);
        if (!converted && trial.repairs > 0) value = transform.apply(reading.adopt(trial), input);
        else if (isBadJson(given, error)) return reading.refuse('JSON text', given);
        else throw error;
      }
    }
    if (fromText !== undefined) value = fromText;
    if (value === undefined || (value === null && nullIsAbsent)) return undefined;
    if (isGarbled(value, given)) {
      const trial = converted ?? tryGiven();
      if (trial.issues > 0) return reading.adopt(trial);
    }
    const isParsed =
      typeof value !== 'string' && (typeof given === 'string' || fromText !== undefined);
    return reading.reread(isParsed && readParsed ? readParsed : read, value, 'transform');
  };
}

/** The transform may mend what breaks a rule. It gets the value as it came only if converting lost a part. */
function isWhole(converted: Trial, reading: Reading): boolean {
  if (converted.issues === 0) return true;
  let whole = converted.issues < reading.maxIssues;
  visitNotes(converted.notes, ({ kind }) => (whole &&= kind !== 'undeclared'));
  return whole;
}

/** Whether it may have failed without throwing, as `value === 'true'` does, or a parser that has a fallback. */
function isLost(value: unknown, given: unknown): boolean {
  if (typeof given === 'boolean') return value !== given;
  if (typeof given !== 'object' || given === null) return false;
  return jsonTypeOf(value) !== jsonTypeOf(given) || (isEmpty(value) && !isEmpty(given));
}

function isEmpty(value: unknown): boolean {
  return Object.values(value as object).every((one) => one === undefined);
}

/**
 * A transform that was written for a query string takes text, and a model sends the listed type. This
 * gives it the value as text, and gives back what it made of that if it is seen to have read the text.
 */
function throughText(transform: Transform, given: unknown, tried: unknown, input: object): unknown {
  // Some read `obj[key]` rather than `value`.
  const apply = (text: string): unknown =>
    tryApply(transform, text, { ...input, [transform.key]: text });
  if (typeof given === 'string') {
    // `@Type` had the text read as an object first.
    const made = typeof tried === 'object' ? apply(given) : undefined;
    return isLost(made, tried) ? undefined : made;
  }
  if (given === null) return undefined;
  if (typeof given === 'boolean')
    return [given, !given].every((one) => apply(String(one)) === one) ? given : undefined;
  if (typeof given === 'number') return apply(String(given)) === given ? given : undefined;

  const parsed = apply(JSON.stringify(given));
  // A parser ignores the layout, and a transform that merely cuts up the text doesn't.
  const isParsed = (): boolean => isDeepStrictEqual(parsed, apply(JSON.stringify(given, null, 1)));
  const isSplit = (list: unknown[], split: unknown): boolean =>
    Array.isArray(split) && split.length === list.length;
  if (Array.isArray(given) && given.every(isScalar)) {
    if (given.length === 0) return [apply('[]'), apply('1')].some(Array.isArray) ? [] : undefined;
    const split = apply(given.join());
    if (!isLost(split, given) && isSplit(given, split) && !given.some(hasComma)) return split;
  }
  return !isLost(parsed, given) && isParsed() ? parsed : undefined;
}

function hasComma(item: unknown): boolean {
  return String(item).includes(',');
}

function tryApply(transform: Transform, value: unknown, input: object): unknown {
  try {
    return transform.apply(value, input);
  } catch {
    return undefined;
  }
}

/** Whether the error is the one that `JSON.parse` throws for this text. */
function isBadJson(given: unknown, error: unknown): boolean {
  if (typeof given !== 'string') return false;
  try {
    JSON.parse(given);
    return false;
  } catch (own) {
    return (own as Error).message === (error as Error | undefined)?.message;
  }
}

/** `Number` and `new Date` don't throw: they give NaN, or turn 31 February into March. */
function isGarbled(value: unknown, given: unknown): boolean {
  if (!(value instanceof Date)) return Number.isNaN(value);
  return (
    Number.isNaN(value.getTime()) ||
    (typeof given === 'string' && /^\d{4}-/.test(given) && namesNoDay(given))
  );
}
