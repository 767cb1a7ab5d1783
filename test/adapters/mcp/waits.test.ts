import { readFileSync } from 'node:fs';
import { defineTool, MemoryStore, type Principal, type StoredRecord } from 'decotool';
import { createMcpHandler, type McpHandlerOptions } from 'decotool/mcp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { gate } from '../../manager/kit.js';
import { jobShop, ORDER, PLACED, TASK, type JobShopOptions } from '../job-shop.js';
import { NO, prompting, sender, YES } from './by-hand.js';
import { connect, http, listen, REVISIONS, serve } from './official-client.js';

const ANN: Principal = { id: 'ann', tenant: 'north' };
const as = (user: Principal) => ({ 'x-user': JSON.stringify(user) });
const authenticate = ({ headers }: Request): Principal => JSON.parse(headers.get('x-user')!);

/** Each `start` is a replica that has seen nothing but the store. */
function fleet(options: JobShopOptions) {
  const shared = { store: new MemoryStore(), effects: [] as string[], ...options };
  const start = async (more: McpHandlerOptions = {}, user = ANN) => {
    const shop = await jobShop(shared);
    const handler = await createMcpHandler(shop.tools, { askUser: true, authenticate, ...more });
    onTestFinished(() => handler.close());
    const { url } = await listen(handler.node);
    return { ...shop, url, send: await prompting(url, as(user)) };
  };
  return { ...shared, start };
}

describe.each([
  ['a plain call', 'charge', ORDER, 'charge', 'Paid.', ['charge']],
  ['a durable tool', 'place', ORDER, 'place', 'Booked.', PLACED],
  ["a durable tool's child", 'place', ORDER, 'charge', 'Booked.', PLACED],
  ['a sub-agent', 'clerk', TASK, 'clerk', 'The clerk is done.', ['charge']],
  ["a sub-agent's call", 'clerk', TASK, 'charge', 'The clerk is done.', ['charge']],
])('the answer for %s', (_, name, args, asking, text, done) => {
  async function asked() {
    const { start, effects } = fleet({ asks: [asking] });
    const first = await start();
    const id = (await first.send(name, args)).asked[0]!;
    const statusOf = async () => (await first.tools.findApproval(id))?.status;
    return { ...first, start, effects, id, statusOf };
  }

  test('has one effect, however often and wherever it is sent', async () => {
    const { start, send, tools, effects, id } = await asked();
    const other = await start();
    const together = [send, other.send, send, other.send].map((to) =>
      to(name, args, { [id]: YES }),
    );
    const heard = [...(await Promise.all(together)), await other.send(name, args, { [id]: NO })];
    expect(heard.map(({ said }) => said)).toEqual(Array(5).fill(text));
    expect([effects, await tools.pendingApprovals()]).toEqual([done, []]);
    expect(await tools.findApproval(id)).toMatchObject({ by: 'ann' });
  });

  test("doesn't approve the next equal call", async () => {
    const { send, tools, effects, id } = await asked();
    await send(name, args, { [id]: YES });
    const [next] = (await send(name, args)).asked;
    const before = [...effects];
    expect((await send(name, args, { [id]: YES })).said).toBe(text);
    expect([effects, await tools.pendingApprovals()]).toMatchObject([before, [{ id: next }]]);
    await tools.decide(next!, { approve: true });
    expect([(await send(name, args)).said, effects]).toEqual([text, [...done, ...done]]);
  });

  test('is final if it denies', async () => {
    const { start, send, effects, id, statusOf } = await asked();
    const denied = await (await start()).send(name, args, { [id]: NO });
    const before = [...effects];
    expect(await send(name, args, { [id]: YES })).toEqual(denied);
    expect([effects, await statusOf()]).toEqual([before, 'denied']);
    expect(effects).not.toContain('charge');
  });

  test('counts for nothing from another user, session, call or endpoint', async () => {
    const { start, send, effects, id, statusOf } = await asked();
    const others = await Promise.all([
      start({}, { ...ANN, id: 'bo' }),
      start({}, { ...ANN, tenant: 'south' }),
      start({ session: 'other' }),
      start({ askUser: false }),
    ]);
    for (const other of others) await other.send(name, args, { [id]: YES });
    await send(name, name === 'clerk' ? { task: 'Another.' } : { cart: 'B' }, { [id]: YES });
    const narrow = await start({ only: ['refund'] });
    await expect(narrow.send(name, args, { [id]: YES })).rejects.toMatchObject({ code: -32602 });
    expect([effects.includes('charge'), await statusOf()]).toEqual([false, 'pending']);
  });

  test('counts only once the user has been asked', async () => {
    const { start, effects } = fleet({ asks: [asking] });
    const [forStaff, { send, tools }] = await Promise.all([start({ askUser: false }), start()]);
    await forStaff.send(name, args);
    const { id } = (await tools.pendingApprovals())[0]!;
    expect((await send(name, args, { [id]: YES })).asked).toEqual([id]);
    expect(effects).not.toContain('charge');
  });

  test.each(REVISIONS)(
    "may be an operator's, which a repeat on %s gets anywhere",
    async (revision) => {
      const { start, effects } = fleet({ asks: [asking] });
      const call = async () => {
        const { url } = await start({ askUser: false });
        return (await sender(await connect(http(url, as(ANN)), revision))(name, args)).said;
      };
      await call();
      await (await start()).decide(asking);
      expect([await call(), effects]).toEqual([text, done]);
      expect(await call()).toBe('APPROVAL_REQUIRED');
    },
  );

  test('is erased with its session', async () => {
    const { start, store } = fleet({ asks: [asking] });
    const { send, tools } = await start();
    await send(name, args);
    const waits = async () =>
      (await store.list({ kind: 'decision' })).filter(({ key }) => key.startsWith('wait:'));
    expect((await waits())[0]).toMatchObject({ value: { version: 1.1 } });
    await tools.deleteSession({ principal: ANN });
    expect(await waits()).toEqual([]);
  });
});

