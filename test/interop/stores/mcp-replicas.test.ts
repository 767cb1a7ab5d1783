import { join } from 'node:path';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, test, vi } from 'vitest';
import { prompting, sender, YES } from '../../adapters/mcp/by-hand.js';
import { FRIDAY } from '../../adapters/mcp/deliveries.js';
import { connect, http, PATIENT, type Revision } from '../../adapters/mcp/official-client.js';
import { startServer } from '../mcp/processes.js';
import { ENGINES, paidOrders, useShops } from './shop.js';

const REPLICA = join(import.meta.dirname, 'fixtures/mcp-replica.js');
const CALLS = [
  ['charge', {}],
  ['place', {}],
  ['clerk', { task: 'Charge.' }],
] as const;
const ONCE_EACH = ['charge', 'charge', 'charge', 'hold'];

const { newShop } = useShops();

describe.for(ENGINES)('askUser on %s', (engine) => {
  test('an answer that two processes get at once has one effect', async () => {
    const shop = await newShop(engine);
    const start = async () =>
      prompting(await startServer([REPLICA, JSON.stringify(shop), 'http'], {}));
    const [one, other] = await Promise.all([start(), start()]);
    for (const [name, args] of CALLS) {
      const answers = { [(await one(name, args)).asked[0]!]: YES };
      const heard = await Promise.all(
        [other, one, other, one].map((to) => to(name, args, answers)),
      );
      heard.push(await other(name, args, answers));
      expect(heard.map(({ said }) => said)).toEqual(Array(5).fill('Done.'));
    }
    expect(paidOrders(shop)).toEqual(ONCE_EACH);
  });

  test('a process that is killed after it asked leaves the calls to the next, on either revision', async () => {
    for (const revision of ['2025-11-25', '2026-07-28'] as const) {
      const shop = await newShop(engine);
      const start = async (on: Revision) => {
        const args = [REPLICA, JSON.stringify(shop), 'stdio'];
        const transport = new StdioClientTransport({ command: process.execPath, args });
        const client = await connect(transport, on, { capabilities: { elicitation: {} } });
        client.setRequestHandler('elicitation/create', () => ({
          action: 'accept',
          content: { approve: true },
        }));
        return { send: sender(client), pid: transport.pid! };
      };
      const first = await start('2026-07-28');
      const ids: string[] = [];
      for (const [name, args] of CALLS) ids.push(...(await first.send(name, args)).asked);
      process.kill(first.pid, 'SIGKILL');

      const { send } = await start(revision);
      for (const [index, [name, args]] of CALLS.entries()) {
        // On the older revision the server prompts within the request.
        const answers = revision === '2026-07-28' ? { [ids[index]!]: YES } : undefined;
        expect((await send(name, args, answers)).said).toBe('Done.');
      }
      expect(paidOrders(shop)).toEqual(ONCE_EACH);
    }
  });
});

describe.for(ENGINES)('a question on %s', (engine) => {
  const MONDAY = { action: 'accept', content: { day: 'Monday' } } as const;
  const SUNDAY = { action: 'accept', content: { day: 'Sunday' } } as const;

  async function fleet() {
    const shop = { ...(await newShop(engine)), leaseMs: 2000 };
    const start = (mode: string, DIES = '') =>
      startServer([REPLICA, JSON.stringify(shop), mode], { env: { ...process.env, DIES } });
    const [doomed, survivor] = await Promise.all([start('http', 'yes'), start('http')]);
    const workerBooks = async () => {
      expect(paidOrders(shop)).toEqual(['hold']);
      await start('worker');
      await expect.poll(() => paidOrders(shop), PATIENT).toEqual(['book Friday', 'hold']);
    };
    return { shop, doomed, survivor, workerBooks };
  }

  test('a worker ends the call of a replica that was killed after the answer, and the first answer stands', async () => {
    const { shop, doomed, survivor, workerBooks } = await fleet();
    const [dying, living] = [await prompting(doomed), await prompting(survivor)];
    const [key] = (await living('deliver')).asked as [string];
    expect((await dying('deliver', {}, { [key]: SUNDAY })).asked).toEqual([key]);
    await expect(dying('deliver', {}, { [key]: FRIDAY })).rejects.toThrow('fetch failed');

    await workerBooks();
    expect((await living('deliver', {}, { [key]: MONDAY })).said).toBe('It comes on Friday.');
    expect((await living('deliver')).said).toBe('It comes on Friday.');
    expect(paidOrders(shop)).toEqual(['book Friday', 'hold']);
  });

  test('a task outlives the replica that was killed in its work', async () => {
    const { shop, doomed, survivor, workerBooks } = await fleet();
    const [dying, living] = [new TasksClientExtension(), new TasksClientExtension()];
    const capabilities = { elicitation: {} };
    await connect(http(doomed), '2026-07-28', { capabilities, extensions: [dying] });
    await connect(http(survivor), '2026-07-28', { capabilities, extensions: [living] });
    const started = await dying.callTool({ name: 'deliver_later', arguments: {} });
    const id = started.kind === 'task' ? started.task.taskId : '';
    const key = await vi.waitFor(async () => {
      const task = await living.get(id);
      if (task.status !== 'input_required') throw new Error(`It is ${task.status}.`);
      return Object.keys(task.inputRequests)[0]!;
    }, PATIENT);
    // It may die before it has replied.
    await dying.update(id, { [key]: FRIDAY }).catch(() => {});
    await vi.waitFor(() => expect(dying.get(id)).rejects.toThrow('fetch failed'), PATIENT);

    await workerBooks();
    await living.update(id, { [key]: MONDAY });
    await expect
      .poll(() => living.get(id), PATIENT)
      .toMatchObject({
        status: 'completed',
        result: { content: [{ text: 'It comes on Friday.' }] },
      });
    expect(paidOrders(shop)).toEqual(['book Friday', 'hold']);
  });
});
