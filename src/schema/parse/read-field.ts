import { setOwn } from '../../core/types.js';
import { expectationOf } from '../plan/expectation.js';
import { type Field, type Plan, takes } from '../plan/plan.js';
import { transformedArguments, transformedReader, valueForAbsent } from './read-transformed.js';
import type { Reader, Reading } from './reading.js';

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
  const readTransformed =
    transform &&
    transformedReader(transform, read, field.parsed && readerOf(field.parsed), nullIsAbsent);

  return (input, output, reading) => {
    const given = shadowsPrototype && !Object.hasOwn(input, key) ? undefined : input[key];
    const start = reading.notes.length;
    let value: unknown;
    if (transform) transformedArguments.add(output);
    const dropped = given === null && nullIsAbsent;
    if (dropped) reading.repair('read null as not given');
    if (dropped || given === undefined) {
      const made = transform?.whenAbsent ? valueForAbsent(transform, input) : undefined;
      if (made !== undefined && !(made === null && nullIsAbsent))
        value = reading.reread(read, made, 'transform');
    } else if (readTransformed) value = readTransformed(given, input, reading);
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
