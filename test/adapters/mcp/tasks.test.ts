import type { InputResponses } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import type { Middleware } from 'decotool';
import { expect, test, vi } from 'vitest';
import { YES } from './by-hand.js';
import { ANN, as, deliveries, FRIDAY, replicas } from './deliveries.js';
import { connect, http, PATIENT } from './official-client.js';

async function taking(url: string, user = ANN, capabilities: object = { elicitation: {} }) {
  const tasks = new TasksClientExtension();
  await connect(http(url, as(user)), '2026-07-28', { capabilities, extensions: [tasks] });
  const start = async (name: string, args = {}) => {
    const outcome = await tasks.callTool({ name, arguments: args });
    if (outcome.kind !== 'task') throw new Error(`${name} gave no task.`);
    return outcome.task.taskId;
  };
  const until = (id: string, status: string) =>
    vi.waitFor(async () => {
      const task = await tasks.get(id);
      expect(task.status).toBe(status);
      return task as typeof task & { inputRequests: object };
    }, PATIENT);
  /** Gives the task's one prompt, after replying to it. */
  const reply = async (id: string, response: object) => {
    const [key, prompt] = Object.entries((await until(id, 'input_required')).inputRequests)[0]!;
    await tasks.update(id, { [key]: response } as InputResponses);
    return { key, prompt };
  };
  return { tasks, start, until, reply };
}

const saying = (text: string) => ({ result: { content: [{ text }] } });

test('a job that sleeps is a task, which polling alone takes to its end', async () => {
  const { tools, effects } = deliveries();
  const { url, manager } = await replicas({ tools });
  const { start, until } = await taking(url);
  const id = await start('pack', { ms: 100 });
  expect(await manager.findJob(id)).toMatchObject({ tool: 'pack' });
  expect(await until(id, 'completed')).toMatchObject(saying('Packed.'));
  expect(await until(id, 'completed')).toMatchObject(saying('Packed.'));
  expect(effects).toEqual(['box', 'seal']);
  expect(await start('pack', { ms: 100 })).not.toBe(id);
});

test("a task's question comes again, under a new key, if its answer is refused", async () => {
  const { tools, effects } = deliveries();
  const { start, until, reply } = await taking((await replicas({ tools })).url);
  const id = await start('deliver_later');
  const first = await reply(id, { action: 'accept', content: { day: 'Sunday' } });
  const second = await reply(id, FRIDAY);
  expect(second.key).not.toBe(first.key);
  expect(second.prompt.params.message).toContain('That day is full');
  expect(await until(id, 'completed')).toMatchObject(saying('It comes on Friday.'));
  expect(effects).toEqual(['hold', 'book Friday']);
});

test.each(['decline', 'cancel'])("the reply %s ends a task's question", async (action) => {
  const { tools, effects } = deliveries();
  const { start, until, reply } = await taking((await replicas({ tools })).url);
  const id = await start('deliver_later');
  await reply(id, { action });
  await until(id, 'cancelled');
  expect(effects).toEqual(['hold', 'release']);
});

test("a task's result goes through middleware", async () => {
  const masking: Middleware = async (_, next) => {
    const result = await next();
    return { ...result, content: result.content.replace('Friday', '***') };
  };
  const { url } = await replicas({ tools: deliveries().tools, middleware: [masking] });
  const { start, until, reply } = await taking(url);
  const id = await start('deliver_later');
  await reply(id, FRIDAY);
  expect(await until(id, 'completed')).toMatchObject(saying('It comes on ***.'));
});

test('cancelling a task undoes its job', async () => {
  const { tools, effects } = deliveries();
  const { tasks, start, until } = await taking((await replicas({ tools })).url);
  const id = await start('pack', { ms: 3_600_000 });
  await tasks.cancel(id);
  await until(id, 'cancelled');
  expect(effects).toEqual(['box', 'unbox']);
});

test('a task is unknown to another user, tenant or session, and outside `only`', async () => {
  const { tools, effects } = deliveries();
  const { url, store } = await replicas({ tools });
  const { start, until } = await taking(url);
  const id = await start('deliver_later');
  const [key] = Object.keys((await until(id, 'input_required')).inputRequests);
  for (const { tasks } of [
    await taking(url, { id: 'bo' }),
    await taking(url, { ...ANN, tenant: 'south' }),
    await taking((await replicas({ tools, store }, { session: 'other' })).url),
    await taking((await replicas({ tools, store }, { only: ['hello'] })).url),
  ]) {
    const unknown = { code: -32602 };
    await expect(tasks.get(id)).rejects.toMatchObject(unknown);
    await expect(tasks.update(id, { [key!]: FRIDAY })).rejects.toMatchObject(unknown);
    await expect(tasks.cancel(id)).rejects.toMatchObject(unknown);
  }
  await until(id, 'input_required');
  expect(effects).toEqual(['hold']);
});

test("a task's approval is its user's to decide only with `askUser`", async () => {
  const { tools, effects } = deliveries();
  const { url, store, manager } = await replicas({ tools });
  const plain = await taking(url);
  const id = await plain.start('pack', { ms: 300, isInsured: true });
  await vi.waitFor(
    async () => expect((await plain.tasks.get(id)).statusMessage).toContain('must approve'),
    PATIENT,
  );
  const [approval] = await manager.pendingApprovals();
  await plain.tasks.update(id, { [approval!.id]: YES } as InputResponses);
  expect(effects).toEqual(['box']);

  const asked = await taking((await replicas({ tools, store }, { askUser: true })).url);
  await asked.reply(id, YES);
  await asked.until(id, 'completed');
  expect(effects).toEqual(['box', 'insure', 'seal']);
});

test("a client that can't prompt is told that its task waits for the user", async () => {
  const { url } = await replicas({ tools: deliveries().tools });
  const { tasks, start } = await taking(url, ANN, {});
  const id = await start('deliver_later');
  const waiting = { status: 'working', statusMessage: expect.stringContaining('a question') };
  await vi.waitFor(async () => expect(await tasks.get(id)).toMatchObject(waiting), PATIENT);
});

test('an answer that only the job can refuse brings its question back, under a new key', async () => {
  const { tools, effects } = deliveries();
  const { start, until, reply } = await taking((await replicas({ tools })).url);
  const id = await start('lend');
  const first = await reply(id, { action: 'accept', content: { day: 'Sunday' } });
  const second = await reply(id, FRIDAY);
  expect(second.key).not.toBe(first.key);
  expect(second.prompt.params.message).toContain('That day is full');
  await until(id, 'completed');
  expect(effects).toEqual(['lend', 'fetch Friday']);
});
