import { randomInt } from 'node:crypto';
import { isRecord } from '../core/types.js';
import type { ModelToolCall } from './model.js';

const ID_CHARACTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
/** The one length that every provider takes. */
const ID_LENGTH = 9;
const LONGEST_NAME = 64;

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
export function legalCall(call: ModelToolCall): ModelToolCall {
  const name = call.name.replace(/[^\w-]/g, '_').slice(0, LONGEST_NAME) || 'unnamed';
  return { id: call.id, name, arguments: isJsonObject(call.arguments) ? call.arguments : '{}' };
}

export function isJsonObject(text: string): boolean {
  try {
    return isRecord(JSON.parse(text));
  } catch {
    return false;
  }
}

/** Some servers give the arguments already parsed. */
export function asText(args: unknown): string {
  if (args === undefined || args === null) return '';
  return typeof args === 'string' ? args : JSON.stringify(args);
}

function mintId(): string {
  return Array.from(
    { length: ID_LENGTH },
    () => ID_CHARACTERS[randomInt(ID_CHARACTERS.length)],
  ).join('');
}
