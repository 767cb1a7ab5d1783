import { expectationOf } from '../plan/expectation.js';
import type { Plan, PlanOf } from '../plan/plan.js';
import { decodeEmbedded } from './decode.js';
import { isTooLong, runChecks } from './read-scalar.js';
import type { Reader, Reading } from './reading.js';

export function arrayReader(plan: PlanOf<'array'>, readerOf: (plan: Plan) => Reader): Reader {
  const expected = expectationOf(plan);
  const prefix = plan.prefix?.map(readerOf) ?? [];
  const readItem = readerOf(plan.items);

  function read(input: unknown, reading: Reading): unknown {
    if (!Array.isArray(input)) {
      const decoded = decodeEmbedded(input, reading);
      return Array.isArray(decoded)
        ? reading.unwrap('read JSON text as an array', read, decoded)
        : reading.refuse(expected, input, plan.message);
    }
    if (isTooLong(plan, input, reading)) return input;
    const items: unknown[] = input.slice();
    const { notes } = reading;
    for (let index = 0; index < items.length; index++) {
      const start = notes.length;
      items[index] = (index < prefix.length ? prefix[index]! : readItem)(items[index], reading);
      if (notes.length === start) continue;
      reading.nest(start, index);
      if (reading.full) return items.slice(0, index + 1);
    }
    return runChecks(plan, items, reading);
  }
  return read;
}
