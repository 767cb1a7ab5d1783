// A sub-agent's call is a job.
import { Agent, MemoryStore, ToolError, type AgentEvent, type Model, type Store } from 'decotool';
import { expect, test, vi } from 'vitest';
import { codeOf, dataOf, managerOf, tool } from '../manager/kit.js';

const scope = { session: 's' };
const TASK = { task: 'Trip T-1' };

/** A stand-in that makes these calls, one a step, and then repeats its task. */
function planning(...names: string[]): Model {
  return {
    async respond({ messages }) {
      const from = messages.findLastIndex(({ role }) => role === 'user');
      const name = names[messages.slice(from).filter(({ role }) => role === 'assistant').length];
      if (!name) return { text: `Did ${messages[from]!.content}.` };
      return { text: '', toolCalls: [{ id: name, name, arguments: JSON.stringify(TASK) }] };
    },
  };
}

async function agentOf(store: Store | undefined, definitions: object[], ...plan: string[]) {
  return new Agent({
    tools: await managerOf(definitions, store && { store }),
    model: planning(...plan),
  });
}

async function trips(policy = {}, store: Store | undefined = new MemoryStore()) {
  const ran: string[] = [];
  const inner = await agentOf(
    store,
    [tool('book', () => ran.push('book')), tool('pay', () => ran.push('pay'), { approval: true })],
    'book',
    'pay',
  );
  const agent = await agentOf(
    store,
    [inner.asTool({ name: 'trips', description: 'Books.', ...policy })],
    'trips',
  );
  const approve = async (args?: object) =>
    agent.tools.decide((await agent.tools.pendingApprovals())[0]!.id, { approve: true, args });
  return { agent, tools: agent.tools, ran, approve };
}

test('a pause keeps the key, and prune erases none of the task', async () => {
  const { agent, tools, ran, approve } = await trips({ once: ({ task }: any) => task });
  await agent.run('Go', scope);
  await tools.prune({ olderThanMs: 0 });
  expect(codeOf(await tools.call('trips', TASK, { session: 'other' }))).toBe('IN_PROGRESS');
  await approve();
  expect([(await agent.resume(scope)).status, ran]).toEqual(['completed', ['book', 'pay']]);
  expect(await tools.prune({ olderThanMs: 0 })).toMatchObject({ sessions: 2 });
});

test('outside an agent, a pause keeps the approval, the edit and the charge', async () => {
  const { tools, ran, approve } = await trips({
    approval: true,
    budget: { limit: 1, windowMs: 60_000 },
  });
  await tools.call('trips', TASK);
  await approve({ task: 'Trip T-2' });
  expect(codeOf(await tools.call('trips', { task: 'Another' }))).toBe('BUDGET_EXCEEDED');
  await approve();
  expect([(await tools.call('trips', TASK)).content, ran]).toEqual([
    expect.stringMatching(/^Did Trip T-2/),
    ['book', 'pay'],
  ]);
});

test('a task that is given up after it has had an effect is left for a person', async () => {
  const { agent, tools } = await trips({ once: ({ task }: any) => task });
  const { approvals } = await agent.run('Go', scope);
  expect((await tools.cancelJob(approvals[0]!.jobId!)).content).toContain('book (succeeded)');
  expect([await tools.pendingApprovals(), await tools.unknownOutcomes()]).toMatchObject([
    [],
    [{ tool: 'trips' }],
  ]);
});

test('a request runs in the sub-agent that made it, though another has the same name', async () => {
  const store = new MemoryStore();
  const team = async (name: string) => {
    const helper = await agentOf(
      store,
      [tool('pay', () => `Paid by ${name}.`, { approval: true })],
      'pay',
    );
    const lead = await agentOf(
      store,
      [helper.asTool({ name: 'helper', description: 'Pays.' })],
      'helper',
    );
    return lead.asTool({ name, description: 'Leads.' });
  };
  const tools = await managerOf(
    [await team('east'), await team('west'), tool('pay', () => 'Paid by the root.')],
    { store },
  );
  for (const name of ['west', 'east']) {
    const paused: any = await tools.call(name, TASK);
    expect(dataOf(await tools.decide(paused.error.approvalId, { approve: true }))).toBe(
      `Paid by ${name}.`,
    );
  }
});

test.each([
  ['one store', new MemoryStore()],
  ['a store each', undefined],
])("with %s, the root lists and reconciles a sub-agent's unknown key", async (_name, store) => {
  const pay = tool('pay', () => Promise.reject(new ToolError('TIMEOUT', 'No answer.')), {
    once: () => 'A',
    reconcile: () => ({ happened: true }),
  });
  const inner = await agentOf(store, [pay], 'pay');
  const tools = await managerOf(
    [inner.asTool({ name: 'billing', description: 'Pays.' }), tool('pay', () => 1)],
    store && { store },
  );
  await tools.call('billing', TASK);
  expect(await tools.unknownOutcomes()).toMatchObject([{ tool: 'pay' }]);
  expect([await tools.reconcile(), await tools.unknownOutcomes()]).toEqual([
    { happened: 1, freed: 0, unknown: 0 },
    [],
  ]);
});

test("a sub-agent's calls show as progress", async () => {
  const events: AgentEvent[] = [];
  await (await trips()).agent.run('Go', { onEvent: (event) => events.push(event) });
  expect(
    events.flatMap((event) => (event.type === 'progress' ? event.progress : [])),
  ).toMatchObject([
    { name: 'trips', message: 'Calling book' },
    { name: 'trips', message: 'Calling pay' },
  ]);
});

test("listing a session's approvals reads no other session's", async () => {
  const store = new MemoryStore();
  const { tools } = await trips({}, store);
  for (const session of ['s', 'other']) await tools.call('trips', TASK, { session });
  const list = vi.spyOn(store, 'list');
  expect(await tools.pendingApprovals(scope)).toHaveLength(1);
  expect(list.mock.calls.filter(([{ group }]) => !group?.includes('"s'))).toEqual([]);
});
