// The real provider packages on loopback, and replies in each provider's form, whole or streamed.
import { crc32 } from 'node:zlib';
import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { asEvents, json, raw, serve, type Reply } from '../../adapters/openai/loopback.js';

type Block = { type: string } & Record<string, unknown>;
export interface AnthropicMessage {
  content: Block[];
  stop_reason: string;
  usage?: Record<string, unknown>;
}

/** A reply of the Converse API. A block is `{ text }`, `{ toolUse }` or `{ reasoningContent }`. */
export interface BedrockMessage {
  content: {
    text?: string;
    toolUse?: { toolUseId: string; name: string; input: unknown };
    reasoningContent?: { reasoningText: { text: string; signature: string } };
  }[];
  stopReason: string;
}
/** An event's name and its payload. A name that ends in `Exception` is a failure inside the stream. */
export type BedrockEvent = [name: string, payload: object];

const BEDROCK_USAGE = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };

export async function anthropic(...replies: Reply[]) {
  const { baseURL, requests } = await serve(...replies);
  return { requests, model: createAnthropic({ baseURL, apiKey: 'none' })('claude-sonnet-4-5') };
}

export async function google(...replies: Reply[]) {
  const { baseURL, requests } = await serve(...replies);
  const provider = createGoogleGenerativeAI({ baseURL, apiKey: 'none' });
  return { requests, model: provider('gemini-2.5-flash') };
}

/** `model` is Claude, and `provider` gives any other. */
export async function bedrock(...replies: Reply[]) {
  const { baseURL, requests } = await serve(...replies);
  const provider = createAmazonBedrock({ baseURL, region: 'us-east-1', apiKey: 'none' });
  return { requests, provider, model: provider('us.anthropic.claude-sonnet-4-5-20250929-v1:0') };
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

export function bedrockEvents({ content, stopReason }: BedrockMessage): BedrockEvent[] {
  const blocks = content.flatMap(({ text, toolUse, reasoningContent }, contentBlockIndex) => {
    const thought = reasoningContent?.reasoningText;
    const deltas = [
      ...(text?.split(/(?= )/) ?? []).map((piece) => ({ text: piece })),
      toolUse && { toolUse: { input: JSON.stringify(toolUse.input) } },
      thought && { reasoningContent: { text: thought.text } },
      thought && { reasoningContent: { signature: thought.signature } },
    ];
    const events = deltas
      .filter(Boolean)
      .map((delta): BedrockEvent => ['contentBlockDelta', { contentBlockIndex, delta }]);
    if (toolUse) {
      const start = { toolUse: { toolUseId: toolUse.toolUseId, name: toolUse.name } };
      events.unshift(['contentBlockStart', { contentBlockIndex, start }]);
    }
    events.push(['contentBlockStop', { contentBlockIndex }]);
    return events;
  });
  return [
    ['messageStart', { role: 'assistant' }],
    ...blocks,
    ['messageStop', { stopReason }],
    ['metadata', { usage: BEDROCK_USAGE }],
  ];
}

export function bedrockStream(events: BedrockEvent[]): Reply {
  return (response) =>
    response
      .writeHead(200, { 'content-type': 'application/vnd.amazon.eventstream' })
      .end(Buffer.concat(events.map(asFrame)));
}

export function bedrockReply(message: BedrockMessage, stream: boolean): Reply {
  if (stream) return bedrockStream(bedrockEvents(message));
  const { content, stopReason } = message;
  const output = { message: { role: 'assistant', content } };
  return json({ output, stopReason, usage: BEDROCK_USAGE });
}

/** AWS's binary framing: two lengths and their checksum, headers, the payload, and a checksum of all. */
function asFrame([name, payload]: BedrockEvent): Buffer {
  const kind = name.endsWith('Exception') ? 'exception' : 'event';
  const header = (key: string, value: string) =>
    String.fromCharCode(key.length) + key + String.fromCharCode(7, 0, value.length) + value;
  const headers = header(':message-type', kind) + header(`:${kind}-type`, name);
  const rest = Buffer.from(headers + JSON.stringify(payload));
  const frame = Buffer.concat([Buffer.alloc(12), rest, Buffer.alloc(4)]);
  frame.writeUInt32BE(frame.length, 0);
  frame.writeUInt32BE(headers.length, 4);
  frame.writeUInt32BE(crc32(frame.subarray(0, 8)), 8);
  frame.writeUInt32BE(crc32(frame.subarray(0, -4)), frame.length - 4);
  return frame;
}
