import { AIMessage } from '@langchain/core/messages';
import { convertToOpenAITool } from '@langchain/core/utils/function_calling';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { defineTool, ToolManager } from 'decotool';
import { toLangChainTools } from 'decotool/langchain';
import { expect, test } from 'vitest';

const parameters = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };
const tools = await ToolManager.create({
  tools: [defineTool({ name: 'echo', description: 'Echoes.', parameters, run: (args) => args })],
});
const [echo] = toLangChainTools(tools);

test("LangGraph's ToolNode runs the tools and marks the failures", async () => {
  const tool_calls = [
    { id: 'a', name: 'echo', args: { n: '1' } },
    { id: 'b', name: 'echo', args: {} },
  ];
  const node = new ToolNode(toLangChainTools(tools));
  expect(await node.invoke([new AIMessage({ content: '', tool_calls })])).toMatchObject([
    { tool_call_id: 'a', status: 'success', content: '{"n":1}' },
    { tool_call_id: 'b', status: 'error' },
  ]);
});

test('bare arguments get bare content, and callbacks fire', async () => {
  const events: unknown[] = [];
  const handler = {
    awaitHandlers: true,
    handleToolStart: () => void events.push('start'),
    handleToolEnd: (output: unknown) => void events.push(output),
  };
  expect(await echo!.invoke({ n: 1 }, { callbacks: [handler] })).toBe('{"n":1}');
  await expect.poll(() => events).toEqual(['start', '{"n":1}']);
});

test('a model is shown the real schema', () => {
  expect(convertToOpenAITool(echo!)).toEqual(tools.listTools()[0]);
});
