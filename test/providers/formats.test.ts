import { ConfigError, defineTool, ToolManager, toToolMessages } from 'decotool';
import { expect, test } from 'vitest';
import { FORMATS, managerFor, object } from './listed.js';

const schema = object({ n: { type: 'integer' } });
const tools = await managerFor(schema);
const named = { name: 'echo', description: 'Echoes.' };

test('each format lists a tool in its own shape', () => {
  expect(FORMATS.map((format) => tools.listTools({ format })[0])).toStrictEqual([
    { type: 'function', function: { ...named, parameters: schema } },
    { type: 'function', ...named, parameters: schema, strict: false },
    { ...named, input_schema: schema },
    { ...named, parametersJsonSchema: schema },
    { ...named, inputSchema: schema, annotations: expect.any(Object) },
  ]);
});

test("MCP's hints follow the effect", async () => {
  const manager = await ToolManager.create({
    tools: (['read', 'idempotent', 'write'] as const).map((effect) =>
      defineTool({ name: effect, description: 'Does.', effect, run: () => 1 }),
    ),
  });
  const entries = manager.listTools({ format: 'mcp' });
  expect(Object.fromEntries(entries.map((each) => [each.name, each.annotations]))).toEqual({
    read: { readOnlyHint: true, idempotentHint: true, destructiveHint: false },
    idempotent: { readOnlyHint: false, idempotentHint: true, destructiveHint: true },
    write: { readOnlyHint: false, idempotentHint: false, destructiveHint: true },
  });
});

test('an unknown format is refused with the known ones', () => {
  expect(() => tools.listTools({ format: 'constructor' as never })).toThrow(ConfigError);
  expect(() => toToolMessages([], 'claude' as never)).toThrow(/'claude'.*anthropic/);
});

test("each provider's call runs, and keeps the id that its answer pairs with", async () => {
  const results = await tools.callTools([
    { id: 'a', type: 'function', function: { name: 'echo', arguments: '{"n":1}' } },
    { id: 'b', type: 'custom', custom: { name: 'echo', input: '{"n":1}' } },
    { type: 'function_call', id: 'fc_1', call_id: 'c', name: 'echo', arguments: '{"n":1}' },
    { type: 'tool_use', id: 'd', name: 'echo', input: { n: 1 } },
    { id: 'e', name: 'echo', args: { n: 1 } },
    { functionCall: { id: 'f', name: 'echo', args: { n: 1 } } },
    { id: 'g', name: 'echo', arguments: { n: 1 } },
  ]);
  expect(results.map(({ toolCallId }) => toolCallId).join('')).toBe('abcdefg');
  expect(results.map(({ content }) => content)).toEqual(Array(7).fill('{"n":1}'));
});

test('something that is not a call gets a failed result of its own', async () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const junk = [null, undefined, 7, 'echo', [], {}, { function: null }, { name: {} }, proxy];
  const results = await tools.callTools(junk as never[]);
  expect(results).toMatchObject(junk.map(() => ({ error: { code: 'UNKNOWN_TOOL' } })));
});

test('results become the messages of each provider', async () => {
  const results = await tools.callTools([
    { id: 'a', name: 'echo', args: { n: 1 } },
    { id: 'b', name: 'echo', args: {} },
  ]);
  const [good, bad] = results.map(({ content }) => content);
  expect(toToolMessages(results)).toStrictEqual([
    { role: 'tool', tool_call_id: 'a', content: good },
    { role: 'tool', tool_call_id: 'b', content: bad },
  ]);
  expect(toToolMessages(results, 'openai-responses')).toStrictEqual([
    { type: 'function_call_output', call_id: 'a', output: good },
    { type: 'function_call_output', call_id: 'b', output: bad },
  ]);
  expect(toToolMessages(results, 'anthropic')).toStrictEqual([
    {
      role: 'user',
      content: [
        { type: 'tool_result', tool_use_id: 'a', content: good, is_error: false },
        { type: 'tool_result', tool_use_id: 'b', content: bad, is_error: true },
      ],
    },
  ]);
  expect(toToolMessages(results, 'gemini')).toStrictEqual([
    {
      role: 'user',
      parts: [
        { functionResponse: { id: 'a', name: 'echo', response: { output: good } } },
        { functionResponse: { id: 'b', name: 'echo', response: JSON.parse(bad!) } },
      ],
    },
  ]);
  expect(toToolMessages(results, 'mcp')).toStrictEqual([
    { content: [{ type: 'text', text: good }], isError: false },
    { content: [{ type: 'text', text: bad }], isError: true },
  ]);
});

test('a Gemini call with no id is answered with none', async () => {
  const results = await tools.callTools([{ name: 'echo', args: { n: 1 } }]);
  expect(toToolMessages(results, 'gemini')[0]?.parts).toStrictEqual([
    { functionResponse: { name: 'echo', response: { output: '{"n":1}' } } },
  ]);
});

test.each(FORMATS)('no results give no %s message', (format) => {
  expect(toToolMessages([], format)).toEqual([]);
});

test('a forgotten await is named', () => {
  expect(() => toToolMessages(tools.callTools([]) as never)).toThrow(/await callTools/);
});
