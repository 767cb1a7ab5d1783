import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import { defineTool, ToolManager } from 'decotool';
import { toStrictJsonSchema } from 'openai/lib/transform';
import { expect, test } from 'vitest';
import { EXPRESSIBLE } from '../../providers/strict-cases.js';

test.each(EXPRESSIBLE)("%s passes the makers' own conversions unchanged", async (_name, schema) => {
  const properties = { needed: schema, optional: schema };
  const parameters = { type: 'object', properties, required: ['needed'] };
  const tools = await ToolManager.create({
    tools: [defineTool({ name: 'echo', description: 'Echoes.', parameters, run: () => 1 })],
  });

  const anthropic = tools.listTools({ format: 'anthropic', strict: true })[0]!.input_schema;
  expect(transformJSONSchema(anthropic)).toEqual(anthropic);
  const openai: object = tools.listTools({ strict: true })[0]!.function.parameters;
  expect(toStrictJsonSchema(openai)).toEqual(openai);
});
