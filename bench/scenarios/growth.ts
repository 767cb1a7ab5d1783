// How the cost of a step grows with its calls, and with the turns before it.
import assert from 'node:assert/strict';
import { Agent, ToolManager, type Model } from 'decotool';
import { Orders } from '../contenders/decotool.js';
import { cpuTime, interleave, median, publish } from '../measure.js';
import { workloads } from '../workloads.js';

const tools = await ToolManager.create({ toolsets: [Orders] });

/** A turn is one step of calls, then text. */
function agentMaking(calls: number): Agent {
  const toolCalls = Array.from({ length: calls }, (_, index) => ({
    id: `call_${index}`,
    name: 'cancel_order',
    arguments: workloads.flat.text,
  }));
  const model: Model = {
    respond: async ({ messages }) =>
      messages.at(-1)!.role === 'user' ? { text: '', toolCalls } : { text: 'Done.' },
  };
  return new Agent({ tools, model });
}

const batchUs = await interleave(
  ...[20, 200].map((calls) => {
    const agent = agentMaking(calls);
    return {
      async run() {
        const { session, results } = await agent.run('Go.');
        assert.equal(results.length, calls);
        await tools.deleteSession({ session });
      },
    };
  }),
);

const agent = agentMaking(1);
const WINDOW = 10;
async function turnsAround(marks: number[], session: string): Promise<number[]> {
  const take = async (turns: number): Promise<void> => {
    for (let turn = 0; turn < turns; turn++) await agent.run('Go.', { session });
  };
  const costs: number[] = [];
  let taken = 0;
  for (const mark of marks) {
    await take(mark - WINDOW / 2 - taken);
    costs.push((await cpuTime(() => take(WINDOW))) / WINDOW);
    taken = mark + WINDOW / 2;
  }
  await tools.deleteSession({ session });
  return costs;
}
const samples: number[][] = [];
for (let round = 0; round < 15; round++)
  samples.push(await turnsAround([20, 200], `long-${round}`));
publish({ batchUs, turnUs: [0, 1].map((index) => median(samples.map((costs) => costs[index]!))) });
