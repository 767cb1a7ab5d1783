import { AsyncLocalStorage } from 'node:async_hooks';
import {
  Agent,
  createWorker,
  MemoryStore,
  ToolError,
  toolOutput,
  type ToolManager,
} from 'decotool';
import { describe, expect, it, vi } from 'vitest';
import { managerOf, tool } from '../manager/kit.js';
import { calling, dropped, job, once, replying } from './kit.js';

const errorOf = (result: any) => result.error;
const CART = { cart: 'A' };

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

const slow = (run: (args: any, context: any) => unknown, options = {}) =>
  tool('export', run, { background: true, ...options });
const reaches = (tools: ToolManager, id: string, status: string) =>
  vi.waitFor(async () => expect((await tools.findJob(id))!.status).toBe(status), { interval: 2 });
const start = async (tools: ToolManager, args: object = CART, options = {}) =>
  errorOf(await tools.call('export', args, options));

describe('a background tool', () => {
  it('answers at once, and gives its result to one repeated call', async () => {
    const { open, opened } = gate();
    const run = vi.fn((_args, { locals }) => opened.then(() => toolOutput(locals.file)));
    const tools = await managerOf([slow(run)]);
    const { code, jobId } = await start(tools, CART, { locals: { file: 'a.csv' } });
    expect(code).toBe('IN_PROGRESS');
    expect(await start(tools)).toMatchObject({ code, jobId });
    open();
    await reaches(tools, jobId, 'finished');
    expect((await tools.call('export', CART)).content).toBe('a.csv');
    expect(run).toHaveBeenCalledOnce();
    expect((await start(tools)).jobId).not.toBe(jobId);
  });

  it("has its caller's locals, even if a worker looks before the work has begun", async () => {
    const [store, { open, opened }] = [new MemoryStore(), gate()];
    const tools = [slow((_args, { locals }) => locals.file ?? 'No file.')];
    let calls = 0;
    const slowToBegin = async (_call: unknown, next: () => any) => {
      if (calls++ > 0) await opened;
      return next();
    };
    const app = await managerOf(tools, { store, middleware: [slowToBegin] });
    const { jobId } = await start(app, CART, { locals: { file: 'a.csv' } });
    await createWorker({ tools: await managerOf(tools, { store }) }).runDue();
    open();
    await reaches(app, jobId, 'finished');
    expect((await app.call('export', CART)).content).toBe('a.csv');
  });

  it("outlives its caller's signal and async context", async () => {
    const request = new AsyncLocalStorage<string>();
    const { open, opened } = gate();
    const tools = await managerOf([slow(() => opened.then(() => request.getStore() ?? 'none'))]);
    const leaving = new AbortController();
    const { jobId } = await request.run('a', () => start(tools, CART, { signal: leaving.signal }));
    leaving.abort();
    open();
    expect((await tools.resumeJob(jobId)).content).toBe('none');
  });

  it('starts only after its approval, and holds its once key meanwhile', async () => {
    const { open, opened } = gate();
    const tools = await managerOf([
      slow(() => opened.then(() => 'Done.'), { approval: true, once }),
    ]);
    const { approvalId } = await start(tools);
    const { code, jobId } = errorOf(await tools.decide(approvalId, { approve: true }));
    expect(code).toBe('IN_PROGRESS');
    const other = await start(tools, CART, { session: 'other' });
    expect([other.code, other.jobId]).toEqual(['IN_PROGRESS', undefined]);
    open();
    await reaches(tools, jobId, 'finished');
    expect((await tools.call('export', CART, { session: 'other' })).content).toBe('Done.');
  });

  it('does not keep a caller waiting for its lock, and works under it', async () => {
    const { open, opened } = gate();
    const run = vi.fn(() => opened);
    const tools = await managerOf([slow(run, { lock: () => 'disk' })]);
    await start(tools);
    await vi.waitFor(() => expect(run).toHaveBeenCalled());
    const { jobId } = await start(tools, { cart: 'B' });
    expect(run).toHaveBeenCalledOnce();
    open();
    expect((await tools.resumeJob(jobId)).success).toBe(true);
  });

  it('is retried as its effect allows, and frees its key when it fails', async () => {
    const run = vi.fn(() => new ToolError('RATE_LIMITED', 'Busy.'));
    const retry = { retries: 1, baseDelayMs: 0 };
    const tools = await managerOf([slow(run, { effect: 'idempotent', retry, once })]);
    const { jobId } = await start(tools);
    expect(errorOf(await tools.resumeJob(jobId)).code).toBe('MAX_RETRIES_EXCEEDED');
    expect(run).toHaveBeenCalledTimes(2);
    expect((await start(tools, CART, { session: 'other' })).jobId).toBeDefined();
  });

  it('is unknown if its write never finishes, until a person settles it', async () => {
    let key = '';
    const run = (_args: unknown, context: any) => ((key = context.idempotencyKey), dropped());
    const tools = await managerOf([slow(run)], { onError: () => {} });
    const { jobId } = await start(tools);
    await reaches(tools, jobId, 'unknown');
    expect((await start(tools)).code).toBe('OUTCOME_UNKNOWN');
    const [unknown] = await tools.unknownOutcomes();
    expect(unknown).toMatchObject({ jobId, idempotencyKey: key });
    await tools.resolveOutcome(unknown!.id, { happened: true, result: 'a.csv' });
    expect((await tools.resumeJob(jobId)).content).toBe('a.csv');
  });

  it.each([
    [{ happened: true, result: 'Found.' }, 'Found.'],
    [{ happened: false }, 'Again.'],
  ])('is reconciled with the key that it ran with: %o', async (verdict, content) => {
    for (const byPass of [true, false]) {
      const run = vi.fn((_args, _context) => 'Again.').mockImplementationOnce(dropped);
      const reconcile = vi.fn((_args, _context) => verdict);
      const options = { onError: () => {}, limits: { settleMs: 0 } };
      const tools = await managerOf([slow(run, { once, reconcile })], options);
      const { jobId } = await start(tools);
      await reaches(tools, jobId, 'unknown');
      if (!byPass)
        expect((await tools.reconcile())[verdict.happened ? 'happened' : 'freed']).toBe(1);
      expect((await tools.resumeJob(jobId)).content).toBe(content);
      expect(reconcile).toHaveBeenCalledOnce();
      expect(reconcile.mock.calls[0]![1].idempotencyKey).toBe(run.mock.calls[0]![1].idempotencyKey);
    }
  });

  it('tells a repeated call of its question, and goes on after the answer', async () => {
    const schema = { type: 'object' };
    const run = (_args: unknown, { ask }: any) => ask('format', { question: 'Which?', schema });
    const tools = await managerOf([job('export', run, { background: true })]);
    const { jobId } = await start(tools);
    await reaches(tools, jobId, 'waiting');
    const { code, questionIds } = await start(tools);
    expect(code).toBe('INPUT_REQUIRED');
    await tools.answer(questionIds[0], { format: 'csv' });
    expect((await start(tools)).code).toBe('IN_PROGRESS');
    await reaches(tools, jobId, 'finished');
    expect(await tools.call('export', CART)).toMatchObject({ data: { format: 'csv' } });
  });

  it("stops at its child's next step when the manager closes, and another goes on", async () => {
    const store = new MemoryStore();
    const { open, opened } = gate();
    const [first, second] = [vi.fn(() => opened), vi.fn(() => 'Done.')];
    const all = [
      calling('export', 'work', { background: true }),
      job('work', async (_args, { step }) => (await step('1', first), step('2', second))),
    ];
    const tools = await managerOf(all, { store });
    const { jobId } = await start(tools);
    await vi.waitFor(() => expect(first).toHaveBeenCalled());
    const closing = tools.close();
    open();
    await closing;
    expect(second).not.toHaveBeenCalled();
    const other = await managerOf(all, { store });
    expect((await other.findJob(jobId))!.wakeAt).toBeLessThanOrEqual(Date.now());
    expect((await other.resumeJob(jobId)).content).toBe('Done.');
    expect(first).toHaveBeenCalledOnce();
  });

  it('is finished by close() if it is one step', async () => {
    const store = new MemoryStore();
    const tools = await managerOf([slow(() => 'Done.')], { store });
    const { jobId } = await start(tools);
    await tools.close();
    const other = await managerOf([], { store });
    expect((await other.findJob(jobId))!.result!.content).toBe('Done.');
  });

  it('is waited for by a job that calls it', async () => {
    const tools = await managerOf([calling('outer', 'export'), slow(() => 'Done.', { once })]);
    expect((await tools.call('outer', CART)).content).toBe('Done.');
  });

  it("lets an agent's run go on", async () => {
    const { open, opened } = gate();
    const tools = await managerOf([slow(() => opened)]);
    const model = replying([['export'], ['export', CART]]);
    expect((await new Agent({ tools, model }).run('Export.')).status).toBe('completed');
    expect(model.read.join()).toContain('IN_PROGRESS');
    open();
  });

  it.each([
    [{ state: { count: 0 } }, "can't have state"],
    [{ ends: 'completed' }, "can't have `ends`"],
    [{ background: 'yes' }, '`background` must be true or false'],
  ])('is refused at start-up with %o', async (options, message) => {
    await expect(managerOf([slow(() => 1, options)])).rejects.toThrow(message);
  });
});
