import { messageOf } from '../core/errors.js';
import { methodsOf } from '../decorators/metadata.js';

/** Remembers what a manager or a call made, to dispose of it in reverse order. */
export class Disposer {
  readonly #owned: (() => unknown)[] = [];
  /** What was seen before, whether it is owned or someone else's. */
  readonly #known = new WeakSet<object>();
  readonly #parent: Disposer | undefined;

  /** What `parent` has seen isn't this one's to dispose of. */
  constructor(parent?: Disposer) {
    this.#parent = parent;
  }

  own(value: unknown, dispose = disposalOf(value)): void {
    if (!dispose || this.#known.has(value as object)) return;
    if (this.#parent && this.#parent.#known.has(value as object)) return;
    this.#known.add(value as object);
    this.#owned.push(dispose);
  }

  /** Marks a value as someone else's, in case a factory passes it on. */
  spare(value: unknown): void {
    if (disposalOf(value)) this.#known.add(value as object);
  }

  mark(): number {
    return this.#owned.length;
  }

  /** Gives up what was made since a mark, because it went into a shared singleton. */
  spareSince(mark: number): void {
    this.#owned.length = mark;
  }

  /** Disposes of everything, even if some of it fails. */
  async dispose(what = 'Closing the manager'): Promise<void> {
    const errors: unknown[] = [];
    for (const dispose of this.#owned.splice(0).reverse()) {
      try {
        await dispose();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0)
      throw new AggregateError(errors, `${what} failed: ${errors.map(messageOf).join('; ')}`);
  }
}

function disposalOf(value: unknown): (() => unknown) | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  for (const key of ['dispose', Symbol.asyncDispose, Symbol.dispose]) {
    const method: unknown = key in value && Reflect.get(value, key);
    if (typeof method === 'function' && !isTool(value, key))
      return () => Reflect.apply(method, value, []);
  }
  return undefined;
}

/** A tool may be called `dispose` too. */
function isTool(holder: object | null, key: string | symbol): boolean {
  return (
    holder !== null &&
    (methodsOf(holder)?.has(key) || isTool(Object.getPrototypeOf(holder) as object | null, key))
  );
}
