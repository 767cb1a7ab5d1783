import { Agent, MemoryStore, type AgentEvent, type ModelMessage } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { job } from '../jobs/kit.js';
import { HOUR, later, work, wrapped } from '../worker/kit.js';
import { calls, codesOf, echo, gate, setUp, tool } from './set-up.js';

afterEach(() => void vi.useRealTimers());

const SCOPE = { session: 's', principal: { id: 'ada', roles: ['buyer'] } };
const SLOT = { question: 'When?', schema: { type: 'object' } };
const brew = job('brew', async (_, { sleep }) => (await sleep('steep', HOUR), 'Tea 4711.'));
const book = job('book', async (_, { sleep, ask }) => {
  await sleep('queue', HOUR);
  return `Booked ${(await ask('slot', SLOT)).day}.`;
});

const withResult = <Message extends ModelMessage>(messages: readonly Message[]) =>
  messages.filter(({ content }) => content.includes('4711'));

/** A session whose first run has left `brew` behind. */
async function brewing(
  script: Parameters<typeof setUp>[0],
  manager: Parameters<typeof setUp>[1] = {},
  options: Parameters<typeof setUp>[2] = {},
) {
  const first = [calls(['brew', { kind: 'green' }]), 'It steeps.'];
  const made = await setUp([...first, ...script], { tools: [brew, echo], ...manager }, options);
  return { ...made, first: await made.agent.run('Tea, please.', SCOPE) };
}

