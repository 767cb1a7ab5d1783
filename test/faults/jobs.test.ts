// Each store operation of a job's life fails, loses its answer, or is where the process dies.
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { FAULTS, type Fault } from './faulty-store.js';
import { agent, ask, call, job, sleep, step, together, type Work } from './job-plans.js';
import { DRIVERS, JobWorld, type Action, type Driver } from './job-world.js';

interface Scene {
  plan: Work;
  /** What follows the first call. After that, all is approved and answered. */
  events?: Action[];
  /** Set for the scenes that wait. */
  drivers?: Driver[];
  /** Whether it runs with the audit log, which is then checked too. */
  audit?: true;
  /** How it ends when nothing goes wrong, and how many effects remain. */
  ends: [code: string | undefined, standing: number];
}

const LIMITS = { once: true, budget: true };
const hold = step({ effect: 'idempotent', undo: 'works' });
const charge = call({ ...LIMITS, state: true, reconcile: true, undo: 'calls' });
const asking = call({ ...LIMITS, approval: true, undo: 'asks' });
const refuses = step({ does: 'refuses' });
const waiting = job(LIMITS, hold, job({ once: true, undo: 'works' }, charge, asking));
const twoDeep = (policy: object) =>
  agent(policy, call(), agent(policy, call(LIMITS), call({ approval: true })));

const SCENES: Record<string, Scene> = {
  'an order': {
    plan: job({}, step({ effect: 'read' }), hold, charge, call(), step()),
    ends: ['ok', 4],
  },
  'an order that is undone': {
    audit: true,
    plan: job(LIMITS, hold, charge, refuses),
    ends: ['REFUSED', 0],
  },
  'an order whose charge and refund need approval': {
    audit: true,
    plan: job({ ...LIMITS, approval: true }, hold, asking, refuses),
    events: ['edit'],
    ends: ['REFUSED', 0],
  },
  'an order whose undo fails': {
    audit: true,
    plan: job(LIMITS, step({ undo: 'fails' }), charge, refuses),
    ends: ['ALREADY_DONE', 1],
  },
  'an order with lost answers': {
    audit: true,
    plan: job({}, step({ does: 'loses its answer' }), call({ once: true, does: 'never arrives' })),
    ends: ['ok', 2],
  },
  'branches that wait together': {
    plan: job(
      {},
      together([hold, asking], [call({ approval: true, effect: 'idempotent' })], [step()]),
    ),
    ends: ['ok', 4],
  },
  'a branch that fails while another waits': {
    plan: job({}, together([hold, asking], [charge, refuses])),
    ends: ['REFUSED', 0],
  },
  'a nested job': { plan: waiting, ends: ['ok', 3] },
  'a nested job that is undone as one step': {
    audit: true,
    plan: job({}, job({ ...LIMITS, approval: true, undo: 'calls' }, hold, charge), refuses),
    ends: ['REFUSED', 0],
  },
  'a nested job that is denied': { plan: waiting, events: ['deny'], ends: ['APPROVAL_DENIED', 0] },
  'a nested job that is cancelled': { plan: waiting, events: ['cancel'], ends: ['CANCELLED', 0] },
  'a nested job whose session is deleted': {
    plan: waiting,
    events: ['delete the session'],
    ends: ['CANCELLED', 0],
  },
  'a job and a new message': {
    plan: job(LIMITS, hold, asking),
    events: ['new message'],
    ends: ['CANCELLED', 0],
  },
  'sub-agents two deep': { plan: twoDeep({}), events: ['prune'], ends: ['ok', 3] },
  'sub-agents with keys and budgets': { plan: twoDeep(LIMITS), ends: ['ok', 3] },
  'sub-agents that need approval': {
    plan: twoDeep({ ...LIMITS, approval: true }),
    ends: ['ok', 3],
  },
  'sub-agents and a new message': {
    plan: twoDeep(LIMITS),
    events: ['new message'],
    ends: ['APPROVAL_DENIED', 2],
  },
  'a job in a sub-agent in a job': {
    audit: true,
    plan: job({}, hold, agent(LIMITS, job(LIMITS, hold, asking))),
    ends: ['ok', 3],
  },
  'an order that asks and sleeps': {
    plan: job({ once: true }, hold, ask, sleep, step()),
    events: ['answer wrongly'],
    drivers: ['a worker'],
    ends: ['ok', 2],
  },
  'a late result that a resume fetches': {
    plan: job({}, sleep, step()),
    drivers: ['an agent'],
    ends: ['ok', 1],
  },
  'a question beside a sleep, in an order that is undone': {
    plan: job({}, hold, together([ask], [sleep]), refuses),
    drivers: ['repeated calls'],
    ends: ['REFUSED', 0],
  },
  'an order that is cancelled in its sleep': {
    plan: job({}, hold, sleep, step()),
    events: ['cancel'],
    drivers: ['a worker'],
    ends: ['CANCELLED', 0],
  },
  'a background job that needs a person later': {
    plan: job({ background: true }, together([call({ approval: true })], [ask])),
    drivers: ['a worker'],
    ends: ['ok', 1],
  },
  'a background call': {
    audit: true,
    plan: call({ background: true, once: true, reconcile: true, approval: true }),
    drivers: ['a worker', 'repeated calls'],
    ends: ['ok', 1],
  },
  'a sub-agent whose job sleeps': {
    plan: agent({}, job({}, sleep, step())),
    drivers: ['a worker'],
    ends: ['ok', 1],
  },
};

