import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, test } from 'vitest';
import { prompting, sender, YES } from '../../adapters/mcp/by-hand.js';
import { connect, type Revision } from '../../adapters/mcp/official-client.js';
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
