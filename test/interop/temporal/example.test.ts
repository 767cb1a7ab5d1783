import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { Project } from '../stores/project.js';
import { useShops } from '../stores/shop.js';
import { useTemporal } from './temporal-server.js';

const PATIENTLY = { timeout: 90_000, interval: 500 };
const EXAMPLE = fileURLToPath(new URL('../../../examples/temporal', import.meta.url));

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
