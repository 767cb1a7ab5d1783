// Switches and erasure, on PostgreSQL.
import { PostgresStore } from 'decotool/postgres';
import { expect, onTestFinished, test } from 'vitest';
import { openShop } from '../../manager/erasure-shop.js';
import { dumpDatabase } from './postgres-server.js';
import { useShops } from './shop.js';

const { postgres } = useShops();

async function replica(url: string) {
  const store = new PostgresStore(url);
  onTestFinished(() => store.close());
  return openShop(store);
}

test("after erase, pg_dump has another user's text and none of the erased user's", async () => {
  const url = await postgres().createDatabase();
  const { tools, visit } = await replica(url);
  const zelda = { id: "zelda'%_é", tenant: 'acme' };
  await visit({ id: 'ann', tenant: 'acme' }, 'plugh');
  await visit(zelda, 'xyzzy');
  expect(await tools.listSessions(zelda)).toHaveLength(5);
  expect(await dumpDatabase(url)).toContain('xyzzy');
  expect(await (await replica(url)).tools.erase(zelda)).toBe(0);
  const lines = (await dumpDatabase(url)).split('\n');
  expect(lines.filter((line) => /zelda|xyzzy/.test(line))).toEqual([]);
  expect(lines.join()).toContain('plugh');
});

test('a switch reaches another replica, and outlives prune', async () => {
  const url = await postgres().createDatabase();
  const [here, there] = [(await replica(url)).tools, (await replica(url)).tools];
  await here.disable('note');
  await here.prune({ olderThanMs: 0 });
  await expect
    .poll(() => there.call('note', { text: '' }), { timeout: 30_000 })
    .toMatchObject({ error: { code: 'TOOL_DISABLED' } });
});
