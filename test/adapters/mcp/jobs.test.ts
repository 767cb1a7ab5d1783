import type { Client, ElicitResult } from '@modelcontextprotocol/client';
import { defineTool, MemoryStore } from 'decotool';
import { createMcpHandler, type McpHandlerOptions } from 'decotool/mcp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { gate } from '../../manager/kit.js';
import { jobShop, noCourier, ORDER, PLACED, TASK, type JobShopOptions } from '../job-shop.js';
import { connect, http, listen, PATIENT, REVISIONS, type Revision } from './official-client.js';

const YES: ElicitResult = { action: 'accept', content: { approve: true } };
const failure = (code: string) => ({ isError: true, structuredContent: { error: { code } } });
const WAITS = failure('APPROVAL_REQUIRED');
const saying = (text: string) => ({ content: [{ type: 'text', text }] });
const place = (client: Client, options?: { signal: AbortSignal }) =>
  client.callTool({ name: 'place', arguments: ORDER }, options);
const delegate = (client: Client) => client.callTool({ name: 'clerk', arguments: TASK });

/** Two replicas on one store. With `alternate`, they take a client's calls in turn. */
async function setUp(
  revision: Revision,
  shop: JobShopOptions = {},
  { alternate = false, ...options }: McpHandlerOptions & { alternate?: boolean } = {},
) {
  const shared = { store: new MemoryStore(), effects: [], ...shop };
  const shops = [await jobShop(shared), await jobShop(shared)];
  const handlers = await Promise.all(shops.map(({ tools }) => createMcpHandler(tools, options)));
  for (const handler of handlers) onTestFinished(() => handler.close());
  let requests = 0;
  const { url, server } = await listen((request, response) =>
    handlers[alternate && request.method === 'POST' ? requests++ % 2 : 0]!.node(request, response),
  );
  const client = await connect(http(url), revision, { capabilities: { elicitation: {} } });
  const prompts: string[] = [];
  const replies: Record<string, ElicitResult> = {};
  client.setRequestHandler('elicitation/create', ({ params }) => {
    const tool = /^Run (\w+)/.exec(params.message)![1]!;
    prompts.push(tool);
    return replies[tool] ?? YES;
  });
  return { ...shops[0]!, client, server, prompts, replies };
}

describe.each(REVISIONS)('a job on %s', (revision) => {
  test('runs to its end, and an equal call afterwards is a new job', async () => {
    const { client, effects } = await setUp(revision);
    expect([await place(client), effects]).toMatchObject([saying('Booked.'), PLACED]);
    await place(client);
    expect(effects).toEqual([...PLACED, ...PLACED]);
  });

  test("waits for its child's approval, and a repeat finishes it on any replica", async () => {
    const { client, effects, tools, decide } = await setUp(
      revision,
      { asks: ['charge'] },
      { alternate: true },
    );
    const first = await place(client);
    const { id, jobId } = (await tools.pendingApprovals())[0]!;
    expect(first.structuredContent).toMatchObject({
      error: { approvalId: id, jobId, message: expect.stringContaining('place has started') },
    });
    expect(await place(client)).toEqual(first);
    await decide('charge');
    expect([await place(client), effects]).toMatchObject([saying('Booked.'), PLACED]);
    expect([await place(client), await place(client)]).toMatchObject([WAITS, WAITS]);
    expect(effects).toEqual([...PLACED, 'hold']);
  });

  test('is undone after a denial, and after a failed step', async () => {
    const { client, effects, decide } = await setUp(revision, {
      asks: ['charge'],
      courier: noCourier,
    });
    for (const [approve, code, expected] of [
      [false, 'APPROVAL_DENIED', ['hold', 'release']],
      [true, 'NO_COURIER', ['hold', 'charge', 'refund', 'release']],
    ] as const) {
      await place(client);
      await decide('charge', approve);
      expect([await place(client), effects.splice(0)]).toMatchObject([failure(code), expected]);
    }
  });

  test.each([false, true])(
    'that needs approval itself gives its result to one repeat (on another replica: %s)',
    async (alternate) => {
      const { client, effects, decide } = await setUp(revision, { asks: ['place'] }, { alternate });
      await place(client);
      await decide('place');
      expect([await place(client), await place(client)]).toMatchObject([saying('Booked.'), WAITS]);
      await decide('place', false);
      expect([await place(client), effects]).toMatchObject([failure('APPROVAL_DENIED'), PLACED]);
    },
  );

  test.each([
    ['place', place, 'Booked.', PLACED],
    ['clerk', delegate, 'The clerk is done.', ['charge']],
  ])('of %s may need approval itself, and then pause', async (name, call, text, expected) => {
    for (const asksBetween of [true, false]) {
      const { client, effects, decide } = await setUp(revision, { asks: [name, 'charge'] });
      await call(client);
      await decide(name);
      if (asksBetween) expect(await call(client)).toMatchObject(WAITS);
      await decide('charge');
      expect([await call(client), await call(client)]).toMatchObject([saying(text), WAITS]);
      expect(effects).toEqual(expected);
    }
  });

  test('of a sub-agent that needs approval and never pauses gives its answer to a repeat', async () => {
    const { client, effects, decide } = await setUp(revision, { asks: ['clerk'] });
    await delegate(client);
    await decide('clerk');
    expect((await delegate(client)).content[0]).toMatchObject({ text: 'The clerk is done.' });
    expect([await delegate(client), effects]).toMatchObject([WAITS, ['charge']]);
  });

  test('says that a person changed its arguments, when a repeat gets the result', async () => {
    const { client, tools, decide } = await setUp(revision, { asks: ['place', 'charge'] });
    await place(client);
    const { id } = (await tools.pendingApprovals())[0]!;
    await tools.decide(id, { approve: true, args: { cart: 'B' } });
    await decide('charge');
    expect(await place(client)).toMatchObject({
      content: [{ text: expect.stringMatching(/^Booked.*changed the arguments.*"B"/s) }],
    });
  });

  test('that its client cancels is undone, once the running step has ended', async () => {
    const [reached, ends] = [gate(), gate()];
    const { client, effects, tools } = await setUp(revision);
    tools.addTools([
      defineTool({
        name: 'slow',
        description: 'Take a while.',
        durable: true,
        async run(_, { step }) {
          await step('hold', () => (reached.open(), ends.opened), {
            undo: () => effects.push('release'),
          });
          await step('book', () => effects.push('book'));
        },
      }),
    ]);
    const controller = new AbortController();
    const write = vi.spyOn(MemoryStore.prototype, 'write');
    onTestFinished(() => write.mockRestore());
    const calling = client.callTool({ name: 'slow' }, { signal: controller.signal });
    await reached.opened;
    write.mockClear();
    controller.abort();
    await expect(calling).rejects.toThrow();
    // The only write while the step runs is that of the cancellation.
    await vi.waitFor(() => expect(write).toHaveBeenCalled(), PATIENT);
    ends.open();
    await expect
      .poll(() => tools.listJobs(), PATIENT)
      .toMatchObject([{ result: { error: { code: 'CANCELLED' } } }]);
    expect(effects).toEqual(['release']);
  });
});

