import type { Plan, PlanOf } from '../plan/plan.js';
import { arrayReader } from './read-array.js';
import { intersectionReader } from './read-intersection.js';
import { objectReader } from './read-object.js';
import { runChecks, scalarReader } from './read-scalar.js';
import { unionReader } from './read-union.js';
import type { Reader } from './reading.js';

const readers = new WeakMap<Plan, Reader>();

/** The reader of a plan, made once. */
export function readerOf(plan: Plan): Reader {
  const known = readers.get(plan);
  if (known) return known;
  // A recursive plan meets itself while its reader is being made.
  readers.set(plan, (value, reading) => reader(value, reading));
  const reader = makeReader(plan);
  readers.set(plan, reader);
  return reader;
}

function makeReader(plan: Plan): Reader {
  switch (plan.kind) {
    case 'array':
      return arrayReader(plan, readerOf);
    case 'object':
      return objectReader(plan, readerOf);
    case 'union':
      return unionReader(plan, readerOf);
    case 'all':
      return intersectionReader(plan.parts.map(readerOf));
    case 'ref':
      return referenceReader(plan);
    default:
      return scalarReader(plan);
  }
}

function referenceReader(plan: PlanOf<'ref'>): Reader {
  const read = plan.definition.written?.read ?? readerOf(plan.definition.plan);
  if (!plan.checks && !plan.message) return read;
  return (value, reading) => {
    const { issues } = reading;
    const start = reading.notes.length;
    const output = read(value, reading);
    if (reading.issues === issues) return runChecks(plan, output, reading);
    const note = reading.notes[start];
    if (note?.kind === 'issue' && plan.message) {
      reading.notes[start] = { ...note, message: plan.message };
    }
    return output;
  };
}
