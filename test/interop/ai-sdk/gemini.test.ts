// The replies here are written, not recorded.
import { Agent, defineTool, ToolManager, toolOutput } from 'decotool';
import { fromAiSdkModel } from 'decotool/ai-sdk';
import { expect, test } from 'vitest';
import { google, googleReply } from './providers.js';

const reply = (part: object) =>
  googleReply({ candidates: [{ content: { parts: [part] }, finishReason: 'STOP' }] }, true);

async function declared(value: unknown, more: object = {}) {
  const parameters = { type: 'object', properties: { value }, ...more };
  const order = defineTool({ name: 'order', description: 'Order.', parameters, run: () => 'ok' });
  const { model, requests } = await google(reply({ text: 'Hi.' }));
  const tools = await ToolManager.create({ tools: [order] });
  await new Agent({ tools, model: fromAiSdkModel(model) }).run('Hi');
  return requests[0]!.body.tools[0].functionDeclarations[0].parameters;
}

test.each<[object, RegExp]>([
  [
    { type: 'string', description: 'A code', pattern: '^A$', maxLength: 23 },
    /^A code\. .*\^A\$.*23/,
  ],
  [{ type: 'number', exclusiveMinimum: 17, multipleOf: 5, default: 20 }, /17.*5.*20/],
  [{ type: 'array', items: { type: 'string' }, maxItems: 41, uniqueItems: true }, /41.*unique/],
  [{ type: 'array', prefixItems: [{ type: 'integer' }] }, /in order.*integer/],
  [{ type: 'object', additionalProperties: { type: 'integer', maximum: 9 } }, /integer.*9/],
  [{ type: 'string', not: { const: 'root' } }, /not match.*root/],
  [
    { description: 'Age.', anyOf: [{ type: 'integer', minimum: 18 }, { type: 'null' }] },
    /^Age\..*18/,
  ],
  [{ enum: ['all', 1] }, /"all",1/],
  [{ const: { a: 1 } }, /"a":1/],
])('the rules of %j reach Gemini in its description', async (schema, rules) => {
  expect((await declared(schema)).properties.value.description).toMatch(rules);
});

test('so do the rules of the root and of nested values', async () => {
  const item = { type: 'object', properties: { maximum: { type: 'integer', maximum: 7 } } };
  const sent = await declared({ type: 'array', items: item }, { minProperties: 1 });
  expect(sent.description).toContain('minProperties: 1');
  expect(sent.properties.value.items).toEqual({
    type: 'object',
    properties: { maximum: { type: 'integer', description: 'Maximum: 7.' } },
  });
});

test("a value of any type isn't declared as a boolean", async () => {
  expect((await declared(true)).properties.value).toEqual({});
});

test.each([
  [true, 'is attached'],
  [false, "can't be shown as text"],
])("with toolMedia: %s, Gemini is told that a tool's image %s", async (toolMedia, told) => {
  const run = () => toolOutput({ type: 'image', data: 'AQID', mimeType: 'image/png' });
  const tools = await ToolManager.create({
    tools: [defineTool({ name: 'snap', description: 'Snap.', run })],
  });
  const { model, requests } = await google(
    reply({ functionCall: { name: 'snap', args: {} } }),
    reply({ text: 'Nice.' }),
  );
  await new Agent({ tools, model: fromAiSdkModel(model, { toolMedia }) }).run('Snap.');
  const sent = JSON.stringify(requests[1]!.body);
  expect(sent.match(/\[image .*?\]/g)).toEqual([`[image (image/png, 3 bytes) ${told}]`]);
  expect(sent.includes('AQID')).toBe(toolMedia);
});
