import type { ArgumentLimits, Refused } from '../../core/parameters.js';
import { setOwn } from '../../core/types.js';
import type { Decoded } from './decode.js';
import { tooDeep, tooLarge } from './limits.js';
import type { Key } from './reading.js';
import { pathText, refusal } from './refusal.js';

/** Copies arguments that came as a value into plain JSON data, within the limits. A cycle is too deep. */
export function copyInput(input: unknown, limits: ArgumentLimits): Decoded | Refused {
  const copier = new Copier(limits);
  const value = copier.copy(input);
  return copier.refused ?? { ok: true, value, json: undefined, repairs: undefined };
}

class Copier {
  refused: Refused | undefined;
  /** The size as JSON, escapes aside. */
  #bytes = 0;
  readonly #path: Key[] = [];

  constructor(readonly limits: ArgumentLimits) {}

  copy(given: unknown): unknown {
    const value = typeof given === 'object' && given !== null ? jsonFormOf(given) : given;
    if (typeof value === 'string') {
      this.#spend(Buffer.byteLength(value) + 2);
    } else if (typeof value === 'number' || typeof value === 'boolean' || value == null) {
      this.#spend(String(value ?? null).length);
    } else if (typeof value !== 'object' || !(Array.isArray(value) || isDataObject(value))) {
      const type = Object.prototype.toString.call(value).slice(8, -1);
      this.refused = refusal([`${pathText(this.#path)}: expected JSON data, got a ${type}`], false);
    } else if (this.#path.length >= this.limits.argumentDepth) {
      this.refused = tooDeep(this.limits);
    } else {
      return Array.isArray(value) ? this.#array(value) : this.#object(value);
    }
    return value ?? null;
  }

  #array(items: unknown[]): unknown[] {
    const copy: unknown[] = [];
    this.#spend(Math.max(2, items.length + 1));
    for (let index = 0; index < items.length && !this.refused; index++) {
      copy.push(this.#at(index, items[index]));
    }
    return copy;
  }

  #object(object: object): object {
    const copy: Record<string, unknown> = {};
    this.#spend(1);
    let empty = true;
    for (const key of Object.keys(object)) {
      const value = (object as Record<string, unknown>)[key];
      if (value === undefined) continue;
      empty = false;
      this.#spend(Buffer.byteLength(key) + 4);
      if (this.refused) break;
      setOwn(copy, key, this.#at(key, value));
    }
    if (empty) this.#spend(1);
    return copy;
  }

  #at(key: Key, value: unknown): unknown {
    this.#path.push(key);
    const copy = this.copy(value);
    this.#path.pop();
    return copy;
  }

  #spend(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > this.limits.argumentBytes) this.refused ??= tooLarge(this.limits);
  }
}

function jsonFormOf(value: { toJSON?: unknown }): unknown {
  if (value instanceof Date && Number.isNaN(value.getTime())) return String(value);
  return typeof value.toJSON === 'function' ? value.toJSON() : value;
}

/** Not a Map, a Set, a promise or the like, whose content a copy would silently lose. */
function isDataObject(value: object): boolean {
  return Object.prototype.toString.call(value) === '[object Object]';
}
