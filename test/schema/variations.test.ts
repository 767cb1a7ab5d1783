import { describe, expect, test } from 'vitest';
import { probe } from './probe.js';

describe('variations on what models send', async () => {
  const tool = await probe({
    type: 'object',
    properties: { sku: { type: 'string' }, count: { type: 'integer' }, price: { type: 'number' } },
    required: ['sku'],
    additionalProperties: false,
  });

  test.each([
    '``` json\n{"sku":"A1"}\n```',
    '<|tool_call>{"sku":"A1"}<tool_call|>',
    '{"sku":"A1"}</invoke>\n</function_calls>',
    '\u200b{"sku":"A1"}',
    '{\\"sku\\":\\"A1\\"}',
    '{\\n  \\"sku\\": \\"A1\\"\\n}',
    '{"kwargs":{"sku":"A1"}}',
    '{"$schema":"x","type":"object","properties":{"sku":"A1"}}',
  ])('%j is repaired, and none of it runs without its closing brace', async (text) => {
    const result = await tool.send(text);
    expect(result.received).toEqual({ sku: 'A1' });
    expect(result.repairs).not.toHaveLength(0);
    for (let end = 1; end <= text.lastIndexOf('}'); end++) {
      expect((await tool.send(text.slice(0, end))).success).toBe(false);
    }
  });

  test.each([
    '"count":"9007199254740993"',
    '"price":"9007199254740993"',
    '"price":9007199254740993.0',
  ])('%s is refused as a number that would be rounded', async (field) => {
    expect(await tool.refuse(`{"sku":"A1",${field}}`)).toContain('held exactly');
  });
});
