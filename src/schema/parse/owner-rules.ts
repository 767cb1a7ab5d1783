import { isThenable, setOwn } from '../../core/types.js';
import { expectationOf } from '../plan/expectation.js';
import type { Field, Plan, RuleFailure } from '../plan/plan.js';
import type { Data } from './read-field.js';
import type { Note, Reader, Reading } from './reading.js';

/** If the object already has issues, `failedFrom` is where its notes start. */
export type OwnerCheck = (
  input: Data,
  output: Data,
  reading: Reading,
  failedFrom: number | undefined,
) => void;

/** The conditions and custom rules of a field. They run once all of its object is read. */
export function ownerCheck(field: Field, readerOf: (plan: Plan) => Reader): OwnerCheck {
  const { key, condition, rules = [] } = field;
  const property = field.property!;
  const read = readerOf(field.plan);
  const expected = expectationOf(field.plan);
  const shadowsPrototype = property in Object.prototype;

  function check(input: Data, output: Data, reading: Reading, failed: boolean): void {
    let value = shadowsPrototype && !Object.hasOwn(output, property) ? undefined : output[property];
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
    if (condition && (given != null || field.transform)) {
      const { issues } = reading;
      value = reading.reread(read, value, 'reader');
      if (reading.issues !== issues) return;
      setOwn(output, property, value);
    }
    if (value === null) return;
    for (const rule of rules) {
      const outcome = rule(value, output);
      if (!isThenable(outcome)) {
        refuseFailures(outcome, reading);
        continue;
      }
      const failures = Promise.resolve(outcome);
      const known = failed ? failures.catch(() => []) : failures;
      reading.wait(known.then((found) => () => refuseFailures(found, reading)));
    }
  }

  return (input, output, reading, failedFrom) => {
    const failed = failedFrom !== undefined;
    if (failed && isRefused(key, reading.notes, failedFrom)) return;
    const start = reading.notes.length;
    try {
      check(input, output, reading, failed);
    } catch (error) {
      // A rule may trip over another field that is wrong. That field's issue is the one to report.
      if (!failed) throw error;
    }
    if (reading.notes.length !== start) reading.nest(start, key, output, property);
  };
}

function isRefused(key: string, notes: Note[], from: number): boolean {
  for (let index = from; index < notes.length; index++) {
    const note = notes[index]!;
    if (note.kind === 'at' && note.key === key && holdsIssue(note)) return true;
  }
  return false;
}

function holdsIssue(note: Note): boolean {
  if (note.kind === 'at') return note.notes.some(holdsIssue);
  return note.kind === 'issue' || note.kind === 'undeclared';
}

function refuseFailures(failures: readonly RuleFailure[], reading: Reading): void {
  for (const { index, value, expected, message } of failures) {
    const start = reading.notes.length;
    reading.refuse(expected, value, message);
    if (index !== undefined) reading.nest(start, index);
    if (reading.full) return;
  }
}
