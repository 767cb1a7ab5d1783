// A rolling upgrade: a replica of the release keeps house beside jobs that wait, and the work that is due.
import type { Agent, ToolManager } from 'decotool';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { codeOf, gate } from '../manager/kit.js';
import { HOUR, newWorld, openDeliveries, openTill, SCOPE } from '../upgrade/fixtures/shop.js';
import { entries, later, statuses } from '../worker/kit.js';
import { useDatabases } from './databases.js';
import { IS_FIRST, released, today } from './release.js';

const DATABASES = useDatabases();
const STAGES = ['has asked', 'has its answer', 'sleeps', 'is due', 'has a late result'] as const;
type Stage = (typeof STAGES)[number];
const NOTHING = { happened: 0, freed: 0, unknown: 0 };

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true }));
afterEach(() => void vi.useRealTimers());

describe.skipIf(IS_FIRST).each(['SQLite', 'Postgres'])('on %s', (kind) => {
  async function deployment() {
    const open = await DATABASES[kind]!();
    const [store, oldStore, errors] = [open(today), open(released), [] as unknown[]];
    const world = newWorld({ onError: (error: unknown) => errors.push(error) });
    const fresh: { tools: ToolManager; agent: Agent } = await openDeliveries(
      today,
      () => store,
      world,
    );
    const old: typeof fresh = await openTill(released, () => oldStore, newWorld({ onError() {} }));
    return { ...fresh, old, store, oldStore, world, errors };
  }

  /** Takes a conversation's delivery to that stage. From there on, only a customer and a worker act. */
  async function delivery(stage: Stage) {
    const deployed = await deployment();
    const { tools, agent } = deployed;
    const work = () => today.createWorker({ tools, agent }).runDue();
    const answer = async () => {
      for (const { id } of await tools.pendingQuestions())
        await tools.answer(id, { day: 'Friday' }, SCOPE);
    };
    const steps = [
      () => agent.run('Go.', SCOPE),
      answer,
      work,
      async () => later(HOUR + 1000),
      () => today.createWorker({ tools }).runDue(),
    ];
    for (const step of steps.splice(0, STAGES.indexOf(stage) + 1)) await step();
    const finish = async () => {
      for (const step of [...steps, work]) await step();
      const history = await agent.history(SCOPE);
      return history.flatMap((one) => (one.role === 'tool' && one.late ? one.content : []));
    };
    return { ...deployed, work, finish };
  }

  test.for(STAGES)(
    'the release reconciles and prunes, and a job that %s still reports once',
    async (stage) => {
      const { old, store, errors, finish } = await delivery(stage);
      const due = await entries(store);
      expect(due).not.toEqual([]);
      expect([await old.tools.unknownOutcomes(), await old.tools.reconcile()]).toEqual([
        [],
        NOTHING,
      ]);
      // Once its job has ended, a session is pruned by its age, like any other.
      await old.tools.prune({ olderThanMs: stage === 'has a late result' ? 3 * HOUR : 0 });
      expect(await entries(store)).toEqual(due);
      expect(await finish()).toEqual(['Slot: Friday']);
      expect([await entries(store), errors]).toEqual([[], []]);
    },
  );

  test.for(STAGES)(
    "the release can't take over the conversation of a job that %s",
    async (stage) => {
      const { old, finish } = await delivery(stage);
      await expect(old.agent.resume(SCOPE)).rejects.toThrow(/Upgrade decotool/);
      await expect(old.agent.run('Hello?', SCOPE)).rejects.toThrow(/Upgrade decotool/);
      expect(await finish()).toEqual(['Slot: Friday']);
    },
  );

  test.for(STAGES)(
    'the release deletes the session of a job that %s, and nothing is left or comes back',
    async (stage) => {
      const { old, tools, agent, store, errors, work } = await delivery(stage);
      await old.tools.deleteSession(SCOPE);
      expect(await tools.pendingQuestions(SCOPE)).toEqual([]);
      for (const hours of [0, 2, 24 * 8]) {
        later(hours * HOUR);
        await work();
      }
      expect([await agent.history(SCOPE), await statuses(tools)]).toEqual([[], ['finished']]);
      expect([await entries(store), errors]).toEqual([[], []]);
      await tools.prune({ olderThanMs: 0 });
      expect(await store.list({ kind: 'claim' })).toEqual([]);
    },
  );

  test('the release neither repeats, frees nor prunes work that goes on in the background', async () => {
    const { tools, oldStore, world } = await deployment();
    const [begun, held] = [gate(), gate()];
    world.reach = (point: string) => point === 'after label' && (begun.open(), held.opened);
    const run = vi.fn();
    const label = released.defineTool({
      name: 'label',
      description: 'Print a label.',
      parameters: { type: 'object' },
      once: ({ order }: any) => order,
      reconcile: () => ({ happened: false }),
      run,
    });
    const settings = { store: oldStore, limits: { settleMs: 0 }, onError() {} };
    const old = await released.ToolManager.create({ tools: [label], ...settings });

    expect(codeOf(await tools.call('label', { order: 'A' }, SCOPE))).toBe('IN_PROGRESS');
    await begun.opened;
    expect(await old.reconcile()).toEqual(NOTHING);
    await old.prune({ olderThanMs: 0 });
    expect(codeOf(await old.call('label', { order: 'A' }, SCOPE))).toBe('STATE_ERROR');
    held.open();
    const [job] = await tools.listJobs();
    expect(codeOf(await tools.resumeJob(job!.id))).toBe('ok');
    expect(codeOf(await old.call('label', { order: 'A' }, SCOPE))).toBe('ok');
    expect([world.effects, run.mock.calls]).toEqual([['label A'], []]);
  });
});
