import { digest } from '../core/crypto.js';
import { canonicalJson } from '../core/json.js';
import type { ToolFailure, ToolResult } from '../core/result.js';
import { charsAllowed, jsonOf, resultJsonOf, SMALL_CHARS } from '../core/serialise.js';
import { isToolOutput, toolOutput, type OutputPart } from '../core/tool-output.js';
import type { Json } from '../core/types.js';
import { decode, Encoder } from '../store/codec.js';

/** A result as a receipt or a decision keeps it. An error's cause isn't kept. */
export type StoredResult = { content: string } & (
  | { data: Json }
  | { parts: Json }
  | { error: ToolFailure }
);

/** Encodes a value exactly where the codec can, and otherwise as the JSON that the model would read. */
export function encodeValue(value: unknown): Json {
  return encode(value, jsonOf);
}

/** `encodeValue` for what a tool gives out. What its classes hide isn't stored. */
export function encodeResult(data: unknown): Json {
  return encode(data, resultJsonOf);
}

/** The codec takes no class's instance, so a value that holds one always goes through `toJson`. */
function encode(value: unknown, toJson: typeof jsonOf): Json {
  const exact = tryEncode(value, SMALL_CHARS) ?? tryEncode(value, charsAllowed(value));
  if (exact) return exact.tree;
  const json = toJson(value, 'note');
  return (tryEncode(json, Infinity) ?? { tree: JSON.stringify(json) }).tree;
}

/** Encodes a class's instance as plain data, and keeps its dates. */
export function withoutClasses(args: object): Json {
  try {
    return encodeValue(structuredClone(args));
  } catch {
    return encodeValue(args);
  }
}

export function tryEncode(value: unknown, limit: number): { tree: Json } | undefined {
  try {
    return { tree: new Encoder(limit).encode(value) };
  } catch {
    return undefined;
  }
}

export function storeResult(result: ToolResult): StoredResult {
  const { content } = result;
  if (!result.success) {
    const { cause: _cause, ...error } = result.error;
    return { content, error };
  }
  return isToolOutput(result.data)
    ? { content, parts: encodeValue(result.data.parts) }
    : { content, data: encodeResult(result.data) };
}

export function restoreResult(
  call: { id: string; name: string },
  stored: StoredResult,
): ToolResult {
  const base = { toolCallId: call.id, name: call.name, content: stored.content };
  if ('error' in stored) return { ...base, success: false, error: { ...stored.error } };
  const data =
    'parts' in stored ? toolOutput(...(decode(stored.parts) as OutputPart[])) : decode(stored.data);
  return { ...base, success: true, data };
}

/** The same for equal arguments, whatever the order of their keys. */
export function fingerprint(tool: string, args: unknown): string {
  return digest(textOf(tool, args));
}

function textOf(tool: string, args: unknown): string {
  return canonicalJson([tool, jsonOf(args)]);
}

/** Tells whether two calls ask for the same thing. */
export interface Fingerprints {
  /** Of the validated arguments. */
  fingerprint: string;
  /** Of the arguments as they came, which stay the same where a default is generated anew. */
  inputFingerprint?: string | undefined;
}

export function fingerprintsOf(call: {
  name: string;
  args: object;
  arguments: unknown;
}): Fingerprints {
  const [args, input] = [
    textOf(call.name, call.args),
    textOf(call.name, parsedIfJson(call.arguments)),
  ];
  const print = digest(args);
  return { fingerprint: print, inputFingerprint: input === args ? print : digest(input) };
}

export function inputFingerprint(call: { name: string; arguments: unknown }): string {
  return fingerprint(call.name, parsedIfJson(call.arguments));
}

export function isSameRequest(stored: Partial<Fingerprints>, now: Fingerprints): boolean {
  return stored.fingerprint === now.fingerprint || stored.inputFingerprint === now.inputFingerprint;
}

function parsedIfJson(input: unknown): unknown {
  try {
    return typeof input === 'string' ? JSON.parse(input) : input;
  } catch {
    return input;
  }
}
