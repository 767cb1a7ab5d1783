import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineTool, ToolManager, toToolMessages } from 'decotool';
import { expect, test } from 'vitest';

type Block = {
  type: string;
  id: string;
  name: string;
  input: unknown;
  content: string;
  tool_use_id: string;
};
interface AnthropicExchange {
  request: {
    tools: { name: string; input_schema: Record<string, unknown> }[];
    messages: { role: string; content: Block[] }[];
  };
  response: { content: Block[] };
}
interface GeminiExchange {
  request: { tools: { functionDeclarations: { name: string }[] }[] };
  response: {
    candidates: {
      content: {
        parts: { functionCall?: { id?: string; name: string; args: Record<string, unknown> } }[];
      };
    }[];
  };
}

function recordings<Exchange>(provider: string): [string, Exchange[]][] {
  const folder = join(process.env.PUBLIC_DATA!, 'recordings/pydantic-ai', provider);
  return readdirSync(folder).map((file) => [
    file,
    JSON.parse(readFileSync(join(folder, file), 'utf8')),
  ]);
}

test.each(recordings<AnthropicExchange>('test_anthropic'))(
  'the tools and results that we would send are those that Anthropic accepted in %s',
  async (_file, exchanges) => {
    expect(exchanges.length).toBeGreaterThan(1);
    for (const [index, { request }] of exchanges.slice(1).entries()) {
      const accepted = request.messages.at(-1)!;
      const outputs = new Map(accepted.content.map((each) => [each.tool_use_id, each.content]));
      const tools = await ToolManager.create({
        tools: request.tools.map(({ name, input_schema: parameters }) =>
          defineTool({
            name,
            description: name,
            parameters,
            run: (_args, { callId }) => outputs.get(callId),
          }),
        ),
      });
      for (const { name, input_schema } of request.tools) {
        const listed = tools.findTools([name], { format: 'anthropic' });
        expect(listed).toEqual([{ name, description: name, input_schema }]);
      }
      const calls = exchanges[index]!.response.content.filter(({ type }) => type === 'tool_use');
      const results = await tools.callTools(calls.map((call) => ({ ...call, type: 'tool_use' })));
      expect(toToolMessages(results, 'anthropic')).toEqual([accepted]);
    }
  },
);

test.each(recordings<GeminiExchange>('test_google'))(
  "Gemini's calls in %s arrive intact, and are answered with only the ids that it gave",
  async (_file, exchanges) => {
    const declared = exchanges[0]!.request.tools.flatMap((each) => each.functionDeclarations);
    const tools = await ToolManager.create({
      tools: declared.map(({ name }) =>
        defineTool({
          name,
          description: name,
          parameters: { type: 'object' },
          run: (args) => args,
        }),
      ),
    });
    const calls = exchanges
      .flatMap(({ response }) => response.candidates[0]!.content.parts)
      .flatMap(({ functionCall }) => functionCall ?? []);
    expect(calls.length).toBeGreaterThan(0);
    const parts = calls.map(({ args, ...identity }) => ({
      functionResponse: { ...identity, response: { output: JSON.stringify(args) } },
    }));
    const messages = toToolMessages(await tools.callTools(calls), 'gemini');
    expect(messages).toStrictEqual([{ role: 'user', parts }]);
  },
);
