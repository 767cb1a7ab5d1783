import type { Client, ElicitResult } from '@modelcontextprotocol/client';
import { defineTool, MemoryStore } from 'decotool';
import { connectMcp, type McpHandlerOptions } from 'decotool/mcp';
import { describe, expect, test, vi } from 'vitest';
import { BOB, CAT, FINANCE, OUTSIDERS } from '../../effects/staff.js';
import { connect, http, manage, REVISIONS, serve, type Revision } from './official-client.js';

async function setUp(revision: Revision, options: McpHandlerOptions = {}, reply?: ElicitResult) {
  const run = vi.fn(() => ({ paid: true }));
  const pay = defineTool({
    name: 'pay',
    description: 'Pay.',
    approval: true,
    parameters: { type: 'object' },
    run,
  });
  const { url, tools } = await serve({ tools: [pay] }, options);
  const client = await connect(http(url, { 'x-user': 'ann' }), revision, {
    capabilities: { elicitation: {} },
  });
  const prompts: string[] = [];
  client.setRequestHandler('elicitation/create', ({ params }) => {
    prompts.push(params.message);
    return reply ?? { action: 'accept', content: { approve: true } };
  });
  return { run, tools, client, prompts, url };
}

const pay = (client: Client, args: Record<string, unknown> = { to: 'bo', cents: 5 }) =>
  client.callTool({ name: 'pay', arguments: args });
const failure = (code: string) => ({ isError: true, structuredContent: { error: { code } } });

describe.each(REVISIONS)('an approval on %s', (revision) => {
  test("waits for the operator's decision, and a repeat collects its outcome", async () => {
    const { run, tools, client, prompts } = await setUp(revision);
    const first = await pay(client);
    expect(await pay(client)).toEqual(first);
    const [approval, ...others] = await tools.pendingApprovals();
    expect(first).toMatchObject(failure('APPROVAL_REQUIRED'));
    expect(first.content).toMatchObject([{ text: expect.stringContaining(approval!.id) }]);
    expect([others, prompts, run.mock.calls]).toEqual([[], [], []]);

    await tools.decide(approval!.id, { approve: true });
    expect(await pay(client, { cents: 5, to: 'bo' })).toMatchObject({
      structuredContent: { paid: true },
      content: [{ text: '{"paid":true}' }, { text: expect.stringContaining('Nothing ran again') }],
    });
    expect(await pay(client)).toMatchObject(failure('APPROVAL_REQUIRED'));
    expect(run).toHaveBeenCalledOnce();
  });

  test('is never put to the user where it has approvers', async () => {
    const { run, tools, client, prompts } = await setUp(revision, { askUser: true });
    const policy = { approval: true, approvers: FINANCE };
    tools.updateTools([defineTool({ name: 'pay', description: 'Pay.', ...policy, run })]);
    expect(await pay(client, {})).toMatchObject(failure('APPROVAL_REQUIRED'));
    const { id, principal } = (await tools.pendingApprovals())[0]!;
    const asker = principal && { ...principal, roles: FINANCE.roles };
    for (const as of [...OUTSIDERS.map(([, one]) => one), asker, BOB, BOB])
      await tools.decide(id, { approve: true, as });
    expect(await pay(client, {})).toMatchObject(failure('APPROVAL_REQUIRED'));
    expect(await tools.pendingApprovals()).toMatchObject([{ id, votes: ['bob'] }]);
    await tools.decide(id, { approve: true, as: CAT });
    expect(await pay(client, {})).toMatchObject({ structuredContent: { paid: true } });
    expect(prompts).toEqual([]);
  });

  test('reports a denial', async () => {
    const { run, tools, client } = await setUp(revision);
    await pay(client);
    await tools.decide((await tools.pendingApprovals())[0]!.id, { approve: false });
    expect(await pay(client)).toMatchObject(failure('APPROVAL_DENIED'));
    expect(run).not.toHaveBeenCalled();
  });

  test("doesn't give its outcome to another user", async () => {
    const { tools, client, url } = await setUp(revision, {
      authenticate: ({ headers }) => ({ id: headers.get('x-user')! }),
    });
    await pay(client);
    await tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });
    const other = await connect(http(url, { 'x-user': 'bo' }), revision);
    expect(await pay(other)).toMatchObject(failure('APPROVAL_REQUIRED'));
  });
});

describe('askUser', () => {
  test('shows the arguments, and runs the call once it is approved', async () => {
    const { run, client, prompts, tools } = await setUp('2026-07-28', { askUser: true });
    expect(await pay(client)).toMatchObject({ content: [{ text: '{"paid":true}' }] });
    expect(prompts).toEqual([expect.stringContaining('"cents": 5')]);
    expect(run).toHaveBeenCalledOnce();
    expect(await tools.pendingApprovals()).toEqual([]);
  });

  test.each<[ElicitResult, string]>([
    [{ action: 'accept', content: { approve: false } }, 'APPROVAL_DENIED'],
    [{ action: 'decline' }, 'APPROVAL_DENIED'],
    [{ action: 'cancel' }, 'APPROVAL_REQUIRED'],
  ])('answers %j with %s', async (reply, code) => {
    const { run, client, prompts } = await setUp('2026-07-28', { askUser: true }, reply);
    expect(await pay(client)).toMatchObject(failure(code));
    expect(prompts).toHaveLength(1);
    expect(run).not.toHaveBeenCalled();
  });

  test.each(REVISIONS)(
    "leaves the call pending for a client on %s that can't prompt",
    async (revision) => {
      const { url } = await setUp(revision, { askUser: true });
      expect(await pay(await connect(http(url), revision))).toMatchObject(
        failure('APPROVAL_REQUIRED'),
      );
    },
  );

  test.each([true, false])(
    'set to %s decides whether an unprompted answer counts',
    async (askUser) => {
      const { run, client, tools } = await setUp('2026-07-28', { askUser }, { action: 'cancel' });
      await pay(client, {});
      const { id } = (await tools.pendingApprovals())[0]!;
      const inputResponses = { [id]: { action: 'accept', content: { approve: true } } };
      await client.request({
        method: 'tools/call',
        params: { name: 'pay', arguments: {}, inputResponses },
      });
      expect(run).toHaveBeenCalledTimes(askUser ? 1 : 0);
    },
  );
});

test("a store's error stays on the server", async () => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  const { client } = await setUp('2026-07-28');
  await pay(client);
  vi.spyOn(MemoryStore.prototype, 'list').mockRejectedValueOnce(new Error('/private/db is locked'));
  await expect(pay(client)).rejects.toMatchObject({ code: -32603, message: 'The server failed.' });
  expect(logged).toHaveBeenCalledWith(expect.stringContaining('/private/db is locked'));
  vi.restoreAllMocks();
});

test("a remote server's `approvers` hold for those of its tools that ask", async () => {
  const remote = ['look', 'pay'].map((name) =>
    defineTool({ name, description: 'Does it.', run: () => 'Done.' }),
  );
  const { url } = await serve({ tools: remote });
  const approvers = { roles: ['finance'] };
  const tools = await manage({
    toolsets: [connectMcp({ url, approvers, policies: { pay: { approval: true } } })],
  });
  await tools.call('pay');
  expect(await tools.pendingApprovals()).toMatchObject([{ approvers }]);
});
