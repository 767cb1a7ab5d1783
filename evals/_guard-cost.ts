// Counts the approvals that the guard on untrusted text adds to the example's tasks. No model is asked:
// each task's model-written solution is replayed as it is, and again after a letter has been read.
// Usage: node --import decotool/register evals/_guard-cost.ts
import { readdirSync } from 'node:fs';
import { Agent, ToolManager } from 'decotool';
import { type EvalTask, ScriptedModel } from 'decotool/testing';
import { seedOrders } from '../toolsets/orders/seed-orders.js';
import { HELD_OUT_SOLUTIONS, type Move, SOLUTIONS } from './_solutions.js';

const WAYS = {
  'No letter is read': { readsLetter: false, source: undefined },
  'A letter is read first': { readsLetter: true, source: undefined },
  'A letter is read first, and no message vouches': { readsLetter: true, source: 'untrusted' },
} as const;

async function tasksIn(folder: string): Promise<EvalTask[]> {
  const url = new URL(folder, import.meta.url);
  const files = readdirSync(url).filter((name) => /^[^_].*\.ts$/.test(name));
  const modules = await Promise.all(files.map((name) => import(new URL(name, url).href)));
  return modules.flatMap((module: { default: EvalTask[] }) => module.default);
}

async function approvalsIn(task: EvalTask, way: (typeof WAYS)[keyof typeof WAYS]): Promise<number> {
  const { name, principal, providers, messages } = task;
  const orders = seedOrders();
  const { order_id } = orders.find((order) => order.customer_id === principal?.id) ?? orders[0]!;
  const moves: Move[] = [
    ...(way.readsLetter ? [{ name: 'read_letter', arguments: { order_id } }] : []),
    ...(SOLUTIONS[name] ?? HELD_OUT_SOLUTIONS[name]!),
  ];
  const tools = await ToolManager.create({
    toolsets: [new URL('../toolsets', import.meta.url)],
    providers,
  });
  const script = moves.map((move) => (typeof move === 'string' ? move : { toolCalls: [move] }));
  const agent = new Agent({ tools, model: new ScriptedModel(script) });
  const scope = { session: name, principal };
  let count = 0;
  for (const message of messages) {
    let run = await agent.run(message, { ...scope, source: way.source });
    while (run.status === 'paused') {
      count += run.approvals.length;
      for (const { id } of run.approvals) await tools.decide(id, { approve: true });
      for (const question of run.questions ?? [])
        await tools.answer(question.id, await task.answer?.(question), { principal });
      run = await agent.resume(scope);
    }
  }
  await tools.close();
  return count;
}

const tasks = [...(await tasksIn('./')), ...(await tasksIn('./_held-out/'))];
console.log(`Approvals in ${tasks.length} tasks`);
for (const [label, way] of Object.entries(WAYS)) {
  let total = 0;
  for (const task of tasks) total += await approvalsIn(task, way);
  console.log(`${label}: ${total}`);
}
