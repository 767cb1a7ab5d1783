import { readFileSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { MemoryStore, type Store, type ToolManager, type ToolResult } from 'decotool';
import { connectMcp, type RemoteToolOptions } from 'decotool/mcp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ANN, as, deliveries, replicas } from './deliveries.js';
import { listen, manage, PATIENT } from './official-client.js';

const ONCE = { policies: { '*': { once: () => 'k' } } };
const codeOf = (result: ToolResult) => (result.success ? result.data : result.error.code);
const jobOf = (result: ToolResult) => (result.success ? '' : result.error.jobId!);

function past(tools: ToolManager, jobId: string): Promise<ToolResult> {
  return vi.waitFor(async () => {
    const result = await tools.resumeJob(jobId);
    expect(codeOf(result)).not.toBe('IN_PROGRESS');
    return result;
  }, PATIENT);
}

async function answer(tools: ToolManager, day: string, session = 'default'): Promise<ToolResult> {
  const [question] = await tools.pendingQuestions({ session });
  expect(await tools.answer(question!.id, { day })).toMatchObject({ success: true });
  return past(tools, question!.jobId);
}

/** It goes by the method's header, which only 2026-07-28 has. A request that is cut still reaches the server. */
async function proxy(target: string, rule: (method: unknown) => 'pass' | 'refuse' | 'cut') {
  const { url } = await listen(async (request, response) => {
    const { method, headers } = request;
    const verdict = method === 'POST' ? rule(headers['mcp-method']) : 'refuse';
    if (verdict === 'refuse') return void response.writeHead(405).end();
    const body = Buffer.concat(await request.toArray());
    const answered = await fetch(target, { method: 'POST', body, headers: headers as never });
    if (verdict === 'cut') return void answered.text().then(() => response.destroy());
    response.writeHead(answered.status, Object.fromEntries(answered.headers));
    await pipeline(answered.body ?? [], response).catch(() => {});
  });
  return url;
}

describe('on 2026-07-28', () => {
  /** Each `start` is a new process of the client's app. */
  async function remote(options: RemoteToolOptions = {}) {
    const { tools, effects } = deliveries();
    const server = await replicas({ tools });
    const store = new MemoryStore();
    const target = { url: server.url, headers: as(ANN), name: 'depot', durable: true, ...options };
    return {
      effects,
      server,
      store,
      start: () => manage({ store, toolsets: [connectMcp(target)] }),
    };
  }

  test('a remote elicitation is a question, which another process can answer', async () => {
    const { start, effects } = await remote(ONCE);
    const first = await start();
    expect(codeOf(await first.call('deliver'))).toBe('INPUT_REQUIRED');
    expect(await first.pendingQuestions()).toMatchObject([
      { question: 'depot asks: When?', schema: { required: ['day'] }, data: { server: 'depot' } },
    ]);
    await first.close();
    expect(codeOf(await answer(await start(), 'Sunday'))).toBe('INPUT_REQUIRED');
    expect(codeOf(await answer(await start(), 'Friday'))).toBe('It comes on Friday.');
    expect(effects).toEqual(['hold', 'book Friday']);
  });

  test('a remote task is a job that waits, asks, and outlives its process', async () => {
    const { start, effects } = await remote();
    const first = await start();
    const id = jobOf(await first.call('deliver_later'));
    expect(codeOf(await past(first, id))).toBe('INPUT_REQUIRED');
    await first.close();
    expect(codeOf(await answer(await start(), 'Friday'))).toBe('It comes on Friday.');
    expect(effects).toEqual(['hold', 'book Friday']);
  });

  test.each([
    ['CANCELLED', {}],
    ['PARTLY_DONE', ONCE],
  ])('cancelling the job cancels the task, and gives %s', async (code, options) => {
    const { start, effects } = await remote(options);
    const waiting = await (await start()).call('pack', { ms: 3_600_000 });
    expect(waiting).toMatchObject({ error: { code: 'IN_PROGRESS', wakeAt: expect.any(Number) } });
    expect(codeOf(await (await start()).cancelJob(jobOf(waiting)))).toBe(code);
    expect(effects).toEqual(['box', 'unbox']);
  });

  test("a task that the server has forgotten is left to a person, and isn't sent again", async () => {
    const { start, effects, server } = await remote(ONCE);
    const tools = await start();
    const id = jobOf(await tools.call('deliver_later'));
    await past(tools, id);
    await server.manager.deleteSession({ principal: ANN });
    expect(codeOf(await answer(tools, 'Friday'))).toBe('PARTLY_DONE');
    expect((await tools.call('deliver_later')).success).toBe(false);
    expect(await tools.unknownOutcomes()).toHaveLength(1);
    expect(effects).toEqual(['hold', 'release']);
  });

  test("a write whose response is lost is unknown, and isn't sent again", async () => {
    const { server, effects } = await remote();
    const url = await proxy(server.url, (method) => (method === 'tools/call' ? 'cut' : 'pass'));
    const tools = await manage({
      toolsets: [connectMcp({ url, headers: as(ANN), durable: true })],
    });
    const lost = await tools.call('pack', { ms: 0 });
    const again = [await tools.resumeJob(jobOf(lost)), await tools.call('pack', { ms: 0 })];
    expect([lost, ...again].map(codeOf)).toEqual(Array(3).fill('OUTCOME_UNKNOWN'));
    const [unknown] = await tools.unknownOutcomes();
    await tools.resolveOutcome(unknown!.id, { happened: true, result: 'It was packed.' });
    expect(codeOf(await tools.resumeJob(jobOf(lost)))).toBe('It was packed.');
    expect(effects).toEqual(['box', 'seal']);
  });

  test('a poll that fails is only a reason to poll again', async () => {
    const { server, effects } = await remote();
    let polls = 0;
    const url = await proxy(server.url, (method) =>
      method === 'tasks/get' && ++polls === 1 ? 'cut' : 'pass',
    );
    const tools = await manage({
      toolsets: [connectMcp({ url, headers: as(ANN), durable: true })],
    });
    const id = jobOf(await tools.call('deliver_later'));
    expect([codeOf(await past(tools, id)), effects]).toEqual(['INPUT_REQUIRED', ['hold']]);
  });

  test('jobs of format version 1.1 go on, on both sides', async () => {
    const frozen = JSON.parse(
      readFileSync(new URL('fixtures/remote-jobs-v1.1.json', import.meta.url), 'utf8'),
    );
    vi.useFakeTimers({ toFake: ['Date'], now: frozen.at, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const { start, effects, server, store } = await remote();
    await Promise.all([store.write(frozen.client, []), server.store.write(frozen.server, [])]);
    const tools = await start();
    expect(codeOf(await answer(tools, 'Monday', 'asked'))).toBe('It comes on Monday.');
    expect(codeOf(await answer(tools, 'Friday', 'refused in a task'))).toBe('It comes on Friday.');
    expect(effects).toEqual(['book Monday', 'book Friday']);
  });

  test('without `durable`, the server hears of neither prompts nor tasks', async () => {
    const tools = await (await remote({ durable: false })).start();
    expect(codeOf(await tools.call('deliver'))).toBe('REMOTE_ERROR');
    expect(codeOf(await tools.call('pack', { ms: 3_600_000 }))).toBe('REMOTE_ERROR');
    expect(await tools.listJobs()).toEqual([]);
  });

  test('without `durable`, a server that must ask brings one warning, which names the option', async () => {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => warned.mockRestore());
    const form = inputRequired.elicit({
      message: 'When?',
      requestedSchema: { type: 'object', properties: {} },
    });
    const official = createMcpHandler(() => {
      const server = new McpServer({ name: 'depot', version: '1' });
      server.registerTool('deliver', {}, () => inputRequired({ inputRequests: { form } }));
      return server;
    });
    for (const { url } of [await listen(toNodeHandler(official)), (await remote()).server]) {
      warned.mockClear();
      const tools = await manage({ toolsets: [connectMcp({ url, headers: as(ANN) })] });
      await tools.call('deliver');
      expect(codeOf(await tools.call('deliver'))).toBe('REMOTE_ERROR');
      expect(warned.mock.calls).toEqual([[expect.stringMatching(/tool deliver: .*durable: true/)]]);
    }
  });
});

describe('on 2025-11-25', () => {
  const args = [fileURLToPath(new URL('fixtures/asking-server.js', import.meta.url))];
  const start = (options: RemoteToolOptions = {}, store?: Store) =>
    manage({
      ...(store && { store }),
      toolsets: [connectMcp({ command: process.execPath, args, durable: true, ...options })],
    });
  const heard = async (tools: ToolManager) => codeOf(await tools.call('heard'));

  test('a question in the middle of a call is answered in that call', async () => {
    const tools = await start();
    expect(codeOf(await tools.call('book'))).toBe('INPUT_REQUIRED');
    expect(codeOf(await answer(tools, 'Friday'))).toBe('Booked for Friday.');
    expect(await heard(tools)).toBe('book');
  });

  test.each([
    ['PARTLY_DONE', 'write'],
    ['SERVICE_UNAVAILABLE', 'read'],
  ] as const)(
    "after a restart it gives %s for a %s, and isn't sent again",
    async (code, effect) => {
      const store = new MemoryStore();
      const first = await start({ effect }, store);
      await first.call('book');
      await first.close();
      const second = await start({ effect }, store);
      expect(codeOf(await answer(second, 'Friday'))).toBe(code);
      expect(await heard(second)).toBeUndefined();
    },
  );

  test('cancelling the job cancels the call', async () => {
    const tools = await start();
    expect(codeOf(await tools.cancelJob(jobOf(await tools.call('book'))))).toBe('CANCELLED');
    expect(await heard(tools)).toBe('book,cancel');
  });

  test('on stdio, a question that could belong to two calls goes to neither', async () => {
    const tools = await start();
    await tools.call('book', {}, { session: 'a' });
    expect((await tools.call('book', {}, { session: 'b' })).content).toContain("can't tell");
    expect(await tools.pendingQuestions()).toMatchObject([{ session: 'a' }]);
  });

  test('over HTTP, each question finds its own call', async () => {
    const { url: modern } = await replicas({ tools: deliveries().tools });
    const url = await proxy(modern, (method) => (method ? 'refuse' : 'pass'));
    const tools = await manage({
      toolsets: [connectMcp({ url, headers: as(ANN), durable: true })],
    });
    await Promise.all([
      tools.call('deliver', {}, { session: 'a' }),
      tools.call('deliver_again', {}, { session: 'b' }),
    ]);
    expect(codeOf(await answer(tools, 'Monday', 'b'))).toBe('It comes on Monday.');
    expect(codeOf(await answer(tools, 'Friday', 'a'))).toBe('It comes on Friday.');
  });

  test('a tool that runs only as a task can be called, and cancelled', async () => {
    const tools = await start();
    expect(codeOf(await past(tools, jobOf(await tools.call('count', { polls: 3 }))))).toBe(
      'Counted.',
    );
    const endless = jobOf(await tools.call('count', { polls: -1 }));
    expect(codeOf(await tools.cancelJob(endless))).toBe('CANCELLED');
    expect(await heard(tools)).toBe('count,count,cancel');
  });

  test('without `durable`, a server that could ask goes on as it did', async () => {
    const tools = await start({ durable: false, exclude: ['count'] });
    expect(codeOf(await tools.call('book'))).toBe('Booked for any day.');
  });
});
