// Declares 1,000 tools and gets their schemas, in a cold process, and then over and over in the warm one.
import assert from 'node:assert/strict';
import { cpuTime, median, publish } from '../measure.js';
import { handlers } from '../workloads.js';

const COUNT = 1000;
const description = 'Cancel an order.';

async function withDecotool(): Promise<() => Promise<() => unknown>> {
  const { defineTool, ToolManager } = await import('decotool');
  const { declareClasses } = await import('../contenders/argument-classes.js');
  return async () => {
    const definitions = declareClasses(COUNT).map((parameters, index) =>
      defineTool({ name: `tool_${index}`, description, parameters, run: handlers.cancel_order }),
    );
    const tools = await ToolManager.create({ tools: definitions });
    return () => assert.equal(tools.listTools().length, COUNT);
  };
}

async function withAiSdk(): Promise<() => Promise<() => unknown>> {
  const { asSchema, tool } = await import('ai');
  const { cancelOrder } = await import('../contenders/zod-schemas.js');
  return async () => {
    const tools = Array.from({ length: COUNT }, () =>
      tool({
        description,
        inputSchema: cancelOrder(),
        execute: (args) => handlers.cancel_order(args as never),
      }),
    );
    // What the SDK does to list tools for a request.
    return async () => {
      for (const { inputSchema } of tools) assert.ok(await asSchema(inputSchema).jsonSchema);
    };
  };
}

const define = await (process.argv[2] === 'decotool' ? withDecotool() : withAiSdk());
let list!: () => unknown;
const firstUs = await cpuTime(async () => (list = await define())());
const againUs = await cpuTime(async () => {
  for (let count = 0; count < 10; count++) await list();
});
const warm: number[] = [];
for (let round = 0; round < 11; round++) warm.push(await cpuTime(async () => (await define())()));
publish({ firstMs: firstUs / 1000, warmMs: median(warm) / 1000, againMs: againUs / 10_000 });
