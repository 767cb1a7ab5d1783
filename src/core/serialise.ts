import { cut } from './text.js';
import { isToolOutput, outputAsText } from './tool-output.js';
import type { Json } from './types.js';

const DEEPEST = 500;

/** What the model reads for a tool's result: never empty, never longer than `limit`. It doesn't throw. */
export function contentOf(data: unknown, limit: number): string {
  const text = textOf(data, limit);
  if (text.length <= limit) return text;
  const notice = `\n[truncated: the result is longer than ${limit} characters. Ask for less.]`;
  // A limit too small to hold the notice bounds the text alone.
  return cut(text, limit > 2 * notice.length ? limit - notice.length : limit) + notice;
}

/** Any value as JSON data, by the rules of `contentOf`, but whole: bytes become base64. */
export function jsonOf(data: unknown): Json {
  return JSON.parse(new Writer(Infinity).text(data)) as Json;
}

function textOf(data: unknown, limit: number): string {
  if (typeof data === 'string')
    return data.trim() ? cut(data, limit + 2).toWellFormed() : JSON.stringify(data);
  if (data === undefined) return '{"success":true}';
  try {
    if (isToolOutput(data)) return textOf(outputAsText(data), limit);
    if (roomAfter(data, Math.min(limit, 1e7), 0) >= 0) return JSON.stringify(data);
  } catch {
    // A getter threw. The writer notes which.
  }
  return new Writer(Math.min(limit, Number.MAX_SAFE_INTEGER)).text(data);
}

/** Negative unless the value is small, plain data, which `JSON.stringify` writes faithfully. */
function roomAfter(value: unknown, room: number, depth: number): number {
  if (typeof value === 'string') return room - value.length - 1;
  if (typeof value === 'number') return Number.isFinite(value) ? room - 1 : -1;
  if (typeof value !== 'object')
    return typeof value === 'boolean' || value === undefined ? room - 1 : -1;
  room--;
  if (value === null) return room;
  if (depth > 64) return -1;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && room >= 0; index++)
      room = roomAfter(value[index], room, depth + 1);
    return room;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return value instanceof Date ? room : -1;
  for (const key in value) {
    room = roomAfter((value as Record<string, unknown>)[key], room, depth + 1);
    if (room < 0) break;
  }
  return room;
}

/** Writes JSON for what `JSON.stringify` would drop or throw on, and stops once past its limit. */
class Writer {
  #out = '';
  readonly #open = new Set<object>();
  readonly #limit: number;

  constructor(limit: number) {
    this.#limit = limit;
  }

  text(value: unknown): string {
    this.#write(value);
    return this.#out;
  }

  #write(value: unknown): void {
    const before = this.#out;
    try {
      if (typeof value !== 'object' || value === null) this.#out += this.#scalar(value);
      else if (this.#open.has(value)) this.#out += '"[circular]"';
      else if (this.#open.size > DEEPEST) this.#out += '"[nested too deeply]"';
      else this.#object(value);
    } catch {
      this.#out = `${before}"[unreadable]"`;
    }
  }

  #scalar(value: unknown): string {
    if (typeof value === 'string') return JSON.stringify(cut(value, this.#limit + 2));
    if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value)))
      return `"${value}"`;
    return JSON.stringify(value) ?? 'null';
  }

  #object(value: object): void {
    this.#open.add(value);
    try {
      const plain = standIn(value, this.#limit);
      if (plain !== value) this.#write(plain);
      else if (Array.isArray(value)) this.#items(value);
      else this.#fields(value);
    } finally {
      this.#open.delete(value);
    }
  }

  #items(items: unknown[]): void {
    this.#out += '[';
    for (let index = 0; index < items.length && this.#out.length <= this.#limit; index++) {
      if (index > 0) this.#out += ',';
      this.#write(items[index]);
    }
    this.#out += ']';
  }

  #fields(object: object): void {
    let separator = '';
    this.#out += '{';
    for (const key of Object.keys(object)) {
      if (this.#out.length > this.#limit) break;
      const field = readField(object, key);
      if (field === undefined || typeof field === 'function' || typeof field === 'symbol') continue;
      this.#out += `${separator}${JSON.stringify(key)}:`;
      separator = ',';
      this.#write(field);
    }
    this.#out += '}';
  }
}

function readField(object: object, key: string): unknown {
  try {
    return Reflect.get(object, key);
  } catch {
    return '[unreadable]';
  }
}

/** The plainer value that an object is written as, or the object itself. */
function standIn(value: object, limit: number): unknown {
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) {
    const isBytes = value instanceof Uint8Array || !(Symbol.iterator in value);
    if (!isBytes) return [...(value as Iterable<unknown>)];
    if (limit < Infinity) return `[${value.byteLength} bytes of binary data]`;
    const bytes = ArrayBuffer.isView(value)
      ? Buffer.from(value.buffer, value.byteOffset, value.byteLength)
      : Buffer.from(value);
    return bytes.toString('base64');
  }
  if (value instanceof Error) return { name: value.name, message: value.message };
  if ('toJSON' in value && typeof value.toJSON === 'function') return value.toJSON();
  if (value instanceof Set) return [...value];
  if (value instanceof Map) {
    const keyTypes = new Set(Array.from(value.keys(), (key) => typeof key));
    const fitsObject =
      keyTypes.size === 0 ||
      (keyTypes.size === 1 && (keyTypes.has('string') || keyTypes.has('number')));
    return fitsObject ? Object.fromEntries(value) : [...value];
  }
  if (Symbol.iterator in value && 'next' in value)
    return take(value as Iterable<unknown>, Math.min(limit, 1e6));
  // As `{}`, these would read as an empty result.
  if (value instanceof Promise) return '[a promise that was not awaited]';
  if (isStream(value)) return '[a stream that was not read]';
  if (value instanceof RegExp) return String(value);
  const isBoxed = value instanceof String || value instanceof Number || value instanceof Boolean;
  return isBoxed ? value.valueOf() : value;
}

/** An SDK's page of results is async iterable too, but has its data in fields. */
function isStream(value: object): boolean {
  // Naming `Response` would load all of `fetch`.
  if (Reflect.get(value, Symbol.toStringTag) === 'Response') return true;
  return Symbol.asyncIterator in value && ('pipe' in value || Object.keys(value).length === 0);
}

/** The first items of an iterator, such as `map.values()`, which may have no end. */
function take(iterator: Iterable<unknown>, count: number): unknown[] {
  const items: unknown[] = [];
  for (const item of iterator) if (items.push(item) >= count) break;
  return items;
}
