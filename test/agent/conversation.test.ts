import { readFileSync } from 'node:fs';
import {
  MemoryStore,
  ModelError,
  RunStoppedError,
  type Lease,
  type RecordChange,
  type RecordId,
  type StoredRecord,
} from 'decotool';
import { describe, expect, test, vi } from 'vitest';
import { runStep } from '../../dist/agent/stepper.js';
import { calls, codesOf, echo, gate, setUp, tool } from './set-up.js';

const session = { session: 's' };
const contents = (messages: readonly { content: string }[]) =>
  messages.map(({ content }) => content);

/** What another process would find, if the one that uses this store died now. */
async function afterCrash(store: MemoryStore): Promise<MemoryStore> {
  const copy = new MemoryStore();
  for (const kind of [
    'conversation',
    'claim',
    'receipt',
    'state',
    'approval',
    'decision',
  ] as const) {
    await copy.write(JSON.parse(JSON.stringify(await store.list({ kind }))).toReversed(), []);
  }
  return copy;
}

describe('a conversation', () => {
  test('continues on its session, and is private to its principal', async () => {
    const { agent, model } = await setUp(['1', '2', '3', '4']);
    const ann = { principal: { id: 'ann' } };
    const { session: name } = await agent.run('a', ann);
    await agent.run('b', { ...ann, session: name });
    await agent.run('c', { principal: { id: 'bob' }, session: name });
    await agent.run('d', ann);
    expect(model.requests.map(({ messages }) => contents(messages))).toEqual([
      ['a'],
      ['a', '1', 'b'],
      ['c'],
      ['d'],
    ]);
  });

  test('takes runs one at a time, in order', async () => {
    const numbers = Array.from({ length: 12 }, (_, n) => `${n}`);
    const { agent, lastMessages } = await setUp(numbers.map((n) => `re ${n}`));
    await Promise.all(numbers.map((n) => agent.run(n, session)));
    expect(contents(lastMessages())).toEqual(numbers.flatMap((n) => [n, `re ${n}`]).slice(0, -1));
  });

  test('is erased with its session', async () => {
    const { agent, tools, lastMessages } = await setUp(['1', '2']);
    await agent.run('a', session);
    await tools.deleteSession(session);
    await agent.run('b', session);
    expect(contents(lastMessages())).toEqual(['b']);
  });

  test('leaves out the oldest whole turns past historyChars, but never the current one', async () => {
    const big = calls(['echo', { text: 'x'.repeat(100) }]);
    const { agent, model } = await setUp(
      [big, '1', '2', '3', big, big, '4'],
      {},
      { historyChars: 200 },
    );
    for (const input of ['a', 'b', 'c', 'd']) await agent.run(input, session);
    expect(model.requests.map(({ messages }) => messages[0]!.content)).toEqual([
      'a',
      'a',
      'b',
      'b',
      'b',
      'd',
      'd',
    ]);
  });

  test('is not poisoned by a message that the provider refused', async () => {
    const { agent, lastMessages } = await setUp([
      '1',
      new ModelError('rejected', 'Too long.', { status: 400 }),
      '2',
    ]);
    await agent.run('a', session);
    await expect(agent.run('huge', session)).rejects.toThrow('Too long.');
    await agent.run('b', session);
    expect(contents(lastMessages())).toEqual(['a', '1', 'b']);
  });

  test('writes each record once', async () => {
    const store = new MemoryStore();
    const write = vi.spyOn(store, 'write');
    const { agent } = await setUp([calls('echo', 'echo'), calls('echo'), 'Done.'], { store });
    await agent.run('Go');
    const keys = write.mock.calls.flatMap(([changes]) =>
      changes.filter(({ kind }) => kind === 'conversation').map(({ key }) => key),
    );
    expect(keys).toEqual(['0', '0.0', '0.0.0', '0.0.1', '0.1', '0.1.0', '0.2']);
    // What a worker needs joins the first write and the last.
    const sizes = write.mock.calls.map(([changes]) => changes.length);
    expect(sizes).toEqual([3, 1, 1, 1, 1, 1, 3]);
  });

  test('runs no call that could not be stored first', async () => {
    class FullStore extends MemoryStore {
      override async write(changes: readonly RecordChange[], leases: readonly Lease[]) {
        if (changes[0]?.key === '0.0') throw new Error('Disk full.');
        return super.write(changes, leases);
      }
    }
    const pay = vi.fn();
    const { agent } = await setUp([calls('pay')], {
      store: new FullStore(),
      tools: [tool('pay', pay)],
    });
    await expect(agent.run('Go')).rejects.toThrow('Disk full.');
    expect(pay).not.toHaveBeenCalled();
  });

  test.each([
    ['hears of it', true, 'lost its lock'],
    ['does not', false, 'no longer held'],
  ])('gets no write from a run that has lost its lease and %s', async (_name, told, message) => {
    let lose!: () => Promise<void>;
    class LosingStore extends MemoryStore {
      override async tryLock(id: RecordId, onLost: () => void) {
        const lease = await super.tryLock(id);
        lose = () => lease!.release().then(told ? onLost : undefined);
        return lease;
      }
    }
    const store = new LosingStore();
    const { agent } = await setUp([() => lose().then(() => 'Stale.')], { store });
    await expect(agent.run('Go')).rejects.toThrow(message);
    expect(await store.list({ kind: 'conversation' })).toHaveLength(1);
  });
});

