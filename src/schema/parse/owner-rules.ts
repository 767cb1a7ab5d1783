import { isThenable } from '../../core/types.js';
import { expectationOf } from '../plan/expectation.js';
import type { Field, Plan, RuleFailure } from '../plan/plan.js';
import type { Data } from './read-field.js';
import type { Reader, Reading } from './reading.js';

/** `failed` holds the keys that are already refused. */
export type OwnerCheck = (
  input: Data,
  output: Data,
  reading: Reading,
  failed: ReadonlySet<unknown> | undefined,
) => void;

/** The conditions and custom rules of a field. They run once all of its object is read. */
export function ownerCheck(field: Field, readerOf: (plan: Plan) => Reader): OwnerCheck {
  const { key, condition, rules = [] } = field;
  const property = field.property!;
  const read = readerOf(field.plan);
  const expected = expectationOf(field.plan);
  const shadowsPrototype = property in Object.prototype;

  function check(input: Data, output: Data, reading: Reading, doomed: boolean): void {
    const value =
      shadowsPrototype && !Object.hasOwn(output, property) ? undefined : output[property];
    if (condition && !condition.holds(output, value)) return;
    const given = Object.hasOwn(input, key) ? input[key] : undefined;
    if (value === undefined) {
      if (!condition || !field.required) return;
      // `@ValidateIf((_, value) => value !== null)` is how class-validator says "nullable".
      if (given === null) output[property] = null;
      if (given !== null || condition.holds(output, null)) {
        reading.refuse(expected, undefined, field.missingMessage);
      }
      return;
    }
    if (condition && given != null) {
      const { issues } = reading;
      reading.reread(read, value);
      if (reading.issues !== issues) return;
    }
    if (value === null) return;
    for (const rule of rules) {
      const outcome = rule(value, output);
      if (!isThenable(outcome)) {
        refuseFailures(outcome, reading);
        continue;
      }
      const failures = Promise.resolve(outcome);
      // Nobody awaits a rule of a union's option that wasn't chosen.
      const tolerant = failures.catch(() => []);
      reading.waits = true;
      reading.notes.push({ kind: 'pending', failures: doomed ? tolerant : failures });
    }
  }

  return (input, output, reading, failed) => {
    if (failed?.has(key)) return;
    const start = reading.notes.length;
    try {
      check(input, output, reading, failed !== undefined);
    } catch (error) {
      // A rule may trip over another field that is wrong. That field's issue is the one to report.
      if (!failed) throw error;
    }
    if (reading.notes.length !== start) reading.place(start, key, output);
  };
}

export function refuseFailures(failures: readonly RuleFailure[], reading: Reading): void {
  for (const { index, value, expected, message } of failures) {
    const start = reading.notes.length;
    reading.refuse(expected, value, message);
    if (index !== undefined) reading.place(start, index);
    if (reading.full) return;
  }
}
