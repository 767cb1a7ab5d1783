import { isRecord, type Json } from './types.js';

/** The value of JSON text, or `undefined` for any other text. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A replacer that makes the order of keys irrelevant. Stored fingerprints depend on its order. */
export function sortKeys(_key: string, value: unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Text that is equal for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, sortKeys) ?? '';
}

/** What `JSON.parse(JSON.stringify(value))` returns. It is several times quicker for small, plain data. */
export function copyJson(value: unknown, depth = 0): Json | undefined {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  if (value === undefined) return undefined;
  // `+ 0` makes a zero of a negative one.
  if (typeof value === 'number') return Number.isFinite(value) ? value + 0 : null;
  if (depth < 20 && typeof value === 'object' && !('toJSON' in value)) {
    if (Array.isArray(value)) return [...value].map((item) => copyJson(item, depth + 1) ?? null);
    if (Object.getPrototypeOf(value) === Object.prototype && !Object.hasOwn(value, '__proto__')) {
      const copy: Record<string, Json> = {};
      for (const key of Object.keys(value)) {
        const field = copyJson((value as Record<string, unknown>)[key], depth + 1);
        if (field !== undefined) copy[key] = field;
      }
      return copy;
    }
  }
  return tryParseJson(JSON.stringify(value)) as Json | undefined;
}
