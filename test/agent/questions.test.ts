import { afterEach, describe, expect, it, vi } from 'vitest';
import { job, pay } from '../jobs/kit.js';
import { HOUR, later, work } from '../worker/kit.js';
import { calls, codesOf, setUp, tool } from './set-up.js';

afterEach(() => void vi.useRealTimers());

const SCOPE = { session: 's', principal: { id: 'ada' } };
const SLOT = { question: 'When?', schema: { type: 'object' }, data: { free: ['Friday'] } };
const FRIDAY = { day: 'Friday' };

function booking(options = {}) {
  const log: string[] = [];
  const run = async (_: unknown, { step, ask }: any) => {
    await step('hold', () => log.push('hold'), { undo: () => log.push('release') });
    return `Booked ${(await ask('slot', SLOT)).day}.`;
  };
  return { log, book: job('book', run, options) };
}

describe('a run whose tool asks a question', () => {
  it('pauses beside an approval, and goes on once both are settled', async () => {
    const { book, log } = booking();
    const { agent, tools } = await setUp([calls('book', 'pay'), 'Done.'], { tools: [book, pay] });
    const run = await agent.run('Go.', SCOPE);
    expect(run).toMatchObject({ status: 'paused', approvals: [{ tool: 'pay' }] });
    expect(run.questions).toEqual(await tools.pendingQuestions(SCOPE));
    const { id } = run.questions![0]!;
    expect((await agent.history(SCOPE))[2]).toMatchObject({ questionIds: [id] });

    await tools.decide(run.approvals[0]!.id, { approve: true });
    const still = await agent.resume(SCOPE);
    expect(still).toMatchObject({ status: 'paused', approvals: [], questions: [{ id }] });
    await tools.answer(id, FRIDAY, SCOPE);
    const { results } = await agent.resume(SCOPE);
    expect(results.map(({ content }) => content)).toEqual(['Booked Friday.', 'Paid.']);
    expect(log).toEqual(['hold']);
  });

  it("asks after the tool's own approval", async () => {
    const { book } = booking({ approval: true });
    const { agent, tools } = await setUp([calls('book'), 'Done.'], { tools: [book] });
    await tools.decide((await agent.run('Go.', SCOPE)).approvals[0]!.id, { approve: true });
    await tools.answer((await agent.resume(SCOPE)).questions![0]!.id, FRIDAY, SCOPE);
    expect(codesOf(await agent.resume(SCOPE))).toEqual(['ok']);
  });

  it('holds back a later write on the same lock', async () => {
    const lock = () => 'cart';
    const { book, log } = booking({ lock });
    const empty = tool('empty', () => log.push('empty'), { lock });
    const { agent, tools } = await setUp([calls('book', 'empty'), 'Done.'], {
      tools: [book, empty],
    });
    const { questions } = await agent.run('Go.', SCOPE);
    expect(log).toEqual(['hold']);
    await tools.answer(questions![0]!.id, FRIDAY, SCOPE);
    expect(codesOf(await agent.resume(SCOPE))).toEqual(['ok', 'ok']);
  });

  it('goes on when a deadline beats the question', async () => {
    const confirm = job('confirm', (_, { ask, sleep }) =>
      Promise.race([ask('slot', SLOT), sleep('deadline', HOUR).then(() => 'Too late.')]),
    );
    const { agent } = await setUp([calls('confirm'), 'Done.'], { tools: [confirm] });
    later(0);
    expect((await agent.run('Go.', SCOPE)).wakeAt).toBe(Date.now() + HOUR);
    later(HOUR);
    expect((await agent.resume(SCOPE)).results[0]!.content).toBe('Too late.');
  });

  it("isn't paused by a plain tool that borrows the code", async () => {
    const { ToolError } = await import('decotool');
    const odd = tool('odd', () => Promise.reject(new ToolError('INPUT_REQUIRED', 'Say more.')));
    const { agent } = await setUp([calls('odd'), 'Done.'], { tools: [odd] });
    expect((await agent.run('Go.', SCOPE)).status).toBe('completed');
  });
});

describe.each(['its own tool', 'a sub-agent'])('a question from %s', (from) => {
  async function paused() {
    const { book, log } = booking();
    const inner = await setUp([calls('book'), 'Done.'], { tools: [book] });
    const clerk = inner.agent.asTool({ name: 'clerk', description: 'Books.' });
    const { agent, tools } =
      from === 'a sub-agent'
        ? await setUp([calls(['clerk', { task: 'Book.' }]), 'Done.'], { tools: [clerk] })
        : inner;
    const run = await agent.run('Go.', SCOPE);
    expect(run).toMatchObject({ status: 'paused', questions: [{ tool: 'book', data: SLOT.data }] });
    return { agent, tools, log, id: run.questions![0]!.id };
  }

  it('is answered, and a worker goes on with the run', async () => {
    const { agent, tools, id } = await paused();
    expect(await work(tools, { agent })).toEqual([]);
    await tools.answer(id, FRIDAY, SCOPE);
    expect((await work(tools, { agent })).map(codesOf)).toEqual([['ok']]);
  });

  it.each(['a new message', 'a stop'])('is closed by %s, and its job is undone', async (by) => {
    const { agent, tools, log, id } = await paused();
    await (by === 'a stop' ? agent.stop(SCOPE) : agent.run('Forget it.', SCOPE));
    expect([log, await tools.pendingQuestions(SCOPE)]).toEqual([['hold', 'release'], []]);
    expect(await tools.answer(id, FRIDAY, SCOPE)).toMatchObject({ error: { code: 'CANCELLED' } });
  });

  it('expires, and the run goes on', async () => {
    const { agent, log } = await paused();
    later(30 * 24 * HOUR);
    expect([(await agent.resume(SCOPE)).status, log]).toEqual(['completed', ['hold', 'release']]);
  });
});
