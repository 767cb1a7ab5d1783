import type { CallContext } from '../core/context.js';
import { ConfigError, isToolError } from '../core/errors.js';
import { providerRefusals } from '../core/tool.js';
import { isThenable } from '../core/types.js';
import type { Disposer } from './disposer.js';
import type { Container } from './providers.js';

/** Thrown outside a call by what needs one. Whatever was being made is then made for each call too. */
export class NeedsCall extends ConfigError {
  constructor(where: string) {
    super(
      `${where} is made for each call, and was asked for outside one. Inject it through a constructor, or resolve it in a factory's own body.`,
    );
  }
}

/** Stops what is being made until an async factory has finished. Making is synchronous, so it starts again. */
class Waiting extends Error {
  readonly until: Promise<unknown>;

  constructor(until: Promise<unknown>) {
    super("An async provider isn't ready yet. Let this error pass, and the factory is run again.");
    this.until = until;
  }
}

/** What has been made for one attempt at a call. */
export class CallScope {
  readonly context: CallContext;
  readonly disposer: Disposer;
  /** What its factories resolve from. */
  readonly container: Container;
  readonly #values = new Map<unknown, unknown>();
  readonly #pending = new Map<unknown, Promise<unknown>>();
  readonly #later: (() => unknown)[] = [];
  #isClosed = false;

  constructor(context: CallContext, disposer: Disposer, container: Container) {
    this.context = context;
    this.disposer = disposer;
    this.container = container;
    // A factory may pass on one of the caller's own objects.
    for (const local of Object.values(context.locals)) disposer.spare(local);
  }

  /** The attempt's one value for a key. */
  get(key: unknown, make: () => unknown): unknown {
    if (this.#values.has(key)) return this.#values.get(key);
    if (this.#isClosed)
      throw new ConfigError('A dependency was asked for after its call had ended.');
    const value = make();
    this.#values.set(key, value);
    return value;
  }

  /** Like `get`, but a promise is waited for. `own` hears of the value once it is there. */
  fromFactory(key: unknown, factory: () => unknown, own: (value: unknown) => void): unknown {
    const keep = (value: unknown): unknown => {
      own(value);
      this.#values.set(key, value);
      return value;
    };
    return this.get(key, () => {
      let pending = this.#pending.get(key);
      if (!pending) {
        const given = factory();
        if (!isThenable(given)) return keep(given);
        pending = untilMade(() => given, factory).then(keep);
        // What needed it may fail for another reason before it waits.
        pending.catch(() => {});
        this.#pending.set(key, pending);
      }
      throw new Waiting(pending);
    });
  }

  /** Has something made before the method starts, though not now. */
  makeLater(make: () => unknown): void {
    this.#later.push(make);
  }

  /** Runs `make` to its end, and then what was left for later. */
  async fill(make: () => void): Promise<void> {
    try {
      await untilMade(make);
      for (const later of this.#later) await untilMade(() => void later());
    } catch (error) {
      if (isToolError(error)) providerRefusals.add(error);
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#pending.values());
    await this.disposer.dispose("Disposing of a call's dependencies");
  }
}

async function untilMade(first: () => unknown, again = first): Promise<unknown> {
  for (let make = first; ; make = again) {
    try {
      return await make();
    } catch (error) {
      if (!(error instanceof Waiting)) throw error;
      await error.until;
    }
  }
}