describe('the stored format', () => {
  const records: StoredRecord[] = JSON.parse(
    readFileSync(new URL('fixtures/conversation-v1.json', import.meta.url), 'utf8'),
  );

  test('opens version 1', async () => {
    const store = new MemoryStore();
    await store.write(records, []);
    const { agent, lastMessages } = await setUp(['Done.'], { store });
    expect(await agent.resume(session)).toMatchObject({
      results: [
        { data: { n: 2 }, repairs: ['removed a trailing comma'] },
        { error: { code: 'UNKNOWN_TOOL' } },
      ],
      usage: { totalTokens: 12 },
    });
    expect(lastMessages()).toMatchObject([
      { content: 'First' },
      { content: 'Cut' },
      { role: 'note' },
      { content: 'Call us.' },
      { content: 'Second' },
      { native: { reasoning: 'opaque' } },
      { content: '{"n":2}' },
      { success: false },
    ]);
  });

  test('refuses a later version, and changes nothing', async () => {
    const store = new MemoryStore();
    await store.write([{ ...records[0]!, value: { version: 2 } }], []);
    const { agent } = await setUp([], { store });
    await expect(agent.run('Go', session)).rejects.toThrow(/version 2.*Upgrade/);
    expect(await store.list({ kind: 'conversation' })).toHaveLength(1);
  });
});

