// Recorded replies of Anthropic and Gemini. They were recorded whole: the streams are cut from them.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Agent, defineTool, ToolManager } from 'decotool';
import { fromAiSdkModel } from 'decotool/ai-sdk';
import { describe, expect, test } from 'vitest';
import { anthropic, anthropicReply, google, googleReply } from './providers.js';

const DATA = resolve(import.meta.dirname, '../../..', process.env.PUBLIC_DATA ?? '../shared/data');

function recordings(provider: string): [string, { request: any; response: any }[]][] {
  const folder = join(DATA, 'recordings/pydantic-ai', provider);
  const files = existsSync(DATA) ? readdirSync(folder) : [];
  return files.map((file) => [file, JSON.parse(readFileSync(join(folder, file), 'utf8'))]);
}

/** Tools that note their calls. A recording that ends in a call is followed by a written reply. */
async function noting(declared: { name: string; input_schema?: any }[], outputs = new Map()) {
  const calls: unknown[] = [];
  const tools = await ToolManager.create({
    tools: declared.map(({ name, input_schema: parameters = { type: 'object' } }) =>
      defineTool({
        name,
        description: name,
        parameters,
        run: (args, { callId }) => (calls.push([name, args]), outputs.get(callId) ?? 'ok'),
      }),
    ),
  });
  return { tools, calls };
}

describe.skipIf(!existsSync(DATA)).each([false, true])('with stream: %s', (stream) => {
  test.each(recordings('test_anthropic'))(
    '%s sends what Anthropic accepted',
    async (_, exchanges) => {
      const { request: first } = exchanges[0]!;
      const accepted = exchanges.at(-1)!.request.messages;
      const outputs = accepted
        .flatMap(({ content }: any) => content)
        .map((block: any) => [block.tool_use_id, block.content]);
      const { tools, calls } = await noting(first.tools, new Map(outputs));
      const replies = exchanges.map(({ response }) => response);
      const ending = {
        content: [{ type: 'text', text: 'End.' }],
        stop_reason: 'end_turn',
        usage: { input_tokens: 0, output_tokens: 0 },
      };
      const { model, requests } = await anthropic(
        ...[...replies, ending].map((reply) => anthropicReply(reply, stream)),
      );
      // The recorded requests have no cache markers.
      const options = { stream, promptCache: false };
      const agent = new Agent({ tools, model: fromAiSdkModel(model, options) });
      const run = await agent.run(first.messages[0].content[0].text);

      const blocks = replies.flatMap(({ content }) => content);
      expect(calls).toEqual(
        blocks.filter(({ type }) => type === 'tool_use').map(({ name, input }) => [name, input]),
      );
      expect(run).toMatchObject({
        status: 'completed',
        text: blocks.at(-1).text ?? 'End.',
        usage: { inputTokens: replies.reduce((sum, { usage }) => sum + usage.input_tokens, 0) },
      });
      // The package leaves `is_error: false` unsaid.
      const plain = JSON.parse(
        JSON.stringify(accepted, (key, value) => (key === 'is_error' ? undefined : value)),
      );
      const { body } = requests[exchanges.length - 1]!;
      expect(body.messages).toEqual(plain);
      expect(body.tools).toMatchObject(
        first.tools.map(({ name, input_schema }: any) => ({ name, input_schema })),
      );
    },
  );

  test.each(recordings('test_google'))(
    "%s runs Gemini's calls, and returns their signatures",
    async (_, exchanges) => {
      const { request: first } = exchanges[0]!;
      const { tools, calls } = await noting(
        first.tools.flatMap((tool: any) => tool.functionDeclarations),
      );
      const replies = exchanges.map(({ response }) => response);
      const ending = {
        candidates: [{ content: { parts: [{ text: 'End.' }] }, finishReason: 'STOP' }],
      };
      const { model, requests } = await google(
        ...[...replies, ending].map((reply) => googleReply(reply, stream)),
      );
      const agent = new Agent({ tools, model: fromAiSdkModel(model, { stream }) });
      const run = await agent.run(first.contents[0].parts[0].text);

      const said = replies.map(({ candidates }) => candidates[0].content);
      expect(calls).toEqual(
        said.flatMap(({ parts }) => parts).map(({ functionCall: { name, args } }) => [name, args]),
      );
      expect(run).toMatchObject({
        text: 'End.',
        usage: {
          totalTokens: replies.reduce((sum, reply) => sum + reply.usageMetadata.totalTokenCount, 0),
        },
      });
      const sent = requests.at(-1)!.body.contents.filter(({ role }: any) => role === 'model');
      expect(sent).toMatchObject(said);
    },
  );
});
