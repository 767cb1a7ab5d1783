// The same faults, at each store operation of a run that has an output, an ending tool or a sub-agent.
import { Agent, MemoryStore, type Model, type Store } from 'decotool';
import { expect, test } from 'vitest';
import { codeOf, managerOf, never, tool } from '../manager/kit.js';
import { FAULTS, faultyStore, type Fault } from './faulty-store.js';
import { SCOPE } from './payment-world.js';

interface Features {
  end: 'output' | 'completed' | 'escalated' | 'sub-agent' | 'approved sub-agent';
  once: boolean;
  approval: boolean;
}

const usage = { inputTokens: 1, outputTokens: 0, totalTokens: 1 };

/** A stand-in that calls one tool, and then answers with its result. */
function calling(name: string): Model {
  return {
    async respond({ messages, tools }) {
      const content = messages.findLast(({ role }) => role === 'tool')?.content;
      if (content !== undefined && tools.at(-1)!.name !== 'final_answer')
        return { text: content, usage };
      const call = {
        id: 'c',
        name: content ? 'final_answer' : name,
        arguments: JSON.stringify({ task: content ?? 'Pay' }),
      };
      return { text: '', toolCalls: [call], usage };
    },
  };
}

async function start(
  { end, once, approval }: Features,
  store: Store,
  pay: () => unknown,
): Promise<Agent> {
  const ends = end === 'completed' || end === 'escalated' ? end : undefined;
  const tools = await managerOf(
    [tool('pay', pay, { approval, ends, once: once ? () => 'order-1' : undefined })],
    { store },
  );
  const agent = new Agent({
    tools,
    model: calling('pay'),
    output: end === 'output' ? { type: 'object' } : undefined,
  });
  if (!end.endsWith('sub-agent')) return agent;
  tools.addTools([
    agent.asTool({ name: 'billing', description: 'Pays.', approval: end !== 'sub-agent' }),
  ]);
  return new Agent({ tools, model: calling('billing') });
}

/** Runs the conversation to its end, as an app would that tries again after each error. */
async function converse(agent: Agent, store: Store) {
  const errors: unknown[] = [];
  for (let round = 0; round < 8; round++) {
    try {
      const hasBegun = (await store.list({ kind: 'conversation' })).length > 0;
      const run = await (hasBegun ? agent.resume(SCOPE) : agent.run('Pay', SCOPE));
      if (run.status !== 'paused') return run;
      for (const { id } of run.approvals) await agent.tools.decide(id, { approve: true });
    } catch (error) {
      errors.push(error);
    }
  }
  throw new AggregateError(errors, `The run never ended: ${errors.join('; ')}`);
}

async function tryWith(features: Features, fault?: Fault): Promise<string[]> {
  const store = new MemoryStore();
  const first = faultyStore(store, fault);
  let paid = 0;
  const pay = () => (paid++, 'Paid.');
  const survivor = await start(features, store, pay);
  const running = converse(
    await start(features, first.store, () => (first.dead ? never() : pay())),
    store,
  );
  const run = (await Promise.race([running, first.died])) ?? (await converse(survivor, store));

  expect(paid, 'nothing ran twice').toBeLessThanOrEqual(1);
  expect(run.text, 'the answer is true').toMatch(
    paid ? /Paid\.|OUTCOME_UNKNOWN/ : /"error|OUTCOME_UNKNOWN/,
  );
  expect(await survivor.tools.pendingApprovals(), 'no approval outlives the run').toEqual([]);
  if (paid && !first.dead) expect(run.text, 'one fault strands no call').toContain('Paid.');
  if (features.end === 'output') expect(run.output).toHaveProperty('task');
  if (features.end === 'escalated')
    expect(run.status).toBe(run.text === 'Paid.' ? 'escalated' : 'completed');
  if (features.end.endsWith('sub-agent')) {
    if (first.dead && features.end === 'sub-agent')
      expect(codeOf(run.results[0]), 'the inner run is resumed').toBe('ok');
    if (run.results[0]!.success) expect(run.usage.totalTokens, 'its usage counts once').toBe(4);
  }
  expect(await survivor.resume(SCOPE), 'the end is stored').toMatchObject({
    status: run.status,
    text: run.text,
  });
  await survivor.tools.deleteSession(SCOPE);
  expect(await store.list({ kind: 'conversation' }), 'nothing is left behind').toEqual([]);
  return first.operations;
}

const ENDS = ['output', 'completed', 'escalated', 'sub-agent', 'approved sub-agent'] as const;

test.each(
  ENDS.flatMap((end) => [
    { end, once: false, approval: false },
    { end, once: true, approval: true },
  ]),
)('a run with %j is told truly, whichever operation goes wrong', async (features) => {
  const operations = await tryWith(features);
  // The first operation is the manager's look at the store, before any run.
  const faults = [...operations.keys()]
    .slice(1)
    .flatMap((at) => FAULTS.map((kind) => ({ at, kind })));
  const outcomes = await Promise.allSettled(faults.map((fault) => tryWith(features, fault)));
  const failures = outcomes.flatMap((outcome, index) => {
    const { at, kind } = faults[index]!;
    return outcome.status === 'rejected'
      ? `${at}, ${operations[at]}, ${kind}: ${outcome.reason.message}`
      : [];
  });
  expect(failures).toEqual([]);
});
