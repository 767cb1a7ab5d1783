import type { Json } from '../core/types.js';

/** Marks what JSON has no form for: `{ "$type": "Date", "value": "2026-01-31T00:00:00.000Z" }`. */
export const TAG = '$type';
const DEEPEST = 500;

type JsonObject = { [key: string]: Json };

/** A value that can't be kept, or stored data that can't be read. */
export class CodecError extends Error {
  /** The way to the value, outermost first. */
  readonly steps: { key: string | number; holder: object }[] = [];

  /** Says what is wrong and where, as in "cart.items[0] is a function". */
  describe(root: string): string {
    const seen = new Set<object>();
    let path = root;
    for (const { key, holder } of this.steps) {
      if (seen.has(holder)) return `${path} refers back to what holds it`;
      seen.add(holder);
      path += typeof key === 'number' ? `[${key}]` : `.${key}`;
    }
    return `${this instanceof TooLarge ? root : path} ${this.message}`;
  }
}

/** The data is larger than the encoder's limit. */
class TooLarge extends CodecError {
  constructor(limit: number) {
    super(`is larger than the limit of ${limit} bytes (stateBytes)`);
  }
}

/** Copies plain data, `Date`, `Map`, `Set` and `BigInt` into a JSON tree that shares nothing with it. */
export class Encoder {
  /** The fewest bytes that the JSON could take. */
  #least = 0;
  #numbers = 0;
  readonly #limit: number;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Throws if the finished tree is past the limit. It measures only where in doubt. */
  checkSize(tree: Json): void {
    // An escape makes one unit six bytes, and a number takes at most 25.
    if (this.#least * 6 + this.#numbers * 25 + 64 <= this.#limit) return;
    if (Buffer.byteLength(JSON.stringify(tree)) > this.#limit) throw new TooLarge(this.#limit);
  }

  encode(value: unknown, depth = 0): Json {
    switch (typeof value) {
      case 'string':
        this.#least += value.length + 2;
        return value;
      case 'number':
        this.#numbers++;
        if (Object.is(value, -0)) return this.#tagged('Number', '-0');
        return Number.isFinite(value) ? value : this.#tagged('Number', String(value));
      case 'boolean':
        this.#least += 4;
        return value;
      case 'object':
        if (value !== null) return this.#object(value, depth);
        this.#least += 4;
        return null;
      case 'bigint':
        return this.#tagged('BigInt', this.encode(String(value)));
      case 'undefined':
        this.#least += 20;
        return { [TAG]: 'undefined' };
      default:
        throw new CodecError(`is a ${typeof value}`);
    }
  }

  /** Encodes an object's own fields, whatever its class. */
  fields(value: object, depth = 0): JsonObject {
    const copy: Record<string, unknown> = { ...value };
    if (Object.getOwnPropertySymbols(copy).length > 0)
      throw new CodecError('has a symbol for a key');
    let key = '';
    try {
      for (key in copy) {
        this.#least += key.length + 4;
        copy[key] = this.encode(copy[key], depth + 1);
      }
    } catch (error) {
      throw withStep(error, key, value);
    }
    return copy as JsonObject;
  }

  #object(value: object, depth: number): Json {
    if (depth > DEEPEST) throw new CodecError(`is nested more than ${DEEPEST} deep`);
    if (++this.#least > this.#limit) throw new TooLarge(this.#limit);
    const prototype = Object.getPrototypeOf(value) as object | null;
    if (prototype === Object.prototype) {
      const fields = this.fields(value, depth);
      return TAG in fields ? this.#tagged('Object', fields) : fields;
    }
    if (prototype === Array.prototype) return this.#items(value as unknown[], value, depth);
    if (prototype === null) return this.#tagged('Dictionary', this.fields(value, depth));
    if (prototype === Date.prototype)
      return this.#tagged('Date', this.encode((value as Date).toJSON()));
    if (prototype === Map.prototype || prototype === Set.prototype) {
      const items = this.#items([...(value as Iterable<unknown>)], value, depth);
      return this.#tagged(prototype === Map.prototype ? 'Map' : 'Set', items);
    }
    throw new CodecError(
      `is an instance of ${value.constructor?.name || 'a class'} (store a plain copy, such as { ...value })`,
    );
  }

  #items(items: unknown[], holder: object, depth: number): Json[] {
    if ((this.#least += items.length) > this.#limit) throw new TooLarge(this.#limit);
    const copy: Json[] = [];
    try {
      for (let index = 0; index < items.length; index++)
        copy.push(this.encode(items[index], depth + 1));
    } catch (error) {
      throw withStep(error, copy.length, holder);
    }
    return copy;
  }

  #tagged(type: string, value: Json): Json {
    this.#least += 20;
    return { [TAG]: type, value };
  }
}

/** Makes a fresh value from what an `Encoder` gave. */
export function decode(tree: Json): unknown {
  if (typeof tree !== 'object' || tree === null) return tree;
  if (Array.isArray(tree)) return tree.map(decode);
  return tree[TAG] === undefined ? decodeFields(tree) : decodeTagged(tree[TAG], tree.value);
}

function decodeFields(tree: JsonObject): Record<string, unknown> {
  const copy: Record<string, unknown> = { ...tree };
  let key = '';
  try {
    for (key in copy) {
      const field = copy[key] as Json;
      if (typeof field === 'object') copy[key] = decode(field);
    }
  } catch (error) {
    throw withStep(error, key, tree);
  }
  return copy;
}

function decodeTagged(type: Json, value: Json | undefined): unknown {
  if (type === 'undefined') return undefined;
  if (typeof value === 'string') {
    if (type === 'Date' && !Number.isNaN(Date.parse(value))) return new Date(value);
    if (type === 'BigInt' && /^-?\d+$/.test(value)) return BigInt(value);
    if (type === 'Number' && /^(NaN|-?Infinity|-0)$/.test(value)) return Number(value);
  } else if (Array.isArray(value)) {
    if (type === 'Set') return new Set(value.map(decode));
    if (type === 'Map' && value.every((entry) => Array.isArray(entry) && entry.length === 2)) {
      return new Map(value.map(decode) as [unknown, unknown][]);
    }
  } else if (value === null) {
    if (type === 'Date') return new Date(NaN);
  } else if (typeof value === 'object') {
    if (type === 'Object') return decodeFields(value);
    if (type === 'Dictionary') return Object.setPrototypeOf(decodeFields(value), null);
  }
  throw new CodecError(`isn't a valid value of "${TAG}": ${JSON.stringify(type)}`);
}

function withStep(error: unknown, key: string | number, holder: object): unknown {
  if (error instanceof CodecError) error.steps.unshift({ key, holder });
  return error;
}
