// What the two APIs share: the shape of a protocol, and lenient readers for what servers send.
import type { ModelReply, ModelRequest, Usage } from '../../index.js';
import { isRecord, type Json } from '../../core/types.js';

export type Fields = Record<string, unknown>;

/** Who is asked, and how. */
export interface Target {
  readonly api: 'responses' | 'chat';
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
  /** Throws a `ReportedFailure` if the payload says that the reply failed. */
  add(payload: Fields): void;
  /** Whether the server has said that the reply is over. */
  readonly finished: boolean;
  reply(): ModelReply;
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

/** Reads a reply's usage, in which the two APIs have their own words for input and output. */
export function usageOf(usage: Fields, input: string, output: string): Usage {
  const inputTokens = countOf(usage[`${input}_tokens`]);
  const outputTokens = countOf(usage[`${output}_tokens`]);
  // DeepSeek, Moonshot and SGLang have fields of their own.
  const cached =
    fieldsOf(usage[`${input}_tokens_details`]).cached_tokens ??
    usage.prompt_cache_hit_tokens ??
    usage.cached_tokens;
  const reasoning =
    fieldsOf(usage[`${output}_tokens_details`]).reasoning_tokens ?? usage.reasoning_tokens;
  return {
    inputTokens,
    outputTokens,
    totalTokens: countOf(usage.total_tokens) || inputTokens + outputTokens,
    ...(typeof cached === 'number' && { cachedInputTokens: countOf(cached) }),
    ...(typeof reasoning === 'number' && { reasoningTokens: countOf(reasoning) }),
  };
}

/** Some servers give a call's arguments already parsed. */
export function argumentsOf(value: unknown): string {
  return typeof value === 'string' ? value : value === null ? '' : (JSON.stringify(value) ?? '');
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
