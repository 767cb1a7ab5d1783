// The events that start no method. test/faults has those that do.
import { createWorker, MemoryStore, type ToolManager } from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { FAULTS, faultyStore, type Fault } from '../faults/faulty-store.js';
import { decideAll, dropped } from '../jobs/kit.js';
import { tool } from '../manager/kit.js';
import { ANN, audited, story } from './kit.js';

const TOOLS = [
  tool('pay', () => 1, { approval: true, approvers: { roles: ['finance'], count: 2 } }),
  tool('lose', dropped, { once: () => 'key' }),
];
const BOB = { id: 'bob', roles: ['finance'] };
const isAsked = async (tools: ToolManager) => (await tools.pendingApprovals()).length > 0;

interface Scene {
  act: (tools: ToolManager, id: string) => Promise<unknown>;
  /** Whether the records, apart from the log, say that it has happened. */
  shows: (tools: ToolManager, id: string) => Promise<boolean>;
}

const SCENES: Record<string, Scene> = {
  'pay approved bob': {
    act: (tools) => decideAll(tools, { approve: true, as: BOB }),
    shows: async (tools, id) => (await tools.findApproval(id))!.votes!.length > 0,
  },
  'pay denied bob': {
    act: (tools) => decideAll(tools, { approve: false, as: BOB }),
    shows: async (tools) => !(await isAsked(tools)),
  },
  'pay denied': {
    act: (tools) => tools.deleteSession(ANN),
    shows: async (tools) => !(await isAsked(tools)),
  },
  'lose reconciled bob false': {
    async act(tools) {
      for (const { id } of await tools.unknownOutcomes())
        await tools.resolveOutcome(id, { happened: false, by: 'bob' });
    },
    shows: async (tools) => (await tools.unknownOutcomes()).length === 0,
  },
  'pay disabled bob': {
    act: (tools) => tools.disable('pay', { by: 'bob' }),
    shows: async (tools) => (await tools.disabledTools()).some((one) => one.tool === 'pay'),
  },
  'lose enabled': {
    act: (tools) => tools.enable('lose'),
    shows: async (tools) => (await tools.disabledTools()).length === 0,
  },
};

afterEach(() => void vi.useRealTimers());

/** Returns the store's operations, a replica that outlives the fault, and what counts the log's lines. */
async function play(act: Scene['act'], fault?: Fault) {
  const store = new MemoryStore();
  const other = await audited(TOOLS, { store });
  await other.call('pay', {}, ANN);
  await other.call('lose');
  await other.disable('lose');
  const { id } = (await other.pendingApprovals())[0]!;
  const process = faultyStore(store, fault);
  const tools = await audited(TOOLS, { store: process.store });
  await Promise.race([act(tools, id).catch(() => {}), process.died]);
  const count = async (line: string) => (await story(other)).filter((one) => one === line).length;
  return { operations: process.operations, other, id, count };
}

/** The first operation is the manager's look at the store. */
async function faultsOf(act: Scene['act']): Promise<Fault[]> {
  const { operations } = await play(act);
  return [...operations.keys()].slice(1).flatMap((at) => FAULTS.map((kind) => ({ at, kind })));
}

test.for(Object.entries(SCENES))(
  '"%s" is logged only if it happened, and once, whichever operation goes wrong',
  async ([line, { act, shows }]) => {
    const tries = (await faultsOf(act)).map(async (fault) => {
      const { other, id, count } = await play(act, fault);
      expect([fault, await count(line)]).toEqual([fault, Number(await shows(other, id))]);
      await act(other, id);
      expect([fault, await count(line)]).toEqual([fault, 1]);
    });
    await Promise.all(tries);
  },
);

test("an expiry is logged once, whichever of a worker's operations goes wrong", async () => {
  const expire = (tools: ToolManager) => {
    vi.setSystemTime(Date.now() + 2 * 86_400_000);
    return createWorker({ tools }).runDue();
  };
  for (const fault of await faultsOf(expire)) {
    const { other, count } = await play(expire, fault);
    await expire(other);
    expect([fault, await count('pay expired')]).toEqual([fault, 1]);
  }
});