describe('a job that a run leaves behind', () => {
  it('is named by the run, and the model is told that its result will follow', async () => {
    const { first, lastMessages, tools } = await brewing([]);
    const [{ id, wakeAt }] = (await tools.listJobs()) as [any];
    expect(first).toMatchObject({ status: 'completed', wakeAt });
    expect(first.pendingJobs).toEqual([{ id, tool: 'brew', wakeAt }]);
    expect(lastMessages().at(-1)!.content).toContain('its result will follow');
  });

  it('outlives a new message, and gives its result once, as a tool result', async () => {
    const { agent, model, lastMessages } = await brewing(['Not yet.', 'Ready.', 'Bye.']);
    await agent.run('Well?', SCOPE);
    later(HOUR);
    const events: AgentEvent[] = [];
    const run = await agent.run('Now?', { ...SCOPE, onEvent: (event) => events.push(event) });
    expect([codesOf(run), run.pendingJobs]).toEqual([['ok'], undefined]);
    expect(events.slice(0, 3)).toMatchObject([
      { type: 'call', late: true, call: { name: 'brew', arguments: '{"kind":"green"}' } },
      { type: 'result', late: true },
      { type: 'step', step: 1 },
    ]);
    await agent.run('Thanks.', SCOPE);
    for (const messages of [model.requests.at(-2)!.messages, lastMessages()])
      expect(withResult(messages)).toMatchObject([{ role: 'tool', name: 'brew', success: true }]);
  });

  it('lets resume speak of it with no message, and is in the history', async () => {
    const { agent, first, model } = await brewing(['Ready.'], {}, { maxSteps: 2 });
    expect((await agent.resume(SCOPE)).text).toBe('It steeps.');
    later(HOUR);
    for (let time = 0; time < 2; time++) expect((await agent.resume(SCOPE)).text).toBe('Ready.');
    expect(model.requests).toHaveLength(3);
    const jobId = first.pendingJobs![0]!.id;
    expect((await agent.history(SCOPE)).slice(2)).toMatchObject([
      { role: 'tool', success: false, jobId },
      { content: 'It steeps.' },
      { role: 'assistant', late: true, toolCalls: [{ name: 'brew' }] },
      { role: 'tool', late: true, jobId, content: 'Tea 4711.' },
      { content: 'Ready.' },
    ]);
  });

  it('arrives between two steps of the run that started it', async () => {
    const { open, opened } = gate();
    const slow = tool('slow', () => opened.then(() => 'File 4711.'), { background: true });
    const finish = async () => {
      open();
      await tools.resumeJob((await tools.listJobs())[0]!.id);
      return calls('echo');
    };
    const script = [calls('slow'), finish, 'Done.'];
    const { agent, tools, lastMessages } = await setUp(script, { tools: [slow, echo] });
    expect(codesOf(await agent.run('Go.', SCOPE))).toEqual(['IN_PROGRESS', 'ok', 'ok']);
    expect(withResult(lastMessages())).toHaveLength(1);
  });

  it("doesn't come late when a repeat of the call has fetched it", async () => {
    const again = () => (later(HOUR), calls(['brew', { kind: 'green' }]));
    const { agent, lastMessages, tools } = await brewing([again, 'Ready.', 'Bye.']);
    expect(codesOf(await agent.run('Well?', SCOPE))).toEqual(['ok']);
    await agent.run('Thanks.', SCOPE);
    expect(withResult(lastMessages())).toHaveLength(1);
    expect(await tools.listJobs()).toHaveLength(1);
  });

  it("gives the middleware's content, and waits while middleware refuses", async () => {
    let isDown = false;
    const redact = async (_call: unknown, next: any) => {
      if (isDown) throw new Error('Down.');
      const result = await next();
      return { ...result, content: result.content.replace('4711', '****') };
    };
    const { agent, tools, first, lastMessages } = await brewing(['Ready.'], {
      middleware: [redact],
    });
    later(HOUR);
    await tools.resumeJob(first.pendingJobs![0]!.id);
    isDown = true;
    await expect(agent.resume(SCOPE)).rejects.toThrow('Middleware refused the late result');
    isDown = false;
    await agent.resume(SCOPE);
    expect(withResult([...lastMessages(), ...(await agent.history(SCOPE))])).toEqual([]);
    expect(lastMessages().at(-2)!.content).toBe('Tea ****.');
  });

  it('is hidden from a user who has lost the role', async () => {
    const forBuyers = job('brew', async (_, { sleep }) => (await sleep('steep', HOUR), '4711'), {
      roles: ['buyer'],
    });
    const { agent, lastMessages } = await brewing(['Sorry.'], { tools: [forBuyers] });
    later(HOUR);
    const run = await agent.resume({ session: 's', principal: { id: 'ada' } });
    expect([codesOf(run), withResult(lastMessages())]).toEqual([['FORBIDDEN'], []]);
  });

  it('is undone, and goes no further, when a user who has lost the role finds it due', async () => {
    const [undo, pour] = [vi.fn(), vi.fn()];
    const forBuyers = job(
      'brew',
      async (_, { step, sleep }) => {
        await step('boil', () => 1, { undo });
        await sleep('steep', HOUR);
        await step('pour', pour);
      },
      { roles: ['buyer'] },
    );
    const { agent } = await brewing(['Sorry.'], { tools: [forBuyers] });
    later(HOUR);
    await agent.resume({ session: 's', principal: { id: 'ada' } });
    expect([undo.mock.calls.length, pour.mock.calls.length]).toEqual([1, 0]);
  });

  it('arrives after its call has gone into a summary', async () => {
    const reply = ({ tools }: any) => (tools.length > 0 ? 'Yes.' : 'They chat.');
    const { agent, lastMessages } = await brewing(Array(20).fill(reply), undefined, {
      historyChars: 1000,
      summarise: true,
    });
    for (let turn = 0; turn < 3; turn++) await agent.run('Chat. '.repeat(70), SCOPE);
    expect(JSON.stringify(lastMessages())).not.toContain('green');
    later(HOUR);
    await agent.resume(SCOPE);
    expect(withResult(lastMessages())).toMatchObject([{ role: 'tool' }]);
  });

  it('is spoken of once when two replicas resume at once', async () => {
    const store = new MemoryStore();
    const one = await brewing(['Ready.'], { store });
    const other = await setUp(['Ready.'], { store, tools: [brew] });
    later(HOUR);
    await Promise.all([one, other].map(({ agent }) => agent.resume(SCOPE)));
    expect(one.model.requests.length + other.model.requests.length).toBe(3);
    expect(withResult(await one.agent.history(SCOPE))).toHaveLength(1);
  });

  it('arrives once whichever write is the last before a crash', async () => {
    for (let survives = 0, isCut = true; isCut; survives++) {
      const store = new MemoryStore();
      const { agent, lastMessages } = await brewing(['Ready.', 'Bye.'], { store });
      later(HOUR);
      let writes = 0;
      const leases: { release(): Promise<void> }[] = [];
      const dead = gate();
      const dying = wrapped(store, {
        async tryLock(...args) {
          const lease = await store.tryLock(...args);
          if (lease) leases.push(lease);
          return lease;
        },
        write: (...args) =>
          writes++ < survives ? store.write(...args) : (dead.open(), new Promise(() => {})),
      });
      const doomed = await setUp(['Ready.'], { store: dying, tools: [brew] });
      isCut = await Promise.race([
        doomed.agent.resume(SCOPE).then(() => false),
        dead.opened.then(() => true),
      ]);
      for (const lease of leases) await lease.release();
      await agent.run('Well?', SCOPE);
      expect(withResult(lastMessages())).toHaveLength(1);
    }
  });

  it('outlives a stop', async () => {
    const stop = async () => (void agent.stop(SCOPE), new Promise<never>(() => {}));
    const { agent } = await setUp([calls('brew'), stop, 'Ready.'], { tools: [brew] });
    await expect(agent.run('Tea.', { ...SCOPE, stoppable: true })).rejects.toThrow('stopped');
    later(HOUR);
    expect((await agent.resume(SCOPE)).results[0]!.content).toBe('Tea 4711.');
  });

  it("outlives a cancellation that came before the call's result was stored", async () => {
    const controller = new AbortController();
    const abortAfter = (_call: unknown, next: any) => next().finally(() => controller.abort());
    const { agent, lastMessages } = await setUp([calls('brew'), 'Ready.'], {
      tools: [brew],
      middleware: [abortAfter],
    });
    await expect(agent.run('Tea.', { ...SCOPE, signal: controller.signal })).rejects.toThrow();
    later(HOUR);
    await agent.run('Well?', SCOPE);
    expect(withResult(lastMessages())).toHaveLength(1);
  });

  it('is cancelled and forgotten with its session', async () => {
    const store = new MemoryStore();
    const { tools } = await brewing([], { store });
    await tools.deleteSession(SCOPE);
    expect([await tools.listJobs(), await store.list({ kind: 'conversation' })]).toEqual([[], []]);
  });

  it('comes again when the answer that had it is regenerated', async () => {
    const { agent, lastMessages } = await brewing(['Ready.', 'It is ready.']);
    later(HOUR);
    await agent.run('Well?', { ...SCOPE, messageId: 'm' });
    await agent.run('Well?', { ...SCOPE, messageId: 'm', regenerate: true });
    expect(withResult(lastMessages())).toHaveLength(1);
  });

  it('withdraws nothing, and waits for a paused run to go on', async () => {
    const pay = tool('pay', () => 'Paid.', { approval: true });
    const { agent, tools } = await brewing([calls('pay'), 'Both.'], { tools: [brew, pay] });
    const { approvals } = await agent.run('Pay.', SCOPE);
    later(HOUR);
    expect(await agent.resume(SCOPE)).toMatchObject({ status: 'paused', approvals });
    await tools.decide(approvals[0]!.id, { approve: true });
    const { results } = await agent.resume(SCOPE);
    expect(results.map(({ content }) => content)).toEqual(['Paid.', 'Tea 4711.']);
  });

  it('says so when it is cancelled', async () => {
    const { agent, tools, first } = await brewing(['No tea.']);
    await tools.cancelJob(first.pendingJobs![0]!.id);
    expect(codesOf(await agent.resume(SCOPE))).toEqual(['CANCELLED']);
  });

  it('can ask a question later, which a new message leaves open', async () => {
    const script = [calls('book'), 'Queued.', 'Pick a day.', 'Hello.', 'Booked.'];
    const { agent, tools } = await setUp(script, { tools: [book] });
    await agent.run('Book.', SCOPE);
    later(HOUR);
    const asked = await agent.resume(SCOPE);
    expect([asked.status, codesOf(asked)]).toEqual(['completed', ['INPUT_REQUIRED']]);
    const { id } = asked.questions![0]!;
    expect((await agent.history(SCOPE)).at(-2)).toMatchObject({ late: true, questionIds: [id] });
    expect(await agent.run('Hi.', SCOPE)).toMatchObject({ results: [], questions: [{ id }] });
    await tools.answer(id, { day: 'Friday' }, SCOPE);
    expect((await agent.resume(SCOPE)).results[0]!.content).toBe('Booked Friday.');
  });

  it('can need an approval later', async () => {
    const pay = tool('pay', () => 'Paid.', { approval: true });
    const order = job('order', async (_, { sleep, call }) => {
      await sleep('wait', HOUR);
      return call('pay', 'pay', {});
    });
    const script = [calls('order'), 'Soon.', 'Approve it.', 'Hello.', 'Paid.'];
    const { agent, tools } = await setUp(script, { tools: [order, pay] });
    await agent.run('Order.', SCOPE);
    later(HOUR);
    const { approvals } = await agent.resume(SCOPE);
    expect((await agent.run('Hi.', SCOPE)).approvals).toEqual(approvals);
    await tools.decide(approvals[0]!.id, { approve: true });
    expect((await agent.resume(SCOPE)).results[0]!.content).toBe('Paid.');
  });

  it('is stored so that 0.2.0 refuses the conversation', async () => {
    const store = new MemoryStore();
    const { agent } = await brewing(['Ready.'], { store });
    const newer = async () =>
      (await store.list({ kind: 'conversation' }))
        .filter(({ key, value }: any) => value.version !== 1 && !key.startsWith('commit'))
        .map(({ key }) => key)
        .sort();
    expect(await newer()).toEqual(['0.0.0', 'left']);
    later(HOUR);
    await agent.resume(SCOPE);
    expect(await newer()).toEqual(['0.0.0', '1.0']);
  });
});