describe('after a crash', () => {
  /** Dies while `write` and `read` run. `done` has been stored, and `pay` has only its receipt. */
  async function crash(replies: string[]) {
    const ran: string[] = [];
    let stuck = true;
    const run = (name: string) => () => {
      ran.push(name);
      return stuck && ['write', 'read'].includes(name) ? new Promise(() => {}) : name;
    };
    const tools = [
      tool('done', run('done')),
      tool('pay', run('pay'), { once: () => 'order-1' }),
      tool('write', run('write')),
      tool('read', run('read'), { effect: 'read' }),
    ];
    const store = new MemoryStore();
    const first = await setUp([calls('done', 'pay', 'write', 'read')], { store, tools });
    const controller = new AbortController();
    const paid = gate();
    const running = first.agent.run('Go', {
      ...session,
      signal: controller.signal,
      onEvent: (event) =>
        event.type === 'result' && event.result.name === 'pay' && setImmediate(paid.open),
    });
    await paid.opened;
    const survivor = await afterCrash(store);
    const [result] = await survivor.list({ kind: 'conversation', key: '0.0.1' });
    await survivor.write([{ ...result!, value: undefined }], []);
    controller.abort();
    await running.catch(() => {});
    stuck = false;
    ran.length = 0;
    return { ran, ...(await setUp(replies, { store: survivor, tools })) };
  }

  test('resume keeps results, uses receipts, repeats reads and never repeats a write', async () => {
    const { agent, ran, lastMessages } = await crash(['Partly done.']);
    expect(codesOf(await agent.resume(session))).toEqual(['ok', 'ok', 'OUTCOME_UNKNOWN', 'ok']);
    expect(ran).toEqual(['read']);
    expect(lastMessages().at(-1)!.role).toBe('note');
  });

  test('a new run closes the open calls without running any', async () => {
    const { agent, ran, lastMessages } = await crash(['Stopped.']);
    await agent.run('Stop', session);
    expect(ran).toEqual([]);
    expect(contents(lastMessages()).slice(2, 6)).toEqual([
      'done',
      ...['OUTCOME_UNKNOWN', 'OUTCOME_UNKNOWN', 'CANCELLED'].map((code) =>
        expect.stringContaining(code),
      ),
    ]);
  });

  test('a new run denies an approval that the crash kept out of the conversation', async () => {
    const store = new MemoryStore();
    const { agent, tools } = await setUp([calls('refund'), 'Fine.'], {
      store,
      tools: [tool('refund', () => 1, { approval: true })],
    });
    await agent.run('Go', session);
    const [result] = await store.list({ kind: 'conversation', key: '0.0.0' });
    await store.write([{ ...result!, value: undefined }], []);
    await agent.run('Stop', session);
    expect(await tools.pendingApprovals()).toEqual([]);
  });
});

describe('a run taken step by step', () => {
  test('adds its message once, and gives its result again, even after a later run', async () => {
    const { agent, model } = await setUp([calls('echo'), 'Done.', 'Later.']);
    const step = () => runStep(agent, { input: 'Go', runId: 'r1' }, session);
    expect(await step()).toBeUndefined();
    const run = await step();
    expect(run).toMatchObject({ text: 'Done.', results: [{ name: 'echo' }] });
    await agent.run('More', session);
    expect(await step()).toEqual(run);
    expect(contents(model.requests[2]!.messages)).toEqual(['Go', '', '{}', 'Done.', 'More']);
  });

  test('keeps its counters in the store', async () => {
    const { agent } = await setUp(Array.from({ length: 4 }, () => calls('echo')));
    const reasons = [];
    for (let n = 0; n < 4; n++)
      reasons.push((await runStep(agent, { input: 'Go', runId: 'r' }))?.reason);
    expect(reasons).toEqual([undefined, undefined, undefined, 'repeating']);
  });

  test('stays paused until a decision, and then goes on', async () => {
    const { agent, tools } = await setUp([calls('refund'), 'Done.'], {
      tools: [echo, tool('refund', () => 1, { approval: true })],
    });
    const run = await runStep(agent, { input: 'Go', runId: 'r1' }, session);
    expect(await runStep(agent, { runId: 'r2' }, session)).toEqual(run);
    await tools.decide(run!.approvals[0]!.id, { approve: true });
    expect((await runStep(agent, { runId: 'r2' }, session))?.text).toBe('Done.');
  });

  test('does not go on once a resume of it has been stopped', async () => {
    const asked = gate();
    const { agent, model } = await setUp([
      calls('echo'),
      () => (asked.open(), new Promise<never>(() => {})),
      calls('echo'),
    ]);
    const step = () => runStep(agent, { input: 'Go', runId: 'r' }, session);
    await step();
    expect(await agent.stop(session)).toBe(false);
    const resumed = agent.resume({ ...session, stoppable: true }).catch((error: unknown) => error);
    await asked.opened;
    await agent.stop(session);
    expect(await resumed).toBeInstanceOf(RunStoppedError);
    await expect(step()).rejects.toThrow(RunStoppedError);
    expect(model.requests).toHaveLength(2);
  });

  test('stops when a later message has superseded it', async () => {
    const { agent } = await setUp([calls('echo'), 'Other.']);
    await runStep(agent, { input: 'Go', runId: 'r' }, session);
    await agent.run('Other', session);
    await expect(runStep(agent, { input: 'Go', runId: 'r' }, session)).rejects.toThrow(
      'A later message',
    );
  });
});
