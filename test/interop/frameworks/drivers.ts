import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import { Agent, run } from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import { generateText, stepCountIs } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import type { CallOptions, ToolManager } from 'decotool';
import { toAiSdkTools } from 'decotool/ai-sdk';
import { toLangChainTools } from 'decotool/langchain';
import { toOpenAIAgentsTools } from 'decotool/openai-agents';
import { createAgent } from 'langchain';

export type Call = [name: string, args?: Record<string, unknown>];

/** What the model was sent for one call. `failed` is absent where a framework has no such flag. */
export interface Seen {
  content: string;
  failed?: boolean;
}

/** One framework, driven by its own mock model. */
export interface Driver {
  name: string;
  page: string;
  marksFailures: boolean;
  /** A model that makes these calls in one step, with ids `call_0` onwards, then says "Done." */
  model(calls: Call[]): unknown;
  /** Makes one call, and gives the failure that the framework's own result carries for the application. */
  failure(tools: ToolManager, call: Call): Promise<unknown>;
  listed(tools: ToolManager, options?: CallOptions): { name: string; schema: unknown }[];
  run(tools: ToolManager, calls: Call[], options?: CallOptions): Promise<Seen[]>;
}

function aiSdkModel(calls: Call[]) {
  const usage = {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  };
  return new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => {
      const answered = prompt.at(-1)?.role === 'tool';
      const content = calls.map(([toolName, args = {}], index) => ({
        type: 'tool-call' as const,
        toolCallId: `call_${index}`,
        toolName,
        input: JSON.stringify(args),
      }));
      return {
        content: answered ? [{ type: 'text', text: 'Done.' }] : content,
        finishReason: { unified: answered ? 'stop' : 'tool-calls', raw: undefined },
        usage,
        warnings: [],
      };
    },
  });
}

const aiSdk: Driver = {
  name: 'the AI SDK',
  page: 'ai-sdk',
  marksFailures: true,
  model: aiSdkModel,
  async failure(tools, call) {
    const options = { model: aiSdkModel([call]), prompt: 'Go.', tools: toAiSdkTools(tools) };
    const { content } = await generateText(options);
    return (content.find((part) => part.type === 'tool-error')?.error as Error | undefined)?.cause;
  },
  listed: (tools, options) =>
    Object.entries(toAiSdkTools(tools, options)).map(([name, { inputSchema }]) => ({
      name,
      schema: Reflect.get(inputSchema, 'jsonSchema'),
    })),
  async run(tools, calls, { signal, ...scope } = {}) {
    const model = aiSdkModel(calls);
    await generateText({
      model,
      prompt: 'Go.',
      tools: toAiSdkTools(tools, scope),
      stopWhen: stepCountIs(2),
      abortSignal: signal,
    });
    return model.doGenerateCalls[1]!.prompt.flatMap((message) =>
      message.role === 'tool' ? message.content : [],
    )
      .filter((part) => part.type === 'tool-result')
      .map(({ output }) => ({
        content: Reflect.get(output, 'value'),
        failed: output.type === 'error-text',
      }));
  },
};

function langChainModel(calls: Call[]) {
  return fakeModel()
    .respondWithTools(
      calls.map(([name, args = {}], index) => ({ name, args, id: `call_${index}` })),
    )
    .respond(new AIMessage('Done.'));
}

const langChain: Driver = {
  name: 'LangChain',
  page: 'langchain',
  marksFailures: true,
  model: langChainModel,
  async failure(tools, call) {
    const agent = createAgent({ model: langChainModel([call]), tools: toLangChainTools(tools) });
    const { messages } = await agent.invoke({ messages: [{ role: 'user', content: 'Go.' }] });
    return messages.find((message) => ToolMessage.isInstance(message))?.artifact;
  },
  listed: (tools, options) =>
    toLangChainTools(tools, options).map(({ name, schema }) => ({ name, schema })),
  async run(tools, calls, { signal, ...scope } = {}) {
    const model = langChainModel(calls);
    const agent = createAgent({ model, tools: toLangChainTools(tools, scope) });
    await agent.invoke({ messages: [{ role: 'user', content: 'Go.' }] }, { signal });
    return model.calls[1]!.messages.filter((message) => ToolMessage.isInstance(message)).map(
      ({ text, status }) => ({ content: text, failed: status === 'error' }),
    );
  },
};

function agentsModel(calls: Call[]) {
  return new ScriptedModel([
    calls.map(([name, args = {}], index) => functionCall(name, args, { callId: `call_${index}` })),
    [assistantMessage('Done.')],
  ]);
}

const openAIAgents: Driver = {
  name: 'the OpenAI Agents SDK',
  page: 'openai-agents',
  marksFailures: false,
  model: agentsModel,
  async failure(tools, call) {
    const options = { model: agentsModel([call]), tools: toOpenAIAgentsTools(tools) };
    const { newItems } = await run(new Agent({ name: 'Test', ...options }), 'Go.');
    return newItems.find((item) => item.type === 'tool_call_output_item')?.customData;
  },
  listed: (tools, options) =>
    toOpenAIAgentsTools(tools, options).map(({ name, parameters }) => ({
      name,
      schema: parameters,
    })),
  async run(tools, calls, { signal, ...scope } = {}) {
    const model = agentsModel(calls);
    const agent = new Agent({ name: 'Test', model, tools: toOpenAIAgentsTools(tools, scope) });
    await run(agent, 'Go.', { signal });
    const { input } = model.lastCall!.request;
    return (Array.isArray(input) ? input : [])
      .filter((item) => item.type === 'function_call_result')
      .map(({ output }) => ({
        content: typeof output === 'string' ? output : Reflect.get(output, 'text'),
      }));
  },
};

export const DRIVERS = [aiSdk, langChain, openAIAgents];
