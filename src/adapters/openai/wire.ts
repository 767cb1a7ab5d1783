// What the two APIs share: the shape of a protocol, and lenient readers for what servers send.
import type { ModelReply, ModelRequest, Usage } from '../../agent/model.js';
import { isRecord, type Json } from '../../core/types.js';

export type Fields = Record<string, unknown>;

/** Who is asked, and how. */
export interface Target {
  readonly model: string;
  /** Marks what this API, endpoint and model sent, so that it goes back to them and no other. */
  readonly origin: string;
  readonly isOpenAI: boolean;
  /** Mistral's models have stricter rules for a history, wherever they are served. */
  readonly isMistral: boolean;
  readonly stream: boolean;
  readonly strict: boolean;
  readonly settings: Readonly<Fields>;
}

/** Puts one reply together from its payloads: the events of a stream, or one whole body. */
export interface ReplyReader {
  /** Throws a `ReportedFailure` for an error that the payload carries. */
  add(payload: Fields): void;
  /** Whether the server has said that the reply is over. */
  readonly finished: boolean;
  reply(): ModelReply;
}

/** An error that came in the body of a successful response. */
export class ReportedFailure extends Error {
  readonly error: Fields;

  constructor(error: unknown) {
    const fields = isRecord(error) ? error : { message: error };
    super(textOf(fields.message) || 'no reason given');
    this.error = fields;
  }
}

/** What a message keeps for the target, if the target sent it. */
export function nativeFor(target: Target, native: Json | undefined): Fields | undefined {
  return isRecord(native) && native.origin === target.origin ? native : undefined;
}

/** The caller's settings, less those that servers refuse in a request with no tools. */
export function settingsFor({ settings }: Target, { tools }: ModelRequest): Fields {
  if (tools.length > 0) return settings;
  const { tool_choice: _choice, parallel_tool_calls: _parallel, ...rest } = settings;
  return rest;
}

export function usageOf(input: unknown, output: unknown, total: unknown): Usage {
  const inputTokens = countOf(input);
  const outputTokens = countOf(output);
  return { inputTokens, outputTokens, totalTokens: countOf(total) || inputTokens + outputTokens };
}

export function fieldsOf(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

export function listOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

function countOf(value: unknown): number {
  return typeof value === 'number' && value > 0 ? value : 0;
}
