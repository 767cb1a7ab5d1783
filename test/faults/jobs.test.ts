// Each store operation of a job's life fails, loses its answer, or is where the process dies.
import { expect, test } from 'vitest';
import { FAULTS, type Fault } from './faulty-store.js';
import { agent, call, job, step, together, type Work } from './job-plans.js';
import { DRIVERS, JobWorld, type Action, type Driver } from './job-world.js';

interface Scene {
  plan: Work;
  /** What follows the first call. After that, all is approved. */
  events?: Action[];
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
  'an order that is undone': { plan: job(LIMITS, hold, charge, refuses), ends: ['REFUSED', 0] },
  'an order whose charge and refund need approval': {
    plan: job({ ...LIMITS, approval: true }, hold, asking, refuses),
    events: ['edit'],
    ends: ['REFUSED', 0],
  },
  'an order whose undo fails': {
    plan: job(LIMITS, step({ undo: 'fails' }), charge, refuses),
    ends: ['ALREADY_DONE', 1],
  },
  'an order with lost answers': {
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
    plan: job({}, hold, agent(LIMITS, job(LIMITS, hold, asking))),
    ends: ['ok', 3],
  },
};

async function play({ plan, events = [] }: Scene, driver: Driver, fault?: Fault) {
  const world = await JobWorld.start(plan, driver);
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
  await world.play({ action: 'go on', order: 'second' });
  await world.finish();
  await world.close();
  return { operations: made, ends, report: world.report };
}

/** Sub-agents are run both ways. The jobs take turns, to keep this quick. */
const CASES = Object.entries(SCENES).flatMap(([name, scene], index) => {
  const drivers = scene.plan.kind === 'agent' ? DRIVERS : [DRIVERS[index % 2]!];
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
    const faults = operations.flatMap((operation, at) =>
      // Whether a read goes wrong before it is made or after, the store is left the same.
      (operation.startsWith('write') ? FAULTS : (['fails', 'dies before it'] as const)).map(
        (kind) => ({ at, kind }),
      ),
    );
    const failures = await Promise.all(
      faults.map(async (fault) => {
        const { report: found } = await play(scene, driver, fault);
        return found
          ? `Operation ${fault.at}, ${operations[fault.at]}, ${fault.kind}: ${found}`
          : [];
      }),
    );
    expect(failures.flat().slice(0, 3)).toEqual([]);
  },
);