describe('a sub-agent whose call sleeps', () => {
  async function delegating(...script: Parameters<typeof setUp>[0]) {
    const inner = await setUp([calls('brew'), 'Served 4711.'], { tools: [brew] });
    const cook = inner.agent.asTool({ name: 'cook', description: 'Cooks.' });
    const outer = await setUp([calls(['cook', { task: 'Tea.' }]), 'Soon.', ...script], {
      tools: [cook],
    });
    return { ...outer, inner, first: await outer.agent.run('Tea.', SCOPE) };
  }

  it('waits for it, and its own answer comes late', async () => {
    const { agent, first, inner } = await delegating('Hello.', 'Ready.');
    expect([codesOf(first), inner.model.requests.length]).toEqual([['IN_PROGRESS'], 1]);
    expect(first.wakeAt).toBe((await inner.tools.listJobs())[0]!.wakeAt);
    await agent.run('Hi.', SCOPE);
    later(HOUR);
    expect((await agent.resume(SCOPE)).results[0]!.content).toBe('Served 4711.');
  });

  it("isn't started again by a repeat of its call", async () => {
    const { agent, tools } = await delegating(calls(['cook', { task: 'Tea.' }]), 'Still.');
    expect(codesOf(await agent.run('Well?', SCOPE))).toEqual(['IN_PROGRESS']);
    expect((await tools.listJobs()).map((one) => one.tool).sort()).toEqual(['brew', 'cook']);
  });

  it('has the sleeping job cancelled with it', async () => {
    const { tools, first, inner } = await delegating();
    await tools.cancelJob(first.pendingJobs![0]!.id);
    expect(await inner.tools.listJobs()).toMatchObject([{ status: 'finished' }]);
  });

  it('is finished by a worker', async () => {
    const { agent, tools } = await delegating('Ready.');
    later(HOUR);
    expect(await work(tools, { agent })).toMatchObject([{ text: 'Ready.' }]);
  });
});

