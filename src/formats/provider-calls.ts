import { isRecord } from '../core/types.js';

/** A Chat Completions call. */
export interface ChatCall {
  id?: string | undefined;
  type?: string | undefined;
  function: { name: string; arguments?: unknown };
}

/** A Chat Completions call to a custom tool. Its input is read as the arguments. */
export interface ChatCustomCall {
  id: string;
  type: 'custom';
  custom: { name: string; input: string };
}

/** A Responses `function_call` item. */
export interface ResponsesCall {
  type?: 'function_call';
  call_id: string;
  name: string;
  arguments: string;
}

/** An Anthropic `tool_use` block. */
export interface AnthropicCall {
  type?: 'tool_use';
  id: string;
  name: string;
  input: unknown;
}

/** A Gemini `functionCall`. */
export interface GeminiCall {
  // Every other field is optional, so without this any item with an id would pass for a call.
  type?: never;
  id?: string | undefined;
  name?: string | undefined;
  args?: Record<string, unknown> | undefined;
}

/** A call from anywhere else. Its arguments are JSON text or an object. */
export interface PlainCall {
  type?: 'function_call';
  id?: string | undefined;
  name: string;
  arguments?: unknown;
}

/** A tool call, as the OpenAI, Anthropic or Gemini SDK gives it, or `{ id, name, arguments }`. */
export type ProviderToolCall =
  | ChatCall
  | ChatCustomCall
  | ResponsesCall
  | AnthropicCall
  | GeminiCall
  | { functionCall: GeminiCall }
  | PlainCall;

/**
 * Reads a call of any provider, and never throws. A missing id or name is `''`: Gemini must not
 * be sent back an id that it didn't give.
 */
export function readCall(raw: unknown): { id: string; name: string; arguments: unknown } {
  let id = '';
  try {
    if (isRecord(raw)) {
      const inner = raw.function ?? raw.functionCall ?? raw.custom;
      const body = isRecord(inner) ? inner : raw;
      // A Responses item has both ids, and its output pairs with `call_id`.
      id = asText(raw.call_id ?? raw.id ?? body.id);
      return { id, name: asText(body.name), arguments: body.arguments ?? body.input ?? body.args };
    }
  } catch {
    // A getter or a proxy threw. With no name, the call is answered as an unknown tool.
  }
  return { id, name: '', arguments: undefined };
}

function asText(value: unknown): string {
  if (typeof value === 'string') return value;
  return typeof value === 'number' ? String(value) : '';
}
