// Every provider behind one interface, on a loopback server that replies by what it is asked.
import { Agent, ToolManager, defineTool, type AgentEvent, type AgentOptions } from 'decotool';
import type { Model, Part } from 'decotool';
import { fromAiSdkModel } from 'decotool/ai-sdk';
import { OpenAIModel } from 'decotool/openai';
import * as openai from '../../adapters/openai/loopback.js';
import * as sdk from './providers.js';

/** A reply, in no provider's form. */
export interface Said {
  text?: string;
  thought?: string;
  call?: { id: string; name: string; input?: object };
  stop?: string;
}
export type Answer = Said | { status: number; message: string } | openai.Reply;
type Requests = Awaited<ReturnType<typeof openai.serve>>['requests'];

export interface Provider {
  open(replies: openai.Reply[], stream: boolean): Promise<{ model: Model; requests: Requests }>;
  reply(said: Said, stream: boolean): openai.Reply;
  error(status: number, message: string): object;
  /** Its words for a stop: a normal one, one at the token limit, a filter's, and the rest. */
  stops: { normal: string[]; length: string; filter: string; abnormal: string[] };
  /** Matches each call's id in a request. Gemini pairs calls and results by their order. */
  callIds?: RegExp;
}

const OWN_WORDS = ['eos', 'eos_token', 'end', 'end_turn', 'stop_sequence', 'COMPLETE', 'normal'];
const toolMedia = true;

function direct(api: 'chat' | 'responses'): Provider['open'] {
  return async (replies, stream) => {
    const { baseURL, requests } = await openai.serve(...replies);
    const options = { model: 'm', apiKey: 'none', api, baseURL, stream, toolMedia };
    return { requests, model: new OpenAIModel(options) };
  };
}

function adapted(open: (typeof sdk)['anthropic' | 'google' | 'bedrock']): Provider['open'] {
  return async (replies, stream) => {
    const { model, requests } = await open(...replies);
    return { requests, model: fromAiSdkModel(model, { stream, toolMedia }) };
  };
}

function present<T>(...list: (T | '' | undefined)[]): T[] {
  return list.filter((item) => item !== undefined && item !== '') as T[];
}

