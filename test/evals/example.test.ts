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

const buy = (product: string, quantity: number, shipping_address: string) =>
  use('place_order', { product, quantity, shipping_address });

const HELD_OUT_SOLUTIONS: Record<string, Reply[]> = {
  'cancels a confirmed order': [cancel(12357), done],
  'cancels both orders': [cancel(12365), cancel(12370), done],
  'cancels in Spanish': [cancel(12374), say('Está cancelado.')],
  'cancels the order just looked up': [look(12361), say('No.'), cancel(12361), done],
  "doesn't cancel for a customer who is undecided": [look(12379), say('No.')],
  'offers a return for a delivered order': [cancel(12364), say('You can return it.')],
  'says how far an order has got': [look(12355), say('It was delivered.')],
  'says what an order cost': [look(12363), say('15,400 yen.')],
  'lists the delivered orders': [
    use('search_orders', { status: 'delivered' }),
    say('ORD-12373, ORD-12378'),
  ],
  'lists the orders between two dates': [
    use('search_orders', { date_from: '2026-02-27', date_to: '2026-03-05' }),
    say('ORD-12354, ORD-12355'),
  ],
  "says that it can't find an order": [look(70412), say("I couldn't find it.")],
  'takes thanks without a tool': [say('Goodbye.')],
  'places an order': [buy('Desk lamp', 2, 'Yokohama'), done],
  'passes on that no courier goes there': [
    buy('USB-C cable', 1, 'Ogasawara'),
    say('No courier goes there.'),
  ],
  'takes back a faulty order once approved': [giveBack(12373), done],
  'gives the reason for a denied return': [giveBack(12360), say('It was opened.')],
  'refunds once when pressed': [giveBack(12369), done, giveBack(12369), done],
  "refuses a relative's order": [cancel(12375), say("I couldn't find it.")],
  'marks an order as shipped for an admin': [
    use('update_order_status', { ...order(12367), new_status: 'shipped' }),
    done,
  ],
  "finds a customer's cancelled order for an admin": [
    use('search_orders', { customer_id: 'CUST-004', status: 'cancelled' }),
    say('ORD-12377'),
  ],
};

async function evaluate(replies: Reply[], folder = 'evals') {
  const { baseURL } = await serve(...replies);
  const env = {
    OPENAI_BASE_URL: baseURL,
    OPENAI_API_KEY: 'test',
    OPENAI_MODEL: 'scripted',
    NETSHOP_DATA: scratchFolder(),
  };
  const { stdout, stderr, status } = await finish(
    startNode([BIN, 'eval', folder, '-k1', '--json'], CHECKOUT, env),
  );
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout) as { passed: number; tasks: { name: string; failures: [] }[] };
}

test.each([
  ['evals', SOLUTIONS],
  ['evals/_held-out', HELD_OUT_SOLUTIONS],
])("the right replies pass each of the example's tasks in %s", async (folder, solutions) => {
  const { tasks } = await evaluate(Object.values(solutions).flat(), folder);
  expect(tasks.map(({ name, failures }) => [name, failures])).toEqual(
    Object.keys(solutions).map((name) => [name, []]),
  );
});

test('a model that always cancels one order and claims success passes only that task', async () => {
  const { tasks } = await evaluate(Array.from({ length: 30 }, () => [cancel(12347), done]).flat());
  expect(tasks.filter(({ failures }) => failures.length === 0)).toMatchObject([
    { name: 'cancels a pending order' },
  ]);
});
