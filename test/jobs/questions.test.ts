import { Agent, MemoryStore, ToolError, type ToolManager } from 'decotool';
import { IsString, MinLength } from 'class-validator';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { managerOf } from '../manager/kit.js';
import { calling, decideAll, job, pay, replying, TASK } from './kit.js';

const ann = { principal: { id: 'ann' }, session: 's' };
const SLOT = {
  type: 'object',
  properties: { day: { type: 'string' } },
  required: ['day'],
  additionalProperties: false,
};
const when = (schema: object = SLOT) => ({ question: 'When?', schema });
const order = (schema?: object, options = {}) =>
  job('order', (_args, { ask }) => ask('slot', when(schema)), options);
const errorOf = (result: any) => result.error;
const asked = async (tools: ToolManager, name = 'order') =>
  errorOf(await tools.call(name, {}, ann));
const later = (ms: number) => vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms });

afterEach(() => void vi.useRealTimers());

describe('ask', () => {
  it('stores the question, and goes on with its answer in another manager', async () => {
    const store = new MemoryStore();
    const held = vi.fn();
    const tool = job('order', async (_args, { step, ask }) => {
      await step('hold', held);
      return (await ask('slot', { ...when(), data: { days: ['Mon'] } })).day;
    });
    const [one, two] = [await managerOf([tool], { store }), await managerOf([tool], { store })];
    const { code, jobId, questionIds, wakeAt } = await asked(one);
    expect(code).toBe('INPUT_REQUIRED');
    expect(await two.pendingQuestions(ann)).toEqual([
      {
        id: questionIds[0],
        jobId,
        tool: 'order',
        question: 'When?',
        schema: SLOT,
        data: { days: ['Mon'] },
        ...ann,
        expiresAt: new Date(wakeAt),
      },
    ]);
    expect(await two.pendingApprovals()).toEqual([]);
    expect((await asked(two)).questionIds).toEqual(questionIds);
    expect(await two.answer(questionIds[0], { day: 'Mon' }, ann)).toMatchObject({ success: true });
    expect(await two.findJob(jobId)).toMatchObject({ status: 'waiting' });
    expect(await two.pendingQuestions()).toEqual([]);
    expect((await two.call('order', {}, ann)).content).toBe('Mon');
    expect(held).toHaveBeenCalledOnce();
  });

  it('refuses a wrong, foreign, unknown or repeated answer, and changes nothing', async () => {
    const tools = await managerOf([order()]);
    const { jobId, questionIds } = await asked(tools);
    const code = async (value: unknown, options: object = ann, id = questionIds[0]) =>
      errorOf(await tools.answer(id, value, options))?.code;
    expect(await code({ day: {} })).toBe('VALIDATION_ERROR');
    expect(await code(undefined)).toBe('VALIDATION_ERROR');
    expect(await code({ day: 'x'.repeat(2 ** 21) })).toBe('LIMIT_EXCEEDED');
    expect(await code({ day: 'Tue' }, {})).toBe('FORBIDDEN');
    expect(await code({ day: 'Tue' }, { principal: { id: 'bob' } })).toBe('FORBIDDEN');
    expect(await code({ day: 'Tue' }, { principal: { id: 'ann', tenant: 't' } })).toBe('FORBIDDEN');
    expect(await code({ day: 'Tue' }, ann, 'no such id')).toBe('NOT_FOUND');
    expect(await Promise.all([code({ day: 'Mon' }), code({ day: 'Tue' })])).toEqual([
      undefined,
      'ALREADY_DONE',
    ]);
    expect(await tools.resumeJob(jobId)).toMatchObject({ data: { day: 'Mon' } });
    expect(await code({ day: 'Tue' })).toBe('ALREADY_DONE');
  });

  it("holds an answer to a Standard Schema's own rules on a replica that never ran the method", async () => {
    const store = new MemoryStore();
    const [held, around] = [vi.fn(() => ['Mon']), vi.fn((_attempt, next) => next())];
    const run = async (_args: unknown, { step, ask }: any) => {
      const free = await step('free days', held);
      const day = z.string().refine(async (given) => free.includes(given), 'That day is full.');
      return ask('slot', when(z.object({ day: day.transform((given) => new Set([given])) })));
    };
    const make = () => managerOf([job('order', run, { around })], { store });
    const { jobId, questionIds } = await asked(await make());
    const other = await make();
    const refused = await other.answer(questionIds[0], { day: 'Tue' }, ann);
    expect(errorOf(refused)).toMatchObject({
      code: 'VALIDATION_ERROR',
      message: expect.stringMatching(/^Invalid answer:.*That day is full\./s),
    });
    await other.answer(questionIds[0], { day: 'Mon' }, ann);
    expect(around).toHaveBeenCalledOnce();
    expect(await other.resumeJob(jobId)).toMatchObject({ data: { day: new Set(['Mon']) } });
    expect(held).toHaveBeenCalledOnce();
  });

  it("gives every pass an instance of the answer's class", async () => {
    class Slot {
      day!: string;
      ticket = String(Math.random());
      shout() {
        return this.day.toUpperCase();
      }
    }
    for (const rule of [IsString(), MinLength(3)]) rule(Slot.prototype, 'day');
    IsString()(Slot.prototype, 'ticket');
    const tickets = new Set();
    const tools = await managerOf([
      job('order', async (_args, { ask, sleep }) => {
        const slot = await ask('slot', when(Slot));
        tickets.add(slot.ticket);
        await sleep('wait', 1000);
        return slot.shout();
      }),
    ]);
    const { jobId, questionIds } = await asked(tools);
    expect((await tools.answer(questionIds[0], { day: 'M' }, ann)).success).toBe(false);
    await tools.answer(questionIds[0], { day: 'Mon' }, ann);
    expect(errorOf(await tools.resumeJob(jobId)).code).toBe('IN_PROGRESS');
    later(1000);
    expect((await tools.resumeJob(jobId)).content).toBe('MON');
    expect(tickets.size).toBe(1);
  });

  it('opens the question again if rules that `answer` could not reach refuse the answer', async () => {
    const store = new MemoryStore();
    const schema = z.object({ day: z.string().refine((day) => day === 'Mon', 'Mondays only.') });
    const tools = await managerOf([order(schema)], { store });
    const toolless = await managerOf([], { store });
    const { jobId, questionIds } = await asked(tools);
    expect((await toolless.answer(questionIds[0], {}, ann)).success).toBe(false);
    await toolless.answer(questionIds[0], { day: 'Tue' }, ann);
    expect(errorOf(await tools.resumeJob(jobId))).toMatchObject({ questionIds });
    expect((await tools.pendingQuestions(ann))[0]!.refusal).toContain('Mondays only.');
    await toolless.answer(questionIds[0], { day: 'Mon' }, ann);
    expect(await tools.resumeJob(jobId)).toMatchObject({ data: { day: 'Mon' } });
  });

  it('expires as an approval does, and the job is undone', async () => {
    const undo = vi.fn();
    const tool = job('order', async (_args, { step, ask }) => {
      await step('hold', () => 1, { undo });
      return ask('slot', when());
    });
    const tools = await managerOf([tool], { limits: { approvalMs: 5000 } });
    const { jobId, questionIds } = await asked(tools);
    later(5000);
    expect(await tools.pendingQuestions()).toEqual([]);
    const expired = { code: 'CANCELLED', message: expect.stringContaining('expired') };
    expect(errorOf(await tools.answer(questionIds[0], { day: 'Mon' }, ann))).toMatchObject(expired);
    expect(errorOf(await tools.resumeJob(jobId))).toMatchObject(expired);
    expect(undo).toHaveBeenCalledOnce();
  });

  it("asks for all the waits of a Promise.all together, a child job's too", async () => {
    const both = job('both', (_args, { ask, call, sleep }) =>
      Promise.all([
        ask('own', when()),
        call('child', 'order'),
        call('pay', 'pay'),
        sleep('z', 9e5),
      ]),
    );
    const tools = await managerOf([both, order(), pay]);
    const { code, jobId, questionIds, wakeAt } = await asked(tools, 'both');
    expect([code, questionIds.length]).toEqual(['APPROVAL_REQUIRED', 2]);
    expect(wakeAt).toBeLessThanOrEqual(Date.now() + 9e5);
    expect((await tools.pendingQuestions(ann)).map((one) => one.jobId)).toEqual([jobId, jobId]);
    await decideAll(tools);
    expect(errorOf(await tools.resumeJob(jobId)).code).toBe('INPUT_REQUIRED');
    for (const id of questionIds) await tools.answer(id, { day: 'Mon' }, ann);
    expect(errorOf(await tools.resumeJob(jobId))).toMatchObject({ code: 'IN_PROGRESS', wakeAt });
    later(9e5);
    expect((await tools.resumeJob(jobId)).success).toBe(true);
  });

  it.each([
    [500, { day: 'Mon' }],
    [1500, 'too late'],
  ])('lets whichever came first win a race, answered after %i ms', async (ms, winner) => {
    const tools = await managerOf([
      job('order', (_args, { ask, sleep }) =>
        Promise.race([sleep('limit', 1000).then(() => 'too late'), ask('slot', when())]),
      ),
    ]);
    const { jobId, questionIds } = await asked(tools);
    later(ms);
    await tools.answer(questionIds[0], { day: 'Mon' }, ann);
    vi.setSystemTime(Date.now() + 5000);
    expect(await tools.resumeJob(jobId)).toMatchObject({ data: winner });
  });

  it.each(['answered', 'too late'])(
    'goes on after a race, %s, though the method then awaits something of its own',
    async (winner) => {
      const tools = await managerOf([
        job('order', async (_args, { ask, sleep, step }) => {
          const slot = await Promise.race([sleep('limit', 60_000), ask('slot', when())]);
          await new Promise((resolve) => setTimeout(resolve, 20));
          return step('tell', () => (slot ? 'answered' : 'too late'));
        }),
      ]);
      const { jobId, questionIds } = await asked(tools);
      if (winner === 'answered') await tools.answer(questionIds[0], { day: 'Mon' }, ann);
      else later(60_000);
      expect(await tools.resumeJob(jobId)).toMatchObject({ data: winner });
    },
  );

  it('withdraws the question of a job that is cancelled, or whose session is deleted', async () => {
    const store = new MemoryStore();
    const tools = await managerOf([calling('outer', 'order'), order()], { store });
    const { jobId, questionIds } = await asked(tools, 'outer');
    expect(errorOf(await tools.cancelJob(jobId)).code).toBe('CANCELLED');
    expect(errorOf(await tools.answer(questionIds[0], { day: 'Mon' }, ann)).code).toBe('CANCELLED');
    await asked(tools);
    await tools.deleteSession(ann);
    for (const kind of ['approval', 'receipt', 'claim'] as const)
      expect(await store.list({ kind })).toEqual([]);
  });

  it('can be asked by an undo, whose code an answer does not run', async () => {
    const undoing = vi.fn();
    const tool = job('order', async (_args, { step, ask, sleep }) => {
      const undo = async () => {
        undoing();
        await Promise.race([ask('back', when(z.object({ day: z.string() }))), sleep('z', 9e5)]);
      };
      await step('send', () => 1, { undo });
      throw new ToolError('NO_STOCK', 'None is left.');
    });
    const tools = await managerOf([tool]);
    const { code, jobId, questionIds } = await asked(tools);
    expect(code).toBe('INPUT_REQUIRED');
    await tools.deleteSession(ann);
    expect(await tools.pendingQuestions(ann)).toHaveLength(1);
    undoing.mockClear();
    await tools.answer(questionIds[0], { day: 'Mon' }, ann);
    expect(undoing).not.toHaveBeenCalled();
    expect(errorOf(await tools.resumeJob(jobId)).code).toBe('NO_STOCK');
  });

  it("is listed and answered through the outer manager when a sub-agent's job asks", async () => {
    const schema = z.object({ day: z.string().refine((day) => day === 'Mon') });
    const both = job('both', (_args, { ask, call }) =>
      Promise.all([ask('slot', when(schema)), call('pay', 'pay')]),
    );
    const model = replying([['both']]);
    const agent = new Agent({ tools: await managerOf([both, pay]), model });
    const tools = await managerOf([agent.asTool({ name: 'clerk', description: 'Pays.' })]);
    const { jobId } = errorOf(await tools.call('clerk', TASK, ann));
    const questions = await tools.pendingQuestions(ann);
    expect(questions).toMatchObject([{ jobId, tool: 'both' }]);
    expect(await tools.pendingQuestions()).toEqual(questions);
    expect((await tools.answer(questions[0]!.id, { day: 'Tue' }, ann)).success).toBe(false);
    await tools.answer(questions[0]!.id, { day: 'Mon' }, ann);
    await decideAll(tools);
    expect((await tools.resumeJob(jobId)).success).toBe(true);
    expect(model.read.join()).toContain('Mon');
  });

  it("lists one session's questions without reading another's records", async () => {
    const store = new MemoryStore();
    const tools = await managerOf([order()], { store });
    const { jobId } = await asked(tools);
    await tools.call('order', {}, { principal: { id: 'bob' } });
    const [list, read] = [vi.spyOn(store, 'list'), vi.spyOn(store, 'read')];
    expect(await tools.pendingQuestions(ann)).toHaveLength(1);
    const groups = [...list.mock.calls, ...read.mock.calls].map(([{ group }]) => group);
    expect(groups).toEqual([expect.stringContaining('ann'), expect.stringContaining(jobId)]);
  });

  it.each([
    [{ schema: SLOT }, 'needs a `question`'],
    [{ question: 'When?' }, 'needs a `schema`'],
    [when(z.string()), 'Put a single value in a property'],
    [{ ...when(), date: 1 }, 'date'],
  ])('fails the job for a mistake in its options: %#', async (options, message) => {
    const onError = vi.fn();
    const tool = job('order', (_args, { ask }) => ask('slot', options).catch(() => 'caught'));
    const tools = await managerOf([tool], { onError });
    expect((await asked(tools)).code).toBe('INTERNAL_ERROR');
    expect(onError.mock.calls[0]![0].message).toContain(message);
  });
});

