import { cut } from './text.js';
import { isToolOutput, outputAsText } from './tool-output.js';
import type { Json } from './types.js';

const DEEPEST = 500;
/** Any value may take this many characters, however often it repeats its objects. */
export const SMALL_CHARS = 256 * 1024;
const LARGEST_CHARS = 64 * 1024 * 1024;
/** How many times longer than its distinct objects a value's text may be. */
const MOST_GROWTH = 16;

/** What stands for binary data: the data itself, or a note of its size. */
type Bytes = 'base64' | 'note';

/** Gives what stands for an object in a result, or else the object itself. */
type ResultForm = (value: object) => unknown;

let resultForm: ResultForm | undefined;

/** Sets the rules by which results are written. They come from a package, which `core` can't import. */
export function writeResultsBy(form: ResultForm): void {
  resultForm = form;
}

/** The same as `contentOf` for text and small, plain data, to which no class's rules apply. Otherwise undefined. */
export function plainContentOf(data: unknown, limit: number): string | undefined {
  if (typeof data !== 'object' || data === null) return contentOf(data, limit);
  try {
    if (isToolOutput(data) || !isPlain(data, limit)) return undefined;
    return cutTo(JSON.stringify(data), limit);
  } catch {
    return undefined;
  }
}

/** What the model reads for a tool's result: never empty, never longer than `limit`. It doesn't throw. */
export function contentOf(data: unknown, limit: number): string {
  return cutTo(textOf(data, limit), limit);
}

function cutTo(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const notice = `\n[truncated: the result is longer than ${limit} characters. Ask for less.]`;
  // A limit too small to hold the notice bounds the text alone.
  return cut(text, limit > 2 * notice.length ? limit - notice.length : limit) + notice;
}

/**
 * Any value as JSON data, as in `contentOf`, but whole and with every field. Where objects refer to
 * each other so often that the text would be out of all proportion, each is written only once.
 */
export function jsonOf(data: unknown, bytes: Bytes = 'base64'): Json {
  return wholeJson(data, bytes, undefined);
}

/** `jsonOf` for what a tool gives out, such as a result or a preview. What its classes hide is left out. */
export function resultJsonOf(data: unknown, bytes: Bytes = 'base64'): Json {
  return wholeJson(data, bytes, resultForm);
}

/** A result that `JSON.stringify` writes without what its data's classes hide. Its `data` stays as it is. */
export function withSafeJson<Result extends object>(result: Result): Result {
  const { data } = result as { data?: unknown };
  if (typeof data !== 'object' || data === null || 'toJSON' in result) return result;
  if (isPlain(data, SMALL_CHARS)) return result;
  return Object.defineProperty({ ...result }, 'toJSON', { value: safeJson });
}

function safeJson(this: { data: unknown }): object {
  let hasRules = false;
  const json = wholeJson(this.data, 'base64', (value) => {
    const form = resultForm ? resultForm(value) : value;
    hasRules ||= form !== value;
    return form;
  });
  return { ...this, data: hasRules ? json : this.data };
}

function wholeJson(data: unknown, bytes: Bytes, form: ResultForm | undefined): Json {
  const small = new Writer(SMALL_CHARS, bytes, form).text(data);
  if (small.length <= SMALL_CHARS) return JSON.parse(small) as Json;
  const distinct = new Writer(LARGEST_CHARS, bytes, form, new Set()).text(data);
  const room = roomFor(distinct);
  const whole = new Writer(room, bytes, form).text(data);
  return JSON.parse(whole.length <= room ? whole : distinct) as Json;
}

/** The most characters that storing a value may take. */
export function charsAllowed(data: unknown): number {
  return roomFor(new Writer(LARGEST_CHARS, 'note', undefined, new Set()).text(data));
}

function roomFor(distinct: string): number {
  return Math.min(SMALL_CHARS + MOST_GROWTH * distinct.length, LARGEST_CHARS);
}

function textOf(data: unknown, limit: number): string {
  if (typeof data === 'string')
    return data.trim() ? cut(data, limit + 2).toWellFormed() : JSON.stringify(data);
  if (data === undefined) return '{"success":true}';
  try {
    if (isToolOutput(data)) return textOf(outputAsText(data), limit);
    if (isPlain(data, limit)) return JSON.stringify(data);
  } catch {
    // A getter threw. The writer notes which.
  }
  return limit > LARGEST_CHARS
    ? JSON.stringify(resultJsonOf(data, 'note'))
    : new Writer(limit, 'note', resultForm).text(data);
}

function isPlain(data: unknown, limit: number): boolean {
  try {
    return roomAfter(data, Math.min(limit, 1e7), 0) >= 0;
  } catch {
    return false;
  }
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
  readonly #bytes: Bytes;
  readonly #form: ResultForm | undefined;
  /** Where given, the objects that are written already, and so are left out the next time. */
  readonly #written: Set<object> | undefined;

  constructor(limit: number, bytes: Bytes, form: ResultForm | undefined, written?: Set<object>) {
    this.#limit = limit;
    this.#bytes = bytes;
    this.#form = form;
    this.#written = written;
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
      else if (this.#written?.has(value)) this.#out += '"[repeated]"';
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
    if (!(value instanceof Date)) this.#written?.add(value);
    try {
      const plain = standIn(value, this.#limit, this.#bytes, this.#form);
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
function standIn(
  value: object,
  limit: number,
  bytes: Bytes,
  form: ResultForm | undefined,
): unknown {
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) {
    const isBytes = value instanceof Uint8Array || !(Symbol.iterator in value);
    if (!isBytes) return [...(value as Iterable<unknown>)];
    if (bytes === 'note') return `[${value.byteLength} bytes of binary data]`;
    const buffer = ArrayBuffer.isView(value)
      ? Buffer.from(value.buffer, value.byteOffset, value.byteLength)
      : Buffer.from(value);
    return buffer.toString('base64');
  }
  if (value instanceof Error) return { name: value.name, message: value.message };
  const shown = form && !Array.isArray(value) ? form(value) : value;
  if (shown !== value) return shown;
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
