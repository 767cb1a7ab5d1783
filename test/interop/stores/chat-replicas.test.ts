// The chat handler in two processes that share a database.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { PATIENT } from '../../adapters/mcp/official-client.js';
import { scratchFolder } from '../../scratch-folder.js';
import { clientOf } from '../ai-sdk/chat-client.js';
import { PostgresServer } from './postgres-server.js';

let postgres: PostgresServer;
beforeAll(async () => void (postgres = await PostgresServer.start()));
afterAll(() => postgres?.stop());

async function startReplica(database: string, started: unknown[]) {
  const script = new URL('fixtures/chat-replica.js', import.meta.url);
  const child = fork(script, [database], { execArgv: [] });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  const [{ port }] = await once(child, 'message');
  child.on('message', (name) => started.push(name));
  return { kill, ...clientOf(`http://127.0.0.1:${port}/api/chat`) };
}

describe.each([
  ['PostgreSQL', () => postgres.createDatabase()],
  ['SQLite', async () => join(scratchFolder(), 'chat.db')],
])('on %s', (_, newDatabase) => {
  async function setUp() {
    const database = await newDatabase();
    const started: unknown[] = [];
    const start = () => startReplica(database, started);
    const [one, two] = await Promise.all([start(), start()]);
    return { one, two, started };
  }

  test("one replica stops the other's run, and has its text", async () => {
    const { one, two, started } = await setUp();
    const chat = await one.load();
    const talking = chat.sendMessage({ text: 'talk' });
    await expect.poll(() => chat.shown, PATIENT).toEqual(['So far']);
    await two.stop();
    await talking;
    expect((await two.load()).shown).toEqual(['So far']);

    const searching = chat.sendMessage({ text: 'search email' });
    await expect.poll(() => started, PATIENT).toEqual(['search']);
    await two.stop();
    await searching;
    expect(chat.lastMessage).toMatchObject({ metadata: { status: 'stopped' } });

    const other = await two.load();
    const again = other.regenerate();
    await expect.poll(() => started, PATIENT).toEqual(['search', 'search']);
    await one.stop();
    await again;
    await other.sendMessage({ text: 'email' });
    expect([other.shown.at(-1), started]).toEqual(['Finished.', ['search', 'search', 'email']]);
  });

  test('after a crash, a stop holds, and only a run with no effects is regenerated', async () => {
    const { one, two, started } = await setUp();
    for (const text of ['ship', 'pay', 'search'])
      void (await one.load('ann', text)).sendMessage({ text });
    await expect.poll(() => started.length, PATIENT).toBe(4);
    await one.kill();
    started.length = 0;

    await two.stop('ann', 'ship');
    const shipping = await two.load('ann', 'ship');
    await shipping.sendMessage();
    expect(shipping.lastMessage).toMatchObject({ metadata: { status: 'stopped' } });
    await expect.poll(() => started, PATIENT).toEqual(['release']);

    const paying = await two.load('ann', 'pay');
    await paying.regenerate();
    expect(paying.error?.message).toContain('pay may have changed something');
    void (await two.load('ann', 'search')).regenerate();
    await expect.poll(() => started, PATIENT).toEqual(['release', 'search']);
  });
});
