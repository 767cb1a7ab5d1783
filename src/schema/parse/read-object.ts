import { isRecord, setOwn } from '../../core/types.js';
import { expectationOf } from '../plan/expectation.js';
import { ANY, type Plan, type PlanOf } from '../plan/plan.js';
import { decodeEmbedded } from './decode.js';
import { ownerCheck } from './owner-rules.js';
import { type Data, fieldReader } from './read-field.js';
import { runChecks } from './read-scalar.js';
import type { Reader, Reading } from './reading.js';
import { fieldsReader } from './unroll-fields.js';

const WRAPPERS = new Set([
  'arguments',
  'args',
  'parameters',
  'params',
  'kwargs',
  'input',
  'properties',
]);
const SCHEMA_KEYS = new Set(['type', 'properties', 'required', 'additionalProperties', '$schema']);

export function objectReader(plan: PlanOf<'object'>, readerOf: (plan: Plan) => Reader): Reader {
  const { fields, type } = plan;
  const expected = expectationOf(plan);
  const declared = new Set(fields.map((field) => field.key));
  const isMap = fields.length === 0 && plan.rest !== undefined;
  const readFields = fieldsReader({
    type,
    fields,
    readers: fields.map((field) => fieldReader(field, readerOf)),
    readRest: restReader(plan, declared, readerOf),
  });
  const ownerChecks = fields
    .filter((field) => field.condition ?? field.rules)
    .map((field) => ownerCheck(field, readerOf));

  let instancePlan: Plan | undefined;

  function readOther(value: unknown, reading: Reading): unknown {
    const decoded = decodeEmbedded(value, reading);
    if (!isRecord(decoded)) return reading.refuse(expected, value, plan.message);
    return reading.unwrap('read JSON text as an object', read, decoded);
  }

  function readInstance(instance: Data, reading: Reading): unknown {
    if (reading.transformed) {
      const checked = readerOf((instancePlan ??= planOfInstance(plan)))(instance, reading);
      for (const [key, value] of Object.entries(checked as Data)) Reflect.set(instance, key, value);
    }
    return runChecks(plan, instance, reading);
  }

  function read(input: unknown, reading: Reading): unknown {
    if (!isRecord(input)) return readOther(input, reading);
    if (reading.rereading && type && input instanceof type) return readInstance(input, reading);

    const { issues, repairs } = reading;
    const start = reading.notes.length;
    const output = readFields(input, reading);
    const failed = reading.issues !== issues;

    const suspect = plan.dropsRest ?? (failed && !isMap);
    const wrapper = suspect && reading.mayUnwrap && wrapperKey(input, declared);
    if (wrapper) {
      reading.notes.length = start;
      reading.issues = issues;
      reading.repairs = repairs;
      return reading.unwrap(`took the object out of "${wrapper}"`, read, input[wrapper]);
    }
    if (ownerChecks.length > 0 && !reading.full) {
      for (const check of ownerChecks) check(input, output, reading, failed ? start : undefined);
    }
    return failed || !plan.checks ? output : runChecks(plan, output, reading);
  }
  return read;
}

/** The rules of a class for an instance that exists already, whose fields have been renamed and transformed. */
function planOfInstance({ fields }: PlanOf<'object'>): Plan {
  const assigned = fields.filter(({ property }) => property !== undefined);
  return {
    kind: 'object',
    fields: assigned.map((field) => ({ ...field, key: field.property!, transform: undefined })),
    rest: ANY,
  };
}

function restReader(
  plan: PlanOf<'object'>,
  declared: ReadonlySet<string>,
  readerOf: (plan: Plan) => Reader,
): (input: Data, output: Data, reading: Reading) => void {
  const names = [...declared];
  const readRest = plan.rest && readerOf(plan.rest);
  const patterns = plan.patterns?.map((entry) => ({ ...entry, read: readerOf(entry.plan) }));
  return (input, output, reading) => {
    for (const key of Object.keys(input)) {
      if (declared.has(key)) continue;
      const read = patterns?.find(({ pattern }) => pattern.test(key))?.read ?? readRest;
      const start = reading.notes.length;
      if (read) setOwn(output, key, read(input[key], reading));
      else reading.refuseKey(key, names);
      // A Standard Schema has the last word, so it must see the key too.
      if (!read && !plan.type && key !== '__proto__') output[key] = input[key];
      if (read && reading.notes.length !== start) reading.nest(start, key);
      if (reading.full) return;
    }
  };
}

/** The key under which a model has put the whole object: `{ arguments: … }`, or the schema's shape. */
export function wrapperKey(input: Data, declared: ReadonlySet<string>): string | undefined {
  let key: string | undefined;
  if (input['type'] === 'object' && Object.keys(input).every((one) => SCHEMA_KEYS.has(one))) {
    key = 'properties';
  } else {
    for (const one in input) {
      if (key !== undefined || !WRAPPERS.has(one)) return undefined;
      key = one;
    }
  }
  if (key === undefined || declared.has(key)) return undefined;
  const inner = input[key];
  return isRecord(inner) || (typeof inner === 'string' && /^\s*\{/.test(inner)) ? key : undefined;
}