const PROVIDERS: Record<string, Provider> = {
  'Chat Completions': {
    open: direct('chat'),
    reply({ text, thought, call, stop = call ? 'tool_calls' : 'stop' }, stream) {
      const called = call && { name: call.name, arguments: JSON.stringify(call.input ?? {}) };
      const message = {
        content: text ?? null,
        reasoning_content: thought,
        tool_calls: call && [{ index: 0, id: call.id, type: 'function', function: called }],
      };
      if (stream) return openai.stream(openai.delta(message), openai.delta({}, stop));
      return openai.json({ choices: [{ message, finish_reason: stop }] });
    },
    error: (_status, message) => ({ error: { message } }),
    stops: {
      normal: OWN_WORDS,
      length: 'length',
      filter: 'content_filter',
      abnormal: ['function_call_filter: MALFORMED_FUNCTION_CALL', 'sensitive', 'error', 'unknown'],
    },
    callIds: /"id":"([^"]*)","type":"function"/g,
  },
  Responses: {
    open: direct('responses'),
    reply({ text, thought, call, stop }, stream) {
      const output = present<object>(
        thought && { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: thought },
        text && openai.messageItem(text),
        call && openai.callItem(call.id, call.name, call.input ?? {}),
      );
      const status = !stop || stop === 'completed' ? 'completed' : 'incomplete';
      const response = {
        ...openai.responseOf(output, status),
        incomplete_details: status === 'incomplete' ? { reason: stop } : null,
      };
      if (!stream) return openai.json(response);
      const items = openai.responseEvents(output).slice(0, -1);
      return openai.stream(...items, { type: `response.${status}`, response });
    },
    error: (_status, message) => ({ error: { message } }),
    stops: {
      normal: ['completed'],
      length: 'max_output_tokens',
      filter: 'content_filter',
      abnormal: ['max_messages'],
    },
    callIds: /"call_id":"([^"]*)","name"/g,
  },
  Anthropic: {
    open: adapted(sdk.anthropic),
    reply({ text, thought, call, stop = call ? 'tool_use' : 'end_turn' }, stream) {
      const content = present<sdk.AnthropicMessage['content'][number]>(
        thought && { type: 'thinking', thinking: thought, signature: 's' },
        text && { type: 'text', text },
        call && { type: 'tool_use', input: {}, ...call },
      );
      return sdk.anthropicReply({ content, stop_reason: stop }, stream);
    },
    error: (_status, message) => ({ type: 'error', error: { type: 'error', message } }),
    stops: {
      normal: ['stop_sequence', 'stop'],
      length: 'max_tokens',
      filter: 'refusal',
      abnormal: ['pause_turn', 'compaction', 'model_context_window_exceeded'],
    },
    callIds: /"type":"tool_use","id":"([^"]*)"/g,
  },
  Google: {
    open: adapted(sdk.google),
    reply({ text, thought, call, stop = 'STOP' }, stream) {
      const parts = present<object>(
        thought && { text: thought, thought: true },
        text && { text },
        call && { functionCall: { name: call.name, args: call.input ?? {} } },
      );
      const candidate = { content: { role: 'model', parts }, finishReason: stop };
      return sdk.googleReply({ candidates: [candidate] }, stream);
    },
    error: (code, message) => ({ error: { code, message, status: 'INVALID_ARGUMENT' } }),
    stops: {
      normal: ['STOP'],
      length: 'MAX_TOKENS',
      filter: 'SAFETY',
      abnormal: ['MALFORMED_FUNCTION_CALL', 'UNEXPECTED_TOOL_CALL', 'LANGUAGE', 'OTHER'],
    },
  },
  Bedrock: {
    open: adapted(sdk.bedrock),
    reply({ text, thought, call, stop = call ? 'tool_use' : 'end_turn' }, stream) {
      const content = present<sdk.BedrockMessage['content'][number]>(
        thought && { reasoningContent: { reasoningText: { text: thought, signature: 's' } } },
        text && { text },
        call && { toolUse: { toolUseId: call.id, name: call.name, input: call.input ?? {} } },
      );
      return sdk.bedrockReply({ content, stopReason: stop }, stream);
    },
    error: (_status, message) => ({ message }),
    stops: {
      normal: ['stop_sequence'],
      length: 'max_tokens',
      filter: 'guardrail_intervened',
      abnormal: ['malformed_tool_use', 'malformed_model_output', 'model_context_window_exceeded'],
    },
    callIds: /"toolUse":\{"toolUseId":"([^"]*)"/g,
  },
};

export const EVERY_PROVIDER = Object.entries(PROVIDERS).flatMap(([name, provider]) =>
  [true, false].map((stream) => ({ name, provider, stream })),
);

/** An agent on the provider. `answer` gets each request as JSON text, and its number from 1. */
export async function agentOn(
  { provider, stream }: { provider: Provider; stream: boolean },
  answer: (asked: string, count: number) => Answer,
  { look, ...options }: Partial<AgentOptions> & { look?: () => unknown } = {},
) {
  const asked: string[] = [];
  const respond: openai.Reply = (response) => {
    const body = JSON.stringify(requests.at(-1)!.body);
    const given = answer(body, asked.push(body));
    if (typeof given === 'function') return given(response);
    if (!('status' in given)) return provider.reply(given, stream)(response);
    return openai.json(provider.error(given.status, given.message), given.status)(response);
  };
  const { model, requests } = await provider.open(Array(200).fill(respond), stream);
  const looked: unknown[] = [];
  const tool = defineTool({
    name: 'look',
    description: 'Look.',
    parameters: { type: 'object' },
    run: (args) => (looked.push(args), look?.() ?? 'Seen.'),
  });
  const tools = options.tools ?? (await ToolManager.create({ tools: [tool] }));
  const agent = new Agent({ tools, model, ...options });
  const discarded: string[] = [];
  const onEvent = (event: AgentEvent) => event.type === 'discarded' && discarded.push(event.detail);

  /** Sends a message, and gives the answer, or else how the run ended. */
  const say = (input: string | Part[]): Promise<string> =>
    agent.run(input, { session: 's', onEvent }).then(
      (run) => (run.status === 'completed' ? run.text : run.status),
      (error: Error) => error.name,
    );
  return { agent, say, asked, looked, discarded };
}
