import type { TypeShape } from '../../core/signature.js';
import { textOf, unsupported } from './shape-algebra.js';

interface Entry {
  name: string;
  read: () => TypeShape;
  shape?: TypeShape;
  isRecursive?: boolean;
  isReentered?: boolean;
}

/** Past these, a type is growing without end, as `type A<T> = { next: A<T[]> }` does. */
interface Limits {
  maxDepth: number;
  maxTypes: number;
}

// A bigger type is stored once and referred to, or a web of types would grow exponentially.
const MAX_INLINE_CHARS = 20_000;

/** Reads each interface or alias once for a signature, and ties the knots of recursive ones. */
export class NamedTypes {
  /** The name of each shape that was read. */
  readonly names: Map<TypeShape, string> = new Map();
  readonly #definitions = new Map<string, TypeShape>();
  readonly #byNode = new Map<object, Map<string, Entry>>();
  readonly #byName = new Map<string, Entry>();
  readonly #limits: Limits;
  #depth = 0;
  isExhausted = false;

  constructor(limits: Limits = { maxDepth: 64, maxTypes: 500 }) {
    this.#limits = limits;
  }

  shapeOf(node: object, name: string, args: TypeShape[], read: () => TypeShape): TypeShape {
    const instances = this.#byNode.get(node) ?? new Map<string, Entry>();
    this.#byNode.set(node, instances);
    const key = JSON.stringify(args);
    const known = instances.get(key);
    if (known?.shape) return known.shape;
    if (known) {
      known.isRecursive = true;
      return { kind: 'ref', name: known.name };
    }
    if (
      this.#depth >= this.#limits.maxDepth ||
      this.#byName.size >= this.#limits.maxTypes ||
      key.length > 5 * MAX_INLINE_CHARS
    ) {
      this.isExhausted = true;
      return unsupported(name, 'it is too large, or expands without end');
    }

    const entry: Entry = { name: this.#freeName(name), read };
    instances.set(key, entry);
    this.#byName.set(entry.name, entry);
    this.#depth++;
    const shape = read();
    this.#depth--;
    if (!this.names.has(shape)) this.names.set(shape, entry.name);
    if (!entry.isRecursive && textOf(shape).length <= MAX_INLINE_CHARS) {
      return (entry.shape = shape);
    }
    this.#definitions.set(entry.name, shape);
    this.names.set(shape, entry.name);
    return (entry.shape = { kind: 'ref', name: entry.name });
  }

  /** What a reference stands for, unless it is still being read. */
  finished(name: string): TypeShape | undefined {
    return this.#definitions.get(name);
  }

  /** What a reference stands for. One still being read, such as a base, is read once more. */
  expand(name: string): TypeShape {
    const done = this.#definitions.get(name);
    if (done) return done;
    const entry = this.#byName.get(name)!;
    if (entry.isReentered) return unsupported(name, 'it is defined by a change to itself');
    entry.isReentered = true;
    const shape = entry.read();
    entry.isReentered = false;
    return shape;
  }

  /** What all the references so far stand for. */
  stored(): { definitions?: Record<string, TypeShape> } {
    return this.#definitions.size > 0 ? { definitions: Object.fromEntries(this.#definitions) } : {};
  }

  #freeName(name: string): string {
    let free = name;
    for (let count = 2; this.#byName.has(free); count++) free = `${name}${count}`;
    return free;
  }
}
