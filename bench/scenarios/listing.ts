// Declares 1,000 tools and gets their schemas, in a cold process, and then over and over in the warm one.
import assert from 'node:assert/strict';
import { cpuTime, median, publish } from '../measure.js';
import { handlers, ORDER_ID, REASONS } from '../workloads.js';

const COUNT = 1000;
const description = 'Cancel an order.';

/** Defines the tools, and gives the function that lists them. */
type Define = () => Promise<() => unknown>;

async function withDecotool(declare: (count: number) => object[]): Promise<Define> {
  const { defineTool, ToolManager } = await import('decotool');
  return async () => {
    const definitions = declare(COUNT).map((parameters, index) =>
      defineTool({ name: `tool_${index}`, description, parameters, run: handlers.cancel_order }),
    );
    const tools = await ToolManager.create({ tools: definitions });
    return () => assert.equal(tools.listTools().length, COUNT);
  };
}

async function withAiSdk(): Promise<Define> {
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

function declareSchemas(count: number): object[] {
  return Array.from({ length: count }, () => ({
    type: 'object',
    properties: {
      order_id: { type: 'string', pattern: ORDER_ID.source },
      reason: { type: 'string', enum: [...REASONS] },
      reason_detail: { type: 'string' },
    },
    required: ['order_id', 'reason'],
    additionalProperties: false,
  }));
}

const contenders: Record<string, () => Promise<Define>> = {
  classes: async () =>
    withDecotool((await import('../contenders/argument-classes.js')).declareClasses),
  // The part of the classes' figure that is spent before decotool sees them.
  async decorators() {
    const { declareClasses } = await import('../contenders/argument-classes.js');
    return async () => {
      const classes = declareClasses(COUNT);
      return () => assert.equal(classes.length, COUNT);
    };
  },
  'json-schema': () => withDecotool(declareSchemas),
  'ai-sdk': withAiSdk,
};

const define = await contenders[process.argv[2]!]!();
let list!: () => unknown;
const firstUs = await cpuTime(async () => (list = await define())());
const againUs = await cpuTime(async () => {
  for (let count = 0; count < 10; count++) await list();
});
const warm: number[] = [];
for (let round = 0; round < 11; round++) warm.push(await cpuTime(async () => (await define())()));
publish({ firstMs: firstUs / 1000, warmMs: median(warm) / 1000, againMs: againUs / 10_000 });
