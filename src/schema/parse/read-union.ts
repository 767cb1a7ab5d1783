import { isRecord } from '../../core/types.js';
import { discriminatorOf } from '../plan/discriminator.js';
import { expectationOf } from '../plan/expectation.js';
import { JSON_TYPES, jsonTypeOf, type Plan, type PlanOf, resolved, takes } from '../plan/plan.js';
import { decodeEmbedded } from './decode.js';
import { alternativesLacked, meantOptions } from './meant-options.js';
import { wrapperKey } from './read-object.js';
import { runChecks } from './read-scalar.js';
import type { Reader, Reading, Trial } from './reading.js';

const NO_KEYS = new Set<string>();

/** An option that takes the value as it is wins. Failing that, the one repair that fits. */
export function unionReader(plan: PlanOf<'union'>, readerOf: (plan: Plan) => Reader): Reader {
  const expected = expectationOf(plan);
  const readTagged = taggedReader(plan, readerOf);
  const onlyNullable = plan.options.filter(({ kind }) => kind !== 'null').length === 1;
  const byType = new Map(
    JSON_TYPES.map((type) => {
      const native = plan.options.filter((option) => takes(option, type));
      // A number that breaks its bounds isn't meant as text, but "3" may be meant for `'auto' | number`.
      const settled = native.some(
        (option) => type !== 'string' || resolved(option).kind !== 'enum',
      );
      const others = settled ? [] : plan.options.filter((option) => !native.includes(option));
      return [type, { plans: native, native: native.map(readerOf), others: others.map(readerOf) }];
    }),
  );

  const choose: Reader = (value, reading) => {
    const wasText = value instanceof Date || value instanceof URL;
    const composite = typeof value === 'object' && value !== null && !wasText;
    const { plans, native, others } =
      byType.get(wasText ? 'string' : jsonTypeOf(value)) ?? byType.get('null')!;
    if (native.length === 1 && others.length === 0) return native[0]!(value, reading);
    if (
      readTagged &&
      composite &&
      isRecord(value) &&
      !reading.rereading &&
      !wrapperKey(value, NO_KEYS)
    ) {
      return readTagged(value, reading);
    }

    const trials: Trial[] = [];
    for (const read of composite ? native : [...native, ...others]) {
      const trial = reading.attempt(read, value);
      if (trial.issues === 0 && trial.repairs === 0) return reading.adopt(trial);
      trials.push(trial);
    }
    const repaired = trials.filter((trial) => trial.issues === 0);
    if (repaired.length > 0) {
      const best = least(repaired, (trial) => trial.repairs);
      const agree = typeof best.value === 'object' || repaired.every((t) => t.value === best.value);
      return agree ? reading.adopt(best) : reading.refuse(expected, value, plan.message);
    }
    if (readTagged && native.length === 0) {
      const decoded = decodeEmbedded(value, reading);
      if (isRecord(decoded)) return reading.unwrap('read JSON text as an object', choose, decoded);
    }
    // The option that was meant explains best, but a scalar may have been meant for any of them.
    const near = composite
      ? meantOptions(plans, unwrapped(value)).map((option) => trials[plans.indexOf(option)]!)
      : trials.filter((trial) => trial.repairs > 0);
    const lacked = composite && alternativesLacked(near);
    if (lacked) return reading.refuse(lacked, value, plan.message);
    if (near.length > 0) return reading.adopt(least(near, (trial) => trial.issues));
    const certain =
      onlyNullable && trials.some(({ notes: [note] }) => note?.kind === 'issue' && note.certain);
    return reading.add({ kind: 'issue', expected, value, message: plan.message, certain });
  };

  return (value, reading) => {
    const { issues } = reading;
    const chosen = reading.once(choose, value);
    return reading.issues === issues ? runChecks(plan, chosen, reading) : chosen;
  };
}

function taggedReader(
  plan: PlanOf<'union'>,
  readerOf: (plan: Plan) => Reader,
): ((input: Record<string, unknown>, reading: Reading) => unknown) | undefined {
  const discriminator = discriminatorOf(plan.options);
  if (!discriminator) return undefined;
  const { key, options } = discriminator;
  const readers = new Map<unknown, Reader>();
  for (const [tag, group] of options)
    readers.set(tag, readerOf(group.length > 1 ? { kind: 'union', options: group } : group[0]!));
  const tags: Plan = { kind: 'enum', values: [...options.keys()] };
  const readTag = readerOf(tags);
  const expected = expectationOf(tags);

  return (input, reading) => {
    const tag = Object.hasOwn(input, key) ? input[key] : undefined;
    const read = readers.get(tag) ?? readers.get(reading.attempt(readTag, tag).value);
    if (read) return read(input, reading);
    const start = reading.notes.length;
    reading.refuse(expected, tag);
    reading.nest(start, key);
    return input;
  };
}

function unwrapped(value: unknown): unknown {
  const key = isRecord(value) && wrapperKey(value, NO_KEYS);
  return key && isRecord(value[key]) ? value[key] : value;
}

function least(trials: Trial[], score: (trial: Trial) => number): Trial {
  return trials.reduce((best, trial) => (score(trial) < score(best) ? trial : best));
}
