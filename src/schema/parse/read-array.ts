import { expectationOf } from '../plan/expectation.js';
import type { Plan, PlanOf } from '../plan/plan.js';
import { decodeEmbedded } from './decode.js';
import { runChecks } from './read-scalar.js';
import type { Reader } from './reading.js';

export function arrayReader(plan: PlanOf<'array'>, readerOf: (plan: Plan) => Reader): Reader {
  const expected = expectationOf(plan);
  const prefix = plan.prefix?.map(readerOf) ?? [];
  const readItem = readerOf(plan.items);

  return (value, reading) => {
    const input = Array.isArray(value) ? value : decodeEmbedded(value, reading);
    if (!Array.isArray(input)) return reading.refuse(expected, value, plan.message);
    if (input !== value) reading.repair('read JSON text as an array');

    const items: unknown[] = input.slice();
    const { notes } = reading;
    for (let index = 0; index < items.length; index++) {
      const start = notes.length;
      items[index] = (index < prefix.length ? prefix[index]! : readItem)(items[index], reading);
      if (notes.length === start) continue;
      reading.place(start, index);
      if (reading.full) return items;
    }
    return runChecks(plan, items, reading);
  };
}