test('a user whom middleware gives another id is asked, and can answer', async () => {
  const { start, effects } = fleet({
    asks: ['refund'],
    middleware: [(call, next) => next({ ...call, principal: { ...ANN, id: 'customer-7' } })],
  });
  const { asked } = await (await start()).send('refund', ORDER);
  const { said } = await (await start()).send('refund', ORDER, { [asked[0]!]: YES });
  expect([said, effects]).toEqual(['Refunded.', ['refund']]);
});

test("while the wait can't be read, only a call that may be a repeat fails", async () => {
  const onError = vi.fn();
  const { start, store, effects } = fleet({
    asks: ['charge'],
    middleware: [(_, next) => next()],
    onError,
  });
  const { send, decide } = await start();
  await send('charge');
  await decide('charge');
  const read = vi.spyOn(store, 'read').mockRejectedValue(new Error('down'));
  expect((await send('refund')).said).toBe('Refunded.');
  expect((await send('charge')).said).toBe('STATE_ERROR');
  expect(onError).toHaveBeenCalledTimes(2);
  read.mockRestore();
  expect([(await send('charge')).said, effects]).toEqual(['Paid.', ['charge', 'refund']]);
});

test('a user who has lost the role by the time of the answer approves nothing', async () => {
  const run = vi.fn();
  const pay = defineTool({ name: 'pay', description: 'Pay.', approval: true, roles: ['a'], run });
  const { url } = await serve({ tools: [pay] }, { askUser: true, authenticate });
  const { asked } = await (await prompting(url, as({ ...ANN, roles: ['a'] })))('pay');
  const { said } = await (await prompting(url, as(ANN)))('pay', {}, { [asked[0]!]: YES });
  expect([said, run.mock.calls]).toEqual(['FORBIDDEN', []]);
});

test('an answer that comes after the request has expired runs nothing', async () => {
  const { send, effects } = await fleet({
    asks: ['charge'],
    limits: { approvalMs: 60_000 },
  }).start();
  const { asked } = await send('charge');
  vi.setSystemTime(Date.now() + 61_000);
  onTestFinished(() => void vi.useRealTimers());
  const { said } = await send('charge', {}, { [asked[0]!]: YES });
  expect([said, effects]).toEqual(['APPROVAL_DENIED', []]);
});

test('a repeat that crosses the decision gets its outcome, and leaves no second request', async () => {
  const [reached, goesOn] = [gate(), gate()];
  let calls = 0;
  const { send, tools, decide, effects } = await fleet({
    asks: ['charge'],
    middleware: [
      async (_, next) => {
        if (++calls === 2) await (reached.open(), goesOn.opened);
        return next();
      },
    ],
  }).start({ askUser: false });
  await send('charge');
  const repeat = send('charge');
  await reached.opened;
  await decide('charge');
  goesOn.open();
  expect((await repeat).said).toBe('Paid.');
  expect([effects, await tools.pendingApprovals()]).toEqual([['charge'], []]);
});

test('malformed answers and arguments approve nothing', async () => {
  const { send, tools, effects } = await fleet({ asks: ['charge'] }).start();
  const id = (await send('charge')).asked[0]!;
  for (const answers of [{ [id]: { action: 'yes' } }, { ['\0'.repeat(300)]: YES }, { [id]: {} }])
    await send('charge', {}, answers);
  const deep: unknown = JSON.parse('['.repeat(2000) + ']'.repeat(2000));
  expect((await send('charge', { deep }, { [id]: YES })).said).toBe('LIMIT_EXCEEDED');
  expect([effects, await tools.pendingApprovals()]).toMatchObject([[], [{ id }]]);
  await expect(tools.relayCall('charge', {}, { answers: 'yes' as never })).rejects.toThrow(
    '`answers`',
  );
});

test("a tool that can't ask costs the store nothing", async () => {
  const { start, store } = fleet({ asks: ['charge'] });
  const { send } = await start();
  const spies = (['read', 'list', 'write'] as const).map((method) => vi.spyOn(store, method));
  expect((await send('refund')).said).toBe('Refunded.');
  expect(spies.flatMap((spy): unknown[] => spy.mock.calls)).toEqual([]);
});

test('waits of format version 1.1 take their answers', async () => {
  const frozen: { at: number; ids: Record<string, string>; records: StoredRecord[] } = JSON.parse(
    readFileSync(new URL('fixtures/waits-v1.1.json', import.meta.url), 'utf8'),
  );
  vi.setSystemTime(frozen.at);
  onTestFinished(() => void vi.useRealTimers());
  const { start, store, effects } = fleet({ asks: ['charge', 'refund'] });
  await store.write(frozen.records, []);
  const { send, tools } = await start();
  await tools.decide(frozen.ids.refund!, { approve: true });
  expect((await send('refund', ORDER)).said).toBe('Refunded.');
  expect((await send('charge', ORDER, { [frozen.ids.charge!]: YES })).said).toBe('Paid.');
  expect((await send('place', ORDER, { [frozen.ids.place!]: YES })).said).toBe('Booked.');
  expect(effects).toEqual(['refund', 'charge', 'charge', 'book']);
});
