// A ten-step run on a model that answers at once: nine steps of one call each, then text.
import assert from 'node:assert/strict';
import floor from '../contenders/floor.js';
import { interleave, publish } from '../measure.js';
import { workloads, type Runner } from '../workloads.js';

const STEPS = 10;
const argumentsOf = (step: number): string => workloads.flat.text.replace('12345', String(step));

async function withDecotool(): Promise<Runner> {
  const { Agent, ToolManager } = await import('decotool');
  const { Orders } = await import('../contenders/decotool.js');
  const tools = await ToolManager.create({ toolsets: [Orders] });
  const agent = new Agent({
    tools,
    model: {
      async respond({ messages }) {
        const step = (messages.length + 1) / 2;
        if (step === STEPS) return { text: 'Done.' };
        return {
          text: '',
          toolCalls: [{ id: `call_${step}`, name: 'cancel_order', arguments: argumentsOf(step) }],
        };
      },
    },
  });
  return {
    async run() {
      const { text, results } = await agent.run('Go.');
      assert.ok(text === 'Done.' && results.filter(({ success }) => success).length === STEPS - 1);
    },
  };
}

async function withAiSdk(): Promise<Runner> {
  const { generateText, stepCountIs } = await import('ai');
  const { instantModel, sdkTools } = await import('../contenders/ai-sdk.js');
  const model = instantModel(({ prompt }) => {
    const step = (prompt.length + 1) / 2;
    if (step === STEPS) return [{ type: 'text', text: 'Done.' }];
    return [
      {
        type: 'tool-call',
        toolCallId: `call_${step}`,
        toolName: 'cancel_order',
        input: argumentsOf(step),
      },
    ];
  });
  const options = {
    model,
    tools: sdkTools('cancel_order'),
    prompt: 'Go.',
    stopWhen: stepCountIs(STEPS),
  };
  return {
    async run() {
      const { text, steps } = await generateText(options);
      assert.ok(
        text === 'Done.' && steps.flatMap(({ toolResults }) => toolResults).length === STEPS - 1,
      );
    },
  };
}

const [floorUs, us] = await interleave(
  floor(workloads.flat),
  await (process.argv[2] === 'decotool' ? withDecotool() : withAiSdk()),
);
publish({ floorUs, us });
