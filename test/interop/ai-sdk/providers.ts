// The real provider packages on loopback, and replies in each provider's form, whole or streamed.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { asEvents, json, raw, serve, type Reply } from '../../adapters/openai/loopback.js';

type Block = { type: string } & Record<string, unknown>;
export interface AnthropicMessage {
  content: Block[];
  stop_reason: string;
  usage?: Record<string, unknown>;
}

export async function anthropic(...replies: Reply[]) {
  const { baseURL, requests } = await serve(...replies);
  return { requests, model: createAnthropic({ baseURL, apiKey: 'none' })('claude-sonnet-4-5') };
}

export async function google(...replies: Reply[]) {
  const { baseURL, requests } = await serve(...replies);
  const provider = createGoogleGenerativeAI({ baseURL, apiKey: 'none' });
  return { requests, model: provider('gemini-2.5-flash') };
}

export function anthropicEvents({ content, stop_reason, usage }: AnthropicMessage): object[] {
  const counted = usage ?? { input_tokens: 1, output_tokens: 1 };
  const blocks = content.flatMap((block, index) => {
    const { text, thinking, signature, input, ...rest } = block;
    const deltas = [
      ...(typeof text === 'string' ? text.split(/(?= )/) : []).map((piece) => ({
        type: 'text_delta',
        text: piece,
      })),
      thinking && { type: 'thinking_delta', thinking },
      signature && { type: 'signature_delta', signature },
      input && { type: 'input_json_delta', partial_json: JSON.stringify(input) },
    ];
    return [
      { type: 'content_block_start', index, content_block: { text: '', thinking: '', ...rest } },
      ...deltas.filter(Boolean).map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ];
  });
  return [
    { type: 'message_start', message: { id: 'msg', role: 'assistant', usage: counted } },
    ...blocks,
    { type: 'message_delta', delta: { stop_reason }, usage: counted },
    { type: 'message_stop' },
  ];
}

export function anthropicReply(message: AnthropicMessage, stream: boolean): Reply {
  if (stream) return raw(asEvents(anthropicEvents(message)));
  return json({ type: 'message', usage: { input_tokens: 1, output_tokens: 1 }, ...message });
}

export function googleReply(response: object, stream: boolean): Reply {
  return stream ? raw(asEvents([response])) : json(response);
}