beforeAll(() => void vi.useFakeTimers({ toFake: ['Date'] }));
afterAll(() => void vi.useRealTimers());

async function play({ plan, events = [], drivers, audit }: Scene, driver: Driver, fault?: Fault) {
  const world = await JobWorld.start(plan, driver, undefined, audit);
  const { operations } = world.process.faulty;
  const before = operations.length;
  if (fault) world.plant(fault);
  for (const action of ['go on' as const, ...events]) await world.play({ action, order: 'first' });
  await world.finish();
  const made = operations.slice(before);
  const ends = [
    world.orders.get('first')!.last?.code,
    world.ledger.standing('first', world.plan).length,
  ];

  // A second order shows a key that is still held, or that was freed or kept wrongly.
  if (!drivers || plan.once) {
    await world.play({ action: 'go on', order: 'second' });
    await world.finish();
  }
  await world.close();
  return { operations: made, ends, report: world.report };
}

/** Sub-agents are run both ways. The jobs take turns, to keep this quick. */
const CASES = Object.entries(SCENES).flatMap(([name, scene], index) => {
  const drivers =
    scene.drivers ?? (scene.plan.kind === 'agent' ? DRIVERS.slice(0, 2) : [DRIVERS[index % 2]!]);
  return (scene.events?.includes('new message') ? [DRIVERS[0]] : drivers).map(
    (driver) => [name, driver, scene] as const,
  );
});

test.for(CASES)(
  '%s, run by %s: all is finished, undone or listed, whichever operation goes wrong',
  { timeout: 300_000 },
  async ([, driver, scene]) => {
    const { operations, ends, report } = await play(scene, driver);
    expect(report).toBeUndefined();
    expect(ends).toEqual(scene.ends);
    // Scenes that wait are long. A death at a read leaves what one at a write beside it leaves.
    const ofReads = scene.drivers ? (['fails'] as const) : (['fails', 'dies before it'] as const);
    const faults = operations.flatMap((operation, at) =>
      // Whether a read goes wrong before it is made or after, the store is left the same.
      (operation.startsWith('write') ? FAULTS : ofReads).map((kind) => ({ at, kind })),
    );
    const failures: string[] = [];
    const playWith = async (fault: Fault) => {
      const { report: found } = await play(scene, driver, fault);
      if (found)
        failures.push(`Operation ${fault.at}, ${operations[fault.at]}, ${fault.kind}: ${found}`);
    };
    // Those that wait move the clock, so they take turns.
    if (scene.drivers) for (const fault of faults) await playWith(fault);
    else await Promise.all(faults.map(playWith));
    expect(failures.slice(0, 3)).toEqual([]);
  },
);
