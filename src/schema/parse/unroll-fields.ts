import type { Constructor } from '../../core/types.js';
import type { Field } from '../plan/plan.js';
import type { Data, FieldReader } from './read-field.js';
import type { Reading } from './reading.js';

/** Reads the declared fields into a new object, and calls `readRest` if there are other keys. */
export type FieldsReader = (input: Data, reading: Reading) => Data;

export interface ObjectParts {
  type: Constructor | undefined;
  fields: readonly Field[];
  readers: readonly FieldReader[];
  readRest(this: void, input: Data, output: Data, reading: Reading): void;
}

const TYPE_TESTS: Record<string, string> = {
  string: "typeof value === 'string'",
  boolean: "typeof value === 'boolean'",
  integer: 'Number.isSafeInteger(value)',
  number: "typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER",
};

export function fieldsReader(parts: ObjectParts): FieldsReader {
  try {
    return unrolled(parts);
  } catch (error) {
    // Some hosts forbid code generation.
    if (error instanceof EvalError) return looped(parts);
    throw error;
  }
}

function looped({ type, readers, readRest }: ObjectParts): FieldsReader {
  return (input, reading) => {
    const output = (type ? new type() : {}) as Data;
    for (const read of readers) read(input, output, reading);
    readRest(input, output, reading);
    return output;
  };
}

/**
 * The same loop, written out. A loop shared by every class makes each property access a hash
 * look-up; here each has its own inline cache. A valid scalar is copied on the spot, and all else
 * goes to the field's reader. Only property names enter the source, as JSON strings.
 */
function unrolled({ type, fields, readers, readRest }: ObjectParts): FieldsReader {
  const constants: unknown[] = [];
  const constant = (value: unknown): string => `c${constants.push(value) - 1}`;

  const steps = fields.map((field, index) => {
    const general = `if (${constant(readers[index])}(input, output, reading)) others--;`;
    if (field.key in Object.prototype || field.property === '__proto__') return general;
    const test = scalarTest(field, constant);
    const mayBeSkipped = !field.required && !field.fill && !field.fillLast && !field.transform;
    return [
      `value = input[${JSON.stringify(field.key)}];`,
      test && `if (${test}) { output[${JSON.stringify(field.property)}] = value; others--; } else`,
      mayBeSkipped ? `if (value !== undefined) { ${general} }` : general,
    ].join('\n');
  });
  const body = `
    const output = ${type ? `new ${constant(type)}()` : '{}'};
    let value, others = 0;
    for (const key in input) others++;
    ${steps.join('\n')}
    if (others !== 0) ${constant(readRest)}(input, output, reading);
    return output;`;
  const names = constants.map((_, index) => `c${index}`).join(', ');
  // oxlint-disable-next-line typescript/no-implied-eval -- see above
  const make = new Function(
    'constants',
    `'use strict'; const [${names}] = constants; return function readFields(input, reading) {${body}}`,
  );
  return make(constants) as FieldsReader;
}

/** An expression that holds only where the field's reader would take `value` as it is. */
function scalarTest(field: Field, constant: (value: unknown) => string): string {
  const plan = field.condition?.types ?? field.plan;
  if (field.transform || field.property === undefined) return '';
  const type =
    plan.kind === 'enum' ? `${constant(new Set(plan.values))}.has(value)` : TYPE_TESTS[plan.kind];
  if (type === undefined) return '';
  const checks = (plan.checks ?? [])
    .toSorted((a, b) => +(a.limit === undefined) - +(b.limit === undefined))
    .map((check) => `${constant(check.test)}(value)`);
  return [type, ...checks].join(' && ');
}
