// Stored arguments are JSON, but a tool gets what its own parser makes, such as a class's instance.
// So the parser builds them again, and the result counts only if it equals what was stored.
import { canonicalJson } from '../core/json.js';
import type { ArgumentLimits } from '../core/parameters.js';
import { jsonOf } from '../core/serialise.js';
import { isRecord, type Json } from '../core/types.js';
import { decodeInput } from '../schema/parse/parser.js';
import type { StageCall } from './call.js';
import { within } from './deadline.js';

/** The arguments as they were when they were stored, or `undefined` if the tool no longer gives them. */
export async function restoreArguments(
  call: StageCall,
  { input: given, args }: { input?: Json | undefined; args: Json },
): Promise<object | undefined> {
  const { spec, policy } = call.tool;
  const { limits } = call.batch.runtime;
  const input = given === undefined ? args : given;
  const written = repaired(input, limits);
  const parse = async (from: unknown): Promise<object | undefined> => {
    const parsing = spec.parameters.parse(structuredClone(from), limits);
    const parsed = await within(Promise.resolve(parsing), policy.timeoutMs, call.signal);
    if (parsed.ok) keepDefaults(parsed.value, args, written);
    return parsed.ok ? parsed.value : undefined;
  };
  const asStored = (value: object | undefined): object | undefined =>
    value && isSame(jsonOf(value), args) ? value : undefined;

  const fresh = await parse(input);
  // A transform, as of "tomorrow", may come out anew too. Its stored value then serves as its input.
  return (
    asStored(fresh) ??
    (fresh && asStored(await parse(withStored(written, jsonOf(fresh), args)))) ??
    asStored(await parse(args))
  );
}

/** The value of arguments as they came, with their JSON repaired. */
export function repaired(input: unknown, limits: ArgumentLimits): unknown {
  const decoded = decodeInput(input, limits);
  return decoded.ok ? decoded.value : undefined;
}

export function isSame(one: unknown, other: unknown): boolean {
  return canonicalJson(one) === canonicalJson(other);
}

export function fieldOf(holder: unknown, key: string | number): unknown {
  const isObject = typeof holder === 'object' && holder !== null;
  return isObject && Object.hasOwn(holder, key)
    ? (holder as Record<string, unknown>)[key]
    : undefined;
}

/** Where the input gave no value, puts the stored one in place of a default that was made anew. */
export function keepDefaults(parsed: unknown, stored: unknown, input: unknown): void {
  if (typeof stored !== 'object' || stored === null) return;
  for (const [key, value] of Object.entries(stored)) {
    const made = fieldOf(parsed, key);
    const given = fieldOf(input, key);
    if (typeof value === 'object') keepDefaults(made, value, given);
    else if (given !== undefined && given !== null) continue;
    else if (made instanceof Date) made.setTime(Date.parse(String(value)));
    else if (typeof made === 'bigint') Reflect.set(parsed as object, key, BigInt(value));
    else if (typeof made === typeof value) Reflect.set(parsed as object, key, value);
  }
}

/** The input, with the stored value wherever parsing it gave another. */
function withStored(input: unknown, parsed: unknown, stored: unknown): unknown {
  if (stored === undefined || isSame(parsed, stored)) return input;
  const part = (value: unknown, key: string | number): unknown =>
    withStored(value, fieldOf(parsed, key), fieldOf(stored, key));
  if (Array.isArray(input) && Array.isArray(stored)) return input.map(part);
  if (!isRecord(input) || !isRecord(stored)) return stored;
  return Object.fromEntries(Object.entries(input).map(([key, value]) => [key, part(value, key)]));
}
