import type { InjectionToken } from 'tsyringe';
import type { CallContext } from '../core/context.js';
import type { CallDependencies } from '../core/tool.js';
import { CallScope, NeedsCall } from './call-scope.js';
import { Disposer } from './disposer.js';
import type { Container } from './providers.js';

/**
 * Decides how long each thing that a manager makes lives. It is first tried outside any call. If
 * that needs a call, at any depth, it is made for each call from then on.
 */
export class Lifetimes {
  /** What this manager has one of: by toolset class, or by registration. */
  readonly shared = new Map<unknown, unknown>();
  readonly managerDisposer: Disposer;
  readonly #container: Container;
  readonly #where: () => string;
  readonly #forCalls = new Set<unknown>();
  /** The call that is being served. Resolving is synchronous, so there is only ever one. */
  #call: CallScope | undefined;

  constructor(container: Container, disposer: Disposer, where: () => string) {
    this.#container = container;
    this.managerDisposer = disposer;
    this.#where = where;
  }

  get isInCall(): boolean {
    return this.#call !== undefined;
  }

  /** The owner of what is made now. */
  get disposer(): Disposer {
    return this.#call?.disposer ?? this.managerDisposer;
  }

  call(): CallScope {
    if (!this.#call) throw new NeedsCall(this.#where());
    return this.#call;
  }

  /** The manager's one value for a key, or else the call's. */
  once(key: unknown, make: () => unknown): unknown {
    const keep = (): unknown => {
      if (!this.shared.has(key)) this.shared.set(key, make());
      return this.shared.get(key);
    };
    return this.sharedOrElse(key, keep, (call) => call.get(key, make));
  }

  sharedOrElse(key: unknown, share: () => unknown, forCall: (call: CallScope) => unknown): unknown {
    if (!this.#forCalls.has(key)) {
      try {
        return this.outsideCalls(share);
      } catch (error) {
        if (!(error instanceof NeedsCall)) throw error;
        this.#forCalls.add(key);
      }
    }
    return forCall(this.call());
  }

  outsideCalls(work: () => unknown): unknown {
    return this.#during(undefined, work);
  }

  /** Starts one attempt's scope, and runs `make` in it. */
  open(context: CallContext, make: () => void): CallDependencies {
    const container = this.#container;
    const view = Object.assign(Object.create(container) as Container, {
      resolve: (token: InjectionToken) => this.#during(call, () => container.resolve(token)),
      resolveAll: (token: InjectionToken) => this.#during(call, () => container.resolveAll(token)),
    });
    const call: CallScope = new CallScope(context, new Disposer(this.managerDisposer), view);
    return { ready: call.fill(() => this.#during(call, make)), close: () => call.close() };
  }

  /** Runs `work` with these instances as the shared ones of their classes. If it throws, they are forgotten. */
  adopting(instances: readonly object[], work: () => void): void {
    const fresh = instances.filter((instance) => !this.shared.has(instance.constructor));
    for (const instance of fresh) {
      this.shared.set(instance.constructor, instance);
      this.managerDisposer.spare(instance);
    }
    try {
      work();
    } catch (error) {
      for (const instance of fresh) this.shared.delete(instance.constructor);
      throw error;
    }
  }

  #during(call: CallScope | undefined, work: () => unknown): unknown {
    const outer = this.#call;
    this.#call = call;
    try {
      return work();
    } finally {
      this.#call = outer;
    }
  }
}
