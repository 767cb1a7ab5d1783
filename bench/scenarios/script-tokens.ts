// What one bulk task of the example costs with and without code mode. No model is asked: the replies
// are scripted, and make no mistake. Tokens are those of o200k_base in the JSON of each request and reply.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, ToolManager, type ModelRequest } from 'decotool';
import { codeMode } from 'decotool/code';
import { ScriptedModel, type ScriptedReply } from 'decotool/testing';
import { getEncoding } from 'js-tiktoken';
import { publish } from '../measure.js';

const TASK =
  'Cancel every order that has a mechanical keyboard and has not been packed. They are out of stock.';
const SCRIPT = `const cancelled = [];
for (const status of ['pending', 'confirmed']) {
  const { orders } = await tools.search_orders({ status, limit: 50 });
  for (const { order_id } of orders) {
    const { items } = await tools.get_order_details({ order_id });
    if (!items.some(({ name }) => name === 'Mechanical keyboard')) continue;
    await tools.cancel_order({ order_id, reason: 'out_of_stock' });
    cancelled.push(order_id);
  }
}
return cancelled;`;
const ANSWER = 'I have cancelled those orders.';

// A copy of the example, so that it finds this folder's decotool.
mkdirSync('.decotool', { recursive: true });
const copy = mkdtempSync(join(process.cwd(), '.decotool/example-'));
process.on('exit', () => rmSync(copy, { recursive: true }));
cpSync('../toolsets/orders', copy, { recursive: true });
const { OrderTools } = await import(join(copy, 'order-tools.ts'));
const { MemoryOrderRepository } = await import(join(copy, 'memory-order-repository.ts'));

const encoding = getEncoding('o200k_base');
const tokens = (value: unknown) => encoding.encode(JSON.stringify(value)).length;
const calling = (name: string, all: object[]) => ({
  toolCalls: all.map((args) => ({ name, arguments: args })),
});
const resultsOf = ({ messages }: ModelRequest, tool: string) =>
  messages.flatMap((one) =>
    one.role === 'tool' && one.name === tool ? JSON.parse(one.content) : [],
  );

type Reply = (request: ModelRequest) => ScriptedReply;

async function measure(replies: Reply[], more: object[] = []) {
  const orders = new MemoryOrderRepository();
  const tools = await ToolManager.create({
    toolsets: [OrderTools],
    tools: more,
    providers: [
      { token: 'OrderRepository', useValue: orders },
      { token: 'Clock', useValue: () => new Date('2026-04-01T09:00:00Z') },
    ],
  });
  const cost = { turns: 0, input: 0, output: 0, lastContext: 0 };
  const model = new ScriptedModel(
    [...replies, () => ANSWER].map((write) => (request: ModelRequest) => {
      const reply = write(request);
      cost.turns++;
      cost.lastContext = tokens(request.messages);
      cost.input += cost.lastContext + tokens(request.tools);
      cost.output += tokens(reply);
      return reply;
    }),
  );
  const scope = { session: 'bulk', principal: { id: 'STAFF-1', roles: ['admin'] } };
  const agent = new Agent({ tools, model, maxSteps: 100 });
  let run = await agent.run(TASK, scope);
  // The refunds pass the day's budget, so a person approves the last of them.
  while (run.status === 'paused') {
    for (const { id } of run.approvals) await tools.decide(id, { approve: true });
    run = await agent.resume(scope);
  }
  assert.equal(run.text, ANSWER);
  await tools.close();
  const cancelled = await orders.search({ status: 'cancelled', limit: 50 });
  const ids = cancelled.orders.map(({ order_id }: { order_id: string }) => order_id).join();
  return { ...cost, ids };
}

const searches = ['pending', 'confirmed'].map((status) => ({ status, limit: 50 }));
const lookUps = (request: ModelRequest) =>
  resultsOf(request, 'search_orders').flatMap(({ orders }) =>
    orders.map(({ order_id }: { order_id: string }) => ({ order_id })),
  );
const cancellations = (request: ModelRequest) =>
  resultsOf(request, 'get_order_details')
    .filter(({ items }) => JSON.stringify(items).includes('Mechanical keyboard'))
    .map(({ order_id }) => ({ order_id, reason: 'out_of_stock' }));
const stages: [string, (request: ModelRequest) => object[]][] = [
  ['search_orders', () => searches],
  ['get_order_details', lookUps],
  ['cancel_order', cancellations],
];

const oneByOne: Reply[] = [];
const together = await measure(
  stages.map(([name, argsOf]) => (request) => {
    const all = argsOf(request);
    oneByOne.push(...all.map((args) => () => calling(name, [args])));
    return calling(name, all);
  }),
);
const inTurn = await measure(oneByOne);
const script = await measure([() => calling('run_script', [{ code: SCRIPT }])], [codeMode()]);
assert.deepEqual([inTurn.ids, script.ids], [together.ids, together.ids]);
publish({ inTurn, together, script, calls: oneByOne.length });