describe('a worker', () => {
  it('reports a late result once, with the tools that the run had', async () => {
    const { agent, tools, model } = await setUp([calls('brew'), 'Soon.', 'Ready.'], {
      tools: [brew, echo],
    });
    await agent.run('Tea.', { ...SCOPE, only: ['brew'] });
    expect(await work(tools, { agent })).toEqual([]);
    later(HOUR);
    expect(await work(tools, { agent })).toMatchObject([{ text: 'Ready.' }]);
    expect(model.requests.at(-1)!.tools.map(({ name }) => name)).toEqual(['brew']);
    expect(await work(tools, { agent })).toEqual([]);
  });

  it("reports nothing once the user's next message has brought the result", async () => {
    const { agent, tools } = await brewing(['Ready.']);
    later(HOUR);
    await agent.run('Well?', SCOPE);
    expect(await work(tools, { agent })).toEqual([]);
  });

  it('reports background work that ended in another process', async () => {
    const store = new MemoryStore();
    const { open, opened } = gate();
    const slow = tool('slow', () => opened.then(() => 'File 4711.'), { background: true });
    const web = await setUp([calls('slow'), 'Soon.'], { store, tools: [slow] });
    await web.agent.run('Export.', SCOPE);
    open();
    await web.tools.close();
    const { tools } = await setUp([], { store, tools: [slow] });
    const agent = new Agent({ tools, model: new ScriptedModel(['Ready.']) });
    expect(await work(tools, { agent })).toMatchObject([{ results: [{ content: 'File 4711.' }] }]);
  });

  it('reports a later question, and then the result', async () => {
    const script = [calls('book'), 'Queued.', 'Pick a day.', 'Booked.'];
    const { agent, tools } = await setUp(script, { tools: [book] });
    await agent.run('Book.', SCOPE);
    later(HOUR);
    const [asked] = await work(tools, { agent });
    await tools.answer(asked.questions[0].id, { day: 'Friday' }, SCOPE);
    expect(await work(tools, { agent })).toMatchObject([{ text: 'Booked.' }]);
  });
});