test.each([
  ['2025-11-25', { success: true }],
  ['2026-07-28', { error: { code: 'PARTLY_DONE' } }],
] as const)(
  'a connection on %s that drops during the last step leaves %j',
  async (revision, result) => {
    const [reached, ends] = [gate(), gate()];
    const { client, server, tools, effects } = await setUp(revision, {
      courier: () => (reached.open(), ends.opened),
    });
    const calling = place(client).catch(() => {});
    await reached.opened;
    server.closeAllConnections();
    if (revision === '2026-07-28') await calling;
    await new Promise((resolve) => setTimeout(resolve, 100));
    ends.open();
    await expect.poll(() => tools.listJobs(), PATIENT).toMatchObject([{ result }]);
    expect(effects).toEqual(PLACED);
  },
);

describe.each([false, true])('askUser (on two replicas: %s)', (alternate) => {
  const asking = (shop: JobShopOptions) => setUp('2026-07-28', shop, { askUser: true, alternate });

  test.each([
    [['place'], place, 'Booked.', PLACED],
    [['charge'], place, 'Booked.', PLACED],
    [['place', 'charge'], place, 'Booked.', PLACED],
    [['clerk'], delegate, 'The clerk is done.', ['charge']],
    [['clerk', 'charge'], delegate, 'The clerk is done.', ['charge']],
  ])('asks about %j, anew for each call', async (asks, call, text, expected) => {
    const { client, effects, prompts } = await asking({ asks });
    for (let calls = 0; calls < 3; calls++) {
      expect(await call(client)).toMatchObject(saying(text));
      expect([prompts.splice(0), effects.splice(0)]).toEqual([asks, expected]);
    }
  });

  test('undoes a job whose child is declined, and leaves one whose prompt is dismissed', async () => {
    const { client, effects, replies } = await asking({ asks: ['charge'] });
    replies.charge = { action: 'cancel' };
    expect([await place(client), effects]).toMatchObject([WAITS, ['hold']]);
    replies.charge = { action: 'decline' };
    expect(await place(client)).toMatchObject(failure('APPROVAL_DENIED'));
    expect(effects).toEqual(['hold', 'release']);
  });

  test('asks about an undo that needs approval', async () => {
    const { client, effects, prompts } = await asking({ asks: ['refund'], courier: noCourier });
    expect(await place(client)).toMatchObject(failure('NO_COURIER'));
    expect([prompts, effects]).toEqual([['refund'], ['hold', 'charge', 'refund', 'release']]);
  });
});

test("askUser asks about a job's approvals together, and takes no answer for another call's", async () => {
  const { client, tools, effects, prompts } = await setUp(
    '2026-07-28',
    { asks: ['charge'] },
    { askUser: true },
  );
  tools.addTools([
    defineTool({
      name: 'split',
      description: 'Charge in parts.',
      durable: true,
      run: async (_, { call }) =>
        (await Promise.all(Array.from({ length: 12 }, (_, n) => call(`${n}`, 'charge')))).length,
    }),
  ]);
  await tools.call('place', ORDER);
  const { id } = (await tools.pendingApprovals())[0]!;
  const params = { name: 'split', arguments: {}, inputResponses: { [id]: YES } };
  expect(await client.request({ method: 'tools/call', params })).toMatchObject(saying('12'));
  expect([prompts.length, effects.length]).toEqual([12, 13]);
  expect(await tools.pendingApprovals()).toMatchObject([{ id }]);
});
