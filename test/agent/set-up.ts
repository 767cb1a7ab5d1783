import { Agent, ToolManager, type AgentOptions, type ModelMessage } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { expect, onTestFinished } from 'vitest';
import { tool } from '../manager/kit.js';

export { gate, tool } from '../manager/kit.js';

type ManagerOptions = NonNullable<Parameters<typeof ToolManager.create>[0]>;
type Script = ConstructorParameters<typeof ScriptedModel>[0];

export const echo = tool('echo', (args) => args, { effect: 'read' });

/** A reply that calls tools, each given as a name or as a name and its arguments. */
export function calls(...list: (string | [string, unknown])[]) {
  return {
    toolCalls: list.map((call) =>
      typeof call === 'string' ? { name: call } : { name: call[0], arguments: call[1] },
    ),
  };
}

export async function setUp(
  script: Script,
  manager: ManagerOptions = {},
  options: Partial<AgentOptions> = {},
) {
  const tools = await ToolManager.create({ tools: [echo], onError: () => {}, ...manager });
  const model = new ScriptedModel(script);
  onTestFinished(() => model.requests.forEach((request) => expectValidHistory(request.messages)));
  const lastMessages = () => model.requests.at(-1)!.messages;
  return { tools, model, lastMessages, agent: new Agent({ tools, model, ...options }) };
}

/** Each call is legal and is followed by exactly one result. */
function expectValidHistory(messages: readonly ModelMessage[]): void {
  expect(messages[0]?.role).toBe('user');
  let owed: string[] = [];
  for (const message of messages) {
    if (message.role === 'tool') {
      expect(message.toolCallId).toBe(owed.shift());
      continue;
    }
    expect(owed).toEqual([]);
    if (message.role !== 'assistant') continue;
    owed = message.toolCalls.map((call) => call.id);
    expect(new Set(owed).size).toBe(owed.length);
    for (const call of message.toolCalls) {
      expect(call.name).toMatch(/^[\w-]{1,64}$/);
      expect(Object.getPrototypeOf(JSON.parse(call.arguments))).toBe(Object.prototype);
    }
  }
  expect(owed).toEqual([]);
}

export function codesOf({
  results,
}: {
  results: readonly { success: boolean; error?: { code: string } }[];
}) {
  return results.map((result) => result.error?.code ?? 'ok');
}
