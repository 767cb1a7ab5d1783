// Random jobs meet random events. For a longer search: MODEL_SEED=7 MODEL_RUNS=5000 npx vitest run job-model
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { FAULTS } from './faulty-store.js';
import { ask, sleep, type Part, type Work } from './job-plans.js';
import { ACTIONS, DRIVERS, JobWorld, type Action, type Driver, type Event } from './job-world.js';

const SEED = Number(process.env.MODEL_SEED ?? 1);
const RUNS = Number(process.env.MODEL_RUNS ?? 150);

/** The first value is the usual one, and the one that a failure is shrunk to. */
const mostly = <const Value>(weight: number, usual: Value, ...others: Value[]) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight }, ...others.map((one) => fc.constant(one)));
const sometimes = mostly(2, false, true);
const upTo = (count: number) => fc.noBias(fc.nat(count - 1));

const effects = {
  name: fc.constant(''),
  effect: mostly(2, 'write', 'idempotent', 'read'),
  does: mostly(10, 'works', 'refuses', 'refuses', 'loses its answer', 'never arrives'),
  turns: upTo(4),
};
const undo = mostly(3, 'works', 'calls', 'asks', 'fails', 'none');
const policy = { name: fc.constant(''), once: sometimes, approval: sometimes, budget: sometimes };
const background = mostly(4, false, true);
const steps = fc.record({ kind: fc.constant('step'), ...effects, undo });
const calls = fc.record({
  kind: fc.constant('call'),
  ...effects,
  ...policy,
  undo,
  background,
  state: sometimes,
  reconcile: sometimes,
});

function bodyOf(work: fc.Arbitrary<Work>): fc.Arbitrary<Part[]> {
  const branch = fc.array(work, { minLength: 1, maxLength: 2 });
  const parallel = fc.record({ branches: fc.array(branch, { minLength: 2, maxLength: 3 }) });
  return fc.array(fc.oneof({ arbitrary: work, weight: 4 }, parallel), {
    minLength: 1,
    maxLength: 3,
  });
}

/** A job or a sub-agent, with others this deep inside it. */
function tasks(depth: number): fc.Arbitrary<Work> {
  const inner = depth > 0 ? [tasks(depth - 1)] : [];
  const often = (arbitrary: fc.Arbitrary<Work>) => ({ arbitrary, weight: 2 });
  const ofJob = bodyOf(
    fc.oneof(often(steps), often(calls), often(fc.constantFrom(ask, sleep)), ...inner),
  );
  const ofAgent = bodyOf(fc.oneof(often(calls), ...inner));
  return fc.oneof(
    {
      arbitrary: fc.record({ kind: fc.constant('job'), ...policy, background, undo, body: ofJob }),
      weight: 3,
    },
    fc.record({ kind: fc.constant('agent'), ...policy, body: ofAgent }),
  );
}

const events: fc.Arbitrary<Event> = fc.record({
  action: fc.constantFrom<Action[]>(
    'go on',
    'go on',
    'go on',
    'approve',
    'approve',
    'answer',
    'work',
    ...ACTIONS,
  ),
  order: mostly(2, 'first', 'second'),
  pick: upTo(4),
  fault: fc.oneof(
    fc.constant(undefined),
    fc.record({ at: fc.oneof(upTo(20), upTo(80)), kind: fc.constantFrom(...FAULTS) }),
    fc.record({ at: upTo(3), kind: fc.constantFrom(...FAULTS), followsEffect: fc.constant(true) }),
  ),
  meanwhile: fc.oneof(
    { arbitrary: fc.constant(undefined), weight: 3 },
    fc.record({
      after: fc.oneof(upTo(20), upTo(80)),
      action: fc.constantFrom<Action[]>(
        'cancel',
        'approve',
        'deny',
        'answer',
        'work',
        'resume the job',
        'reconcile',
        'new message',
        'delete the session',
      ),
    }),
  ),
});

async function play(plan: Work, driver: Driver, first: Event, later: Event[]) {
  const world = await JobWorld.start(plan, driver);
  for (const event of [{ ...first, action: 'go on' as const }, ...later]) await world.play(event);
  await world.finish();
  await world.play({ action: 'go on', order: 'last' });
  await world.finish();
  await world.close();
  return world.report;
}

beforeAll(() => void vi.useFakeTimers({ toFake: ['Date'] }));
afterAll(() => void vi.useRealTimers());

test(
  'whatever befalls a job, it is finished, undone or listed, and nothing happens twice',
  { timeout: 120_000 + 1000 * RUNS },
  async () => {
    const plans = fc.oneof(tasks(0), tasks(1), tasks(2));
    const drivers = fc.constantFrom(...DRIVERS);
    const later = fc.array(events, { maxLength: 12, size: 'max' });
    await fc.assert(
      fc.asyncProperty(plans, drivers, events, later, async (...drawn) => {
        expect(await play(...drawn)).toBeUndefined();
      }),
      { seed: SEED, numRuns: RUNS },
    );
  },
);
