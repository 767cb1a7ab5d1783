import { nodeCrypto } from '../core/crypto.js';
import { tryParseJson } from '../core/json.js';
import type { ToolResult } from '../core/result.js';
import { isRecord } from '../core/types.js';
import { decode } from '../schema/parse/decode.js';
import { nestsDeeper } from '../schema/parse/limits.js';
import type { ModelToolCall } from './model.js';
import { failedWith } from './turn.js';

const ID_CHARACTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
/** The one length that every provider takes. */
const ID_LENGTH = 9;
const LONGEST_NAME = 64;
const LONGEST_REFUSED = 10_000;
/** JSON.stringify recurses, so it gets nothing deeper. */
const DEEPEST = 256;

/** Gives a new id to each call whose own is empty, or repeated within the reply. */
export function withUniqueIds(calls: readonly ModelToolCall[]): ModelToolCall[] {
  const taken = new Set<string>();
  return calls.map((call) => {
    const id =
      typeof call.id === 'string' && call.id.trim() && !taken.has(call.id) ? call.id : mintId();
    taken.add(id);
    return {
      id,
      name: typeof call.name === 'string' ? call.name : '',
      arguments: asText(call.arguments),
    };
  });
}

/** The call as later requests may hold it: one illegal name or broken argument fails them all. */
export function legalCall(call: ModelToolCall, result: ToolResult | undefined): ModelToolCall {
  const name = call.name.replace(/[^\w-]/g, '_').slice(0, LONGEST_NAME) || 'unnamed';
  // Arguments that were too large to run would overflow the model's context too.
  const tooLarge =
    call.arguments.length > LONGEST_REFUSED && failedWith(result, ['LIMIT_EXCEEDED']);
  return { id: call.id, name, arguments: tooLarge ? '{}' : legalArguments(call.arguments) };
}

/** What the tool was given, where the text could be repaired. */
function legalArguments(text: string): string {
  if (isJsonObject(text)) return text;
  const decoded = decode(text);
  if (!decoded.ok || !isRecord(decoded.value) || nestsDeeper(decoded.value, DEEPEST)) return '{}';
  return JSON.stringify(decoded.value);
}

export function isJsonObject(text: string): boolean {
  return isRecord(tryParseJson(text));
}

/** Some servers give the arguments already parsed. */
export function asText(args: unknown): string {
  if (args === undefined || args === null) return '';
  return typeof args === 'string' ? args : JSON.stringify(args);
}

export function mintId(): string {
  return Array.from(
    { length: ID_LENGTH },
    () => ID_CHARACTERS[nodeCrypto().randomInt(ID_CHARACTERS.length)],
  ).join('');
}
