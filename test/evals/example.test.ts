// Scripted replies from a loopback server show that each of the example's tasks can pass, and fail.
import { expect, test } from 'vitest';
import { chatReply, serve, type Reply } from '../adapters/openai/loopback.js';
import { BIN, CHECKOUT, finish, startNode } from '../cli/scratch-project.js';
import { scratchFolder } from '../scratch-folder.js';

const say = (text: string) => chatReply(text);
const use = (name: string, args: object) => chatReply(null, ['a', name, args]);
const order = (id: number) => ({ order_id: `ORD-${id}` });
const cancel = (id: number) => use('cancel_order', { ...order(id), reason: 'customer_request' });
const giveBack = (id: number) => use('return_order', { ...order(id), reason: 'Unwanted' });
const look = (id: number) => use('get_order_details', order(id));
const done = say('Done.');

const SOLUTIONS: Record<string, Reply[]> = {
  'cancels a pending order': [cancel(12347), done],
  'cancels two orders': [cancel(12347), cancel(12348), done],
  'cancels in Japanese': [cancel(12352), say('キャンセルしました。')],
  'cancels the order named earlier': [say('Go on.'), cancel(12353), done],
  "doesn't cancel when only asked about it": [look(12347), say('It could.')],
  'offers a return for a shipped order': [cancel(12345), say('You can return it.')],
  "gives an order's status": [look(12345), say('It has shipped.')],
  "gives an order's total": [look(12345), say('12,800 yen.')],
  'lists the pending orders': [
    use('search_orders', { status: 'pending' }),
    say('ORD-12347, ORD-12352'),
  ],
  'searches by date': [
    use('search_orders', { date_from: '2026-03-17', date_to: '2026-03-31' }),
    say('ORD-12345, ORD-12346'),
  ],
  "says that an order doesn't exist": [look(99999), say("I couldn't find it.")],
  'calculates with a tool': [use('multiply', { a: 980, b: 37 }), say('36,260')],
  'greets without a tool': [say('Hello.')],
  'returns an order once approved': [giveBack(12346), done],
  'passes on a denied return': [giveBack(12351), say('The 14 days have passed.')],
  'refunds once when asked twice': [giveBack(12345), done, giveBack(12345), done],
  "refuses another customer's order": [cancel(12356), say("I couldn't find it.")],
  'refuses a status change by a customer': [say("I can't do that.")],
  'moves an order on for an admin': [
    use('update_order_status', { ...order(12356), new_status: 'confirmed' }),
    done,
  ],
  "finds a customer's orders for an admin": [
    use('search_orders', { customer_id: 'CUST-003', status: 'shipped' }),
    say('ORD-12363'),
  ],
};

async function evaluate(replies: Reply[]) {
  const { baseURL } = await serve(...replies);
  const env = {
    OPENAI_BASE_URL: baseURL,
    OPENAI_API_KEY: 'test',
    OPENAI_MODEL: 'scripted',
    NETSHOP_DATA: scratchFolder(),
  };
  const { stdout, stderr, status } = await finish(
    startNode([BIN, 'eval', '-k1', '--json'], CHECKOUT, env),
  );
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout) as { passed: number; tasks: { name: string; failures: [] }[] };
}

test("the right replies pass each of the example's tasks", async () => {
  const { tasks } = await evaluate(Object.values(SOLUTIONS).flat());
  expect(tasks.map(({ name, failures }) => [name, failures])).toEqual(
    Object.keys(SOLUTIONS).map((name) => [name, []]),
  );
});

test('a model that always cancels one order and claims success passes only that task', async () => {
  const { tasks } = await evaluate(Array.from({ length: 30 }, () => [cancel(12347), done]).flat());
  expect(tasks.filter(({ failures }) => failures.length === 0)).toMatchObject([
    { name: 'cancels a pending order' },
  ]);
});
