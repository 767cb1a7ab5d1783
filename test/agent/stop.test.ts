import { MemoryStore, RunStoppedError, type ModelRequest } from 'decotool';
import { expect, test, vi } from 'vitest';
import { faultyStore } from '../faults/faulty-store.js';
import { calls, gate, setUp, tool } from './set-up.js';

const SCOPE = { session: 's', principal: { id: 'ann' } };
const STOPPABLE = { ...SCOPE, stoppable: true };
const never = () => new Promise<never>(() => {});
const errorOf = (running: Promise<unknown>) => running.catch((error: unknown) => error);

test('a stopped run rejects, keeps its text, and is never resumed', async () => {
  const writing = gate();
  const half = ({ onText }: ModelRequest) => (onText('Half'), writing.open(), never());
  const { agent, lastMessages } = await setUp([calls('echo'), half, 'Next.']);
  const running = errorOf(agent.run('Go.', STOPPABLE));
  await writing.opened;

  expect(await agent.stop(SCOPE)).toBe(true);
  expect(await running).toBeInstanceOf(RunStoppedError);
  expect((await agent.history(SCOPE)).at(-1)).toMatchObject({ content: 'Half', stopped: true });
  await expect(agent.resume(SCOPE)).rejects.toThrow(RunStoppedError);
  await expect(agent.untilStopped(SCOPE, async () => {})).rejects.toThrow(RunStoppedError);

  expect((await agent.run('More.', SCOPE)).text).toBe('Next.');
  expect(lastMessages().slice(-3)).toMatchObject([
    { role: 'assistant', content: 'Half' },
    { role: 'note' },
    { role: 'user' },
  ]);
});

test('a stop also ends a message that was waiting for the run', async () => {
  const asked = gate();
  const send = vi.fn();
  const { agent } = await setUp([() => (asked.open(), never()), calls('send')], {
    tools: [tool('send', send)],
  });
  const runs = ['One.', 'Two.'].map((text) => errorOf(agent.run(text, STOPPABLE)));
  await asked.opened;
  await agent.stop(SCOPE);
  for (const error of await Promise.all(runs)) expect(error).toBeInstanceOf(RunStoppedError);
  expect(send).not.toHaveBeenCalled();
});

test("a tool may stop its own run, and the next reply's calls don't start", async () => {
  const send = vi.fn();
  const quit = tool('quit', (): Promise<boolean> => agent.stop(SCOPE));
  const { agent } = await setUp([calls('quit'), calls('send')], {
    tools: [quit, tool('send', send)],
  });
  await expect(agent.run('Go.', STOPPABLE)).rejects.toThrow(RunStoppedError);
  expect(send).not.toHaveBeenCalled();
});

test('a stop leaves alone a finished answer, and a message that has had no run', async () => {
  const { agent } = await setUp([calls(['final_answer', { ok: true }]), 'Answered.']);
  const typed = { ...SCOPE, output: { type: 'object', properties: { ok: { type: 'boolean' } } } };
  await agent.run('Go.', typed);
  await agent.stop(SCOPE);
  expect((await agent.resume(typed)).output).toEqual({ ok: true });

  await agent.append(SCOPE, [{ role: 'user', content: 'Hello?' }]);
  await agent.stop(SCOPE);
  expect((await agent.resume(SCOPE)).text).toBe('Answered.');
});

test('a stop leaves alone a typed answer that was written as text', async () => {
  const { agent } = await setUp(['{"ok":true}']);
  const typed = { ...SCOPE, output: { type: 'object', properties: { ok: { type: 'boolean' } } } };
  await agent.run('Go.', typed);
  expect(await agent.stop(SCOPE)).toBe(true);
  expect((await agent.history(SCOPE)).at(-1)).not.toHaveProperty('stopped');
  expect((await agent.resume(typed)).output).toEqual({ ok: true });
});

test.each([1, 2])(
  'if look %i for a stop fails, no call starts, and the run can be repeated',
  async (at) => {
    const store = new MemoryStore();
    const read = store.read.bind(store);
    let looks = 0;
    store.read = (id) =>
      id.key === 'stop' && ++looks === at ? Promise.reject(new Error('Reset.')) : read(id);
    const send = vi.fn();
    const { agent } = await setUp([...Array(at).fill(calls('send')), 'Sent.'], {
      store,
      tools: [tool('send', send)],
    });
    const options = { ...STOPPABLE, messageId: 'm', regenerate: true };
    await expect(agent.run('Go.', options)).rejects.toThrow('Reset.');
    expect(send).not.toHaveBeenCalled();
    expect((await agent.run('Go.', options)).text).toBe('Sent.');
    expect(send).toHaveBeenCalledOnce();
  },
);

test("a run that isn't stoppable never looks for a stop, even after one that was", async () => {
  const store = new MemoryStore();
  const { agent, tools } = await setUp(['Hello.', calls('send'), calls('pay'), 'Paid.'], {
    store,
    tools: [tool('send', () => 'Sent.'), tool('pay', () => 'Paid.', { approval: true })],
  });
  await agent.run('Hi.', STOPPABLE);
  const read = vi.spyOn(store, 'read');
  const { approvals } = await agent.run('Go.', SCOPE);
  await tools.decide(approvals[0]!.id, { approve: true });
  expect((await agent.resume(SCOPE)).text).toBe('Paid.');
  expect(read.mock.calls.map(([{ key }]) => key)).not.toContain('stop');
});

test('a stoppable run stays so when it is resumed without the option', async () => {
  const asked = gate();
  const { agent, tools } = await setUp([calls('pay'), () => (asked.open(), never())], {
    tools: [tool('pay', () => 'Paid.', { approval: true })],
  });
  const { approvals } = await agent.run('Go.', STOPPABLE);
  await tools.decide(approvals[0]!.id, { approve: true });
  const resumed = errorOf(agent.resume(SCOPE));
  await asked.opened;
  await agent.stop(SCOPE);
  expect(await resumed).toBeInstanceOf(RunStoppedError);
});

test('wherever a run crashes, a stop holds, and regenerating repeats no write', async () => {
  for (let at = 0, hasDied = true; hasDied; at++) {
    const real = new MemoryStore();
    const process = faultyStore(real, { at, kind: 'dies before it' });
    const send = vi.fn();
    const tools = [tool('send', send)];
    const options = { ...STOPPABLE, messageId: 'm' };
    const run = setUp([calls('send'), 'Sent.'], { store: process.store, tools }).then(({ agent }) =>
      agent.run('Go.', options),
    );
    await Promise.race([run, process.died]);
    hasDied = process.dead;

    const { agent } = await setUp([calls('send'), 'Sent.'], { store: real, tools });
    const sent = send.mock.calls.length;
    expect(await agent.stop(SCOPE)).toBe(true);
    await errorOf(agent.resume(SCOPE));
    expect(send).toHaveBeenCalledTimes(sent);
    await errorOf(agent.run('Go.', { ...options, regenerate: true }));
    expect(send.mock.calls.length).toBeLessThan(2);
  }
});

test('deleteSession leaves nothing of a stop', async () => {
  const store = new MemoryStore();
  const { agent, tools } = await setUp([], { store });
  await agent.stop(SCOPE);
  await tools.deleteSession(SCOPE);
  expect(await store.list({ kind: 'conversation' })).toEqual([]);
});

test('`stop` and `regenerate` say what they lack', async () => {
  const { agent } = await setUp([]);
  await expect(agent.stop({} as never)).rejects.toThrow('`session` is missing');
  await expect(agent.run('Go.', { ...SCOPE, regenerate: true })).rejects.toThrow('`messageId`');
});
