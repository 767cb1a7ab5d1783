import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import {
  agentWorkflow,
  answerUpdate,
  questionsQuery,
  repliesQuery,
} from 'decotool/temporal/workflow';
import { expect, onTestFinished, test } from 'vitest';
import { Project } from '../stores/project.js';
import { useShops } from '../stores/shop.js';
import { useTemporal } from './temporal-server.js';

const PATIENTLY = { timeout: 90_000, interval: 500 };
const EXAMPLE = fileURLToPath(new URL('../../../examples/temporal', import.meta.url));

/** A Temporal worker for the shop's own tools and configuration. */
const SHOP_WORKER = `
import { createRequire } from 'node:module';
import { NativeConnection, Worker } from '@temporalio/worker';
import { Agent, ToolManager } from 'decotool';
import { createActivities } from 'decotool/temporal';
import config from './config/decotool.config.js';
import { providers } from './config/providers.js';
import { standInModel } from './examples/chat/stand-in-model.js';

const tools = await ToolManager.create({
  ...config,
  providers: [...providers, { token: 'PackingMs', useValue: 15_000 }],
});
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
  taskQueue: 'shop',
  workflowsPath: createRequire(import.meta.url).resolve('decotool/temporal/workflow'),
  activities: createActivities(new Agent({ ...config.agent, tools, model: standInModel })),
});
await worker.run();
`;

const { newShop } = useShops();
const temporal = useTemporal();

test.for(['SQLite', 'Postgres'] as const)('the example refunds once on %s', async (engine) => {
  const { database } = await newShop(engine);
  const project = new Project({
    TEMPORAL_ADDRESS: temporal.address,
    DATABASE_URL: engine === 'Postgres' ? database : undefined,
  });
  const isSource = (path: string): boolean =>
    !/node_modules|\.decotool/.test(path.slice(EXAMPLE.length));
  cpSync(EXAMPLE, project.folder, { recursive: true, filter: isSource });
  expect(project.checkTypes()).toBe('');
  project.serve('worker.ts');

  const answer = project.run('ask.ts', 'Refund ORD-1, please');
  await expect.poll(() => project.run('approve.ts'), PATIENTLY).toContain('Approved refund');
  expect(await answer).toContain('Refunded ORD-1');
  expect(await project.run('ask.ts', 'Refund ORD-1 again')).toContain('Refunded ORD-1');
  expect(readFileSync(join(project.folder, '.decotool/ledger.txt'), 'utf8')).toBe('ORD-1\n');
});

test("the shop's order asks for a slot, and is confirmed later, with the worker killed in between", async () => {
  const project = new Project({ TEMPORAL_ADDRESS: temporal.address });
  for (const path of ['toolsets', 'config', 'examples/chat/stand-in-model.ts'])
    cpSync(join(EXAMPLE, '../..', path), join(project.folder, path), { recursive: true });
  writeFileSync(join(project.folder, 'worker.ts'), SHOP_WORKER);
  const worker = project.serve('worker.ts');
  const principal = { id: 'CUST-001' };
  const start = (input: string) =>
    temporal.client.workflow.start(agentWorkflow, {
      taskQueue: 'shop',
      workflowId: 'customer-chat',
      args: [{ input, principal }],
    });

  const order = await start('Buy a Desk lamp');
  await expect
    .poll(() => order.query(questionsQuery), PATIENTLY)
    .toMatchObject([{ tool: 'place_order', question: 'When shall we deliver?' }]);
  const [question] = await order.query(questionsQuery);
  const choose = (slot: string) =>
    order.executeUpdate(answerUpdate, { args: [{ id: question!.id, value: { slot }, principal }] });
  expect(await choose('midnight')).toMatchObject({ code: 'VALIDATION_ERROR' });
  expect(await choose('morning')).toEqual({ success: true });
  await expect.poll(() => order.query(repliesQuery), PATIENTLY).toHaveLength(1);

  worker.kill('SIGKILL');
  project.serve('worker.ts');
  expect(await order.result()).toMatchObject({
    text: '[scripted] place_order worked.',
    earlier: [{ text: '[scripted] place_order is under way.' }],
  });
  const lookUp = async (id: string) => (await (await start(`Show ${id}`)).result()).calls;
  expect(await lookUp('ORD-12381')).toMatchObject([{ success: true }]);
  expect(await lookUp('ORD-12382')).toMatchObject([{ success: false }]);
});

test("the manual's worker and clients run a refund that needs approval", async () => {
  const { database } = await newShop('Postgres');
  const project = new Project({
    TEMPORAL_ADDRESS: temporal.address,
    DATABASE_URL: database,
    OPENAI_API_KEY: 'none',
    OPENAI_MODEL: 'scripted',
    OPENAI_BASE_URL: await scriptedEndpoint(),
  });
  project.addExamples('docs/integrations/temporal.md');
  expect(project.checkTypes()).toBe('');
  project.serve('worker.ts');

  const answer = project.run('ask.ts');
  await expect.poll(() => project.run('approve.ts'), PATIENTLY).toContain('refund');
  expect(await answer).toContain('The tool said: Refunded ORD-1');
});

/** A Chat Completions endpoint that asks for a refund, then repeats the result. */
async function scriptedEndpoint(): Promise<string> {
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const last = (body as { messages: { role: string; content: string }[] }).messages.at(-1)!;
      const call = {
        id: 'call_1',
        type: 'function',
        function: { name: 'refund', arguments: '{"order":"ORD-1"}' },
      };
      const choice =
        last.role === 'tool'
          ? {
              finish_reason: 'stop',
              message: { role: 'assistant', content: `The tool said: ${last.content}` },
            }
          : {
              finish_reason: 'tool_calls',
              message: { role: 'assistant', content: null, tool_calls: [call] },
            };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ choices: [{ index: 0, ...choice }] }));
    });
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
}
