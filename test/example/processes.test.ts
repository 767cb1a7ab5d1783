import { once } from 'node:events';
import { existsSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  CHECKOUT,
  finish,
  type Run,
  type ScratchProject,
  startNode,
} from '../cli/scratch-project.js';
import { exampleProject } from './example-project.js';

// Each test starts many processes, which takes a while on a busy machine.
vi.setConfig({ testTimeout: 300_000 });

const CANCEL = ['cancel_order', '{"order_id": "ORD-12347", "reason": "customer_request"}'];

function callAsCustomer(project: ScratchProject, ...args: string[]): Promise<Run> {
  return project.run('call', ...args, '--user', 'CUST-001');
}

async function refundsOf(project: ScratchProject, order_id: string): Promise<unknown[]> {
  const { stdout } = await callAsCustomer(
    project,
    'get_order_details',
    JSON.stringify({ order_id }),
  );
  return JSON.parse(stdout).refunds;
}

function npmStart(project: ScratchProject, input?: string): Promise<Run> {
  if (!existsSync(project.path('dist')))
    symlinkSync(join(CHECKOUT, 'dist'), project.path('dist'), 'junction');
  return finish(startNode(['scripts/start.js'], project.folder), input);
}

test('four processes that race to seed the database and cancel an order refund it once', async () => {
  const project = exampleProject();
  const runs = await Promise.all([1, 2, 3, 4].map(() => callAsCustomer(project, ...CANCEL)));
  const outcomes = runs.map(({ stdout }): string => JSON.parse(stdout).error?.code ?? 'ok');
  expect(outcomes.sort()).toEqual(['INVALID_STATUS', 'INVALID_STATUS', 'INVALID_STATUS', 'ok']);
  expect(await refundsOf(project, 'ORD-12347')).toHaveLength(1);
});

test('one line of the configuration swaps the repository', async () => {
  const project = exampleProject();
  const providers = project.read('config/providers.ts');
  project.write('config/providers.ts', providers.replace('SqliteOrder', 'MemoryOrder'));
  expect((await callAsCustomer(project, ...CANCEL)).status).toBe(0);
  expect(existsSync(project.path('.decotool/orders.db'))).toBe(false);
});

test('with no model, npm start gives the same tour every time', async () => {
  const project = exampleProject();
  const tour = await npmStart(project);
  expect(tour).toMatchObject({ status: 0, stderr: '' });
  expect(tour.stdout).toMatch(/^update_order_status /m);
  expect(tour.stdout).toMatch(/^place_order +write, durable, budget /m);
  expect(tour.stdout).toMatch(/^ok +search_orders .*"total_count":2/m);
  expect(tour.stdout).toMatch(/^failed +cancel_order .*VALIDATION_ERROR.*reason_detail/m);
  expect(tour.stdout).toMatch(/^ok +cancel_order .*"new_status":"cancelled"/m);
  expect(tour.stdout).toMatch(/another\n\/\n[^]*state\.json\n\/invoices\/2026\n/);
  expect(tour.stdout).toMatch(/held.*\n.*charged.*\n.*refunded.*\n.*released.*\n.*NO_COURIER/);
  expect(tour.stdout).toMatch(/Kyoto[^]*When shall we deliver[^]*"ORD-12381".*"evening"/);
  expect(await npmStart(project)).toEqual(tour);
});

test('with a base URL in .env, npm start opens the chat, which acts for CUST-001', async () => {
  const [name, args] = CANCEL;
  const server = createServer(async (request, response) => {
    const { messages, stream } = (await json(request)) as {
      messages: { role: string }[];
      stream?: boolean;
    };
    const tool_calls = [
      { index: 0, id: 'call_1', type: 'function', function: { name, arguments: args } },
    ];
    const reply =
      messages.at(-1)?.role === 'tool' ? { content: 'A scripted reply.' } : { tool_calls };
    const body = JSON.stringify({
      choices: [
        {
          index: 0,
          [stream ? 'delta' : 'message']: { role: 'assistant', ...reply },
          finish_reason: 'stop',
        },
      ],
    });
    response.setHeader('content-type', stream ? 'text/event-stream' : 'application/json');
    response.end(stream ? `data: ${body}\n\ndata: [DONE]\n\n` : body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());

  const project = exampleProject();
  const { port } = server.address() as AddressInfo;
  project.write('.env', `OPENAI_BASE_URL=http://127.0.0.1:${port}/v1\nOPENAI_MODEL=scripted\n`);
  const chat = await npmStart(project, 'Please cancel ORD-12347.\n');
  expect(chat).toMatchObject({ status: 0, stdout: expect.stringContaining('A scripted reply.') });
  expect(await refundsOf(project, 'ORD-12347')).toHaveLength(1);
});