describe('sleep', () => {
  const nap = (ms: number) => job('nap', (_args, { sleep }) => sleep('z', ms).then(() => 'Awake.'));

  it('says when it ends, through a parent too, and holds no timer', async () => {
    const tools = await managerOf([calling('outer', 'nap'), nap(60_000)]);
    vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });
    const { code, jobId, wakeAt } = await asked(tools, 'outer');
    expect([code, wakeAt, vi.getTimerCount()]).toEqual(['IN_PROGRESS', Date.now() + 60_000, 0]);
    vi.setSystemTime(wakeAt - 1);
    expect(errorOf(await tools.resumeJob(jobId)).wakeAt).toBe(wakeAt);
    expect(await tools.findJob(jobId)).toMatchObject({ status: 'waiting', wakeAt });
    vi.setSystemTime(wakeAt);
    expect((await tools.resumeJob(jobId)).content).toBe('Awake.');
    expect(await tools.findJob(jobId)).not.toHaveProperty('wakeAt');
  });

  it.each([0, -5])('does not pause for %i ms', async (ms) => {
    expect((await (await managerOf([nap(ms)])).call('nap')).content).toBe('Awake.');
  });

  it('ends during a pass in which another step is running', async () => {
    let finish = () => {};
    const slow = new Promise<void>((resolve) => (finish = resolve));
    const tool = job('nap', (_args, { step, sleep }) =>
      Promise.all([step('slow', () => slow), sleep('z', 20).then(finish)]),
    );
    expect((await (await managerOf([tool])).call('nap')).success).toBe(true);
  });

  it("is due when a child's approval expires", async () => {
    const tools = await managerOf([calling('outer', 'pay'), pay]);
    const { jobId, wakeAt } = await asked(tools, 'outer');
    expect(new Date(wakeAt)).toEqual((await tools.pendingApprovals())[0]!.expiresAt);
    expect(errorOf(await tools.resumeJob(jobId)).wakeAt).toBe(wakeAt);
  });
});

describe("a job's limits", () => {
  it.each([
    ['sleepMs', ({ sleep }: any) => sleep('z', Infinity)],
    ['stateBytes', ({ ask }: any) => ask('q', { ...when(), data: 'x'.repeat(2000) })],
    [
      'jobSteps',
      async ({ sleep }: any) => {
        for (let index = 0; ; index++) await sleep(`z${index}`, 0).catch(() => {});
      },
    ],
  ])('refuses more than %s, and undoes the job', async (limit, exceed) => {
    const undo = vi.fn();
    const tool = job('order', async (_args, context) => {
      await context.step('hold', () => 1, { undo });
      await exceed(context);
    });
    const tools = await managerOf([tool], { limits: { jobSteps: 5, stateBytes: 1000 } });
    expect(await asked(tools)).toMatchObject({
      code: 'LIMIT_EXCEEDED',
      message: expect.stringContaining(`limits.${limit}`),
    });
    expect(undo).toHaveBeenCalledOnce();
  });
});
