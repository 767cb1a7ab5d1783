import { ConfigError } from '../core/errors.js';
import { NeedsCall } from './call-scope.js';
import type { Lifetimes } from './lifetimes.js';
import { nameOf, type Container } from './providers.js';
import { isOverridden, needsOwnCopy, tokensUsedBy } from './sharing.js';
import {
  describeRegistration,
  keepValue,
  keepingNothing,
  type Registration,
  type Resolver,
} from './tsyringe-internals.js';

/** What the containers above a manager provide. Nothing of one manager's, or one call's, is left in them. */
export class ParentBindings {
  readonly #container: Container;
  readonly #original: Resolver;
  readonly #lifetimes: Lifetimes;
  readonly #where: () => string;
  /** The singletons and caching factories that are being made. */
  readonly #making: Registration[] = [];

  constructor(container: Container, original: Resolver, lifetimes: Lifetimes, where: () => string) {
    this.#container = container;
    this.#original = original;
    this.#lifetimes = lifetimes;
    this.#where = where;
  }

  provide(registration: Registration, context: unknown): unknown {
    const { lifetime, useClass, factory } = describeRegistration(registration);
    const resolve = (given = registration) => this.#original.resolveRegistration(given, context);
    if (lifetime === 'singleton' || lifetime === 'container') {
      return this.#lifetimes.sharedOrElse(
        registration,
        lifetime === 'singleton' ? () => this.#singleton(registration, context) : resolve,
        (call) => call.get(registration, () => resolve(keepingNothing(registration))),
      );
    }
    const value = factory
      ? this.#fromFactory(
          factory === 'caching' ? () => this.#makeShared(registration, context) : resolve,
        )
      : resolve();
    if (!useClass) this.#lifetimes.managerDisposer.spare(value);
    return value;
  }

  /** Notes a token that is being resolved, against whatever shared thing it goes into. */
  noteUse(token: unknown): void {
    for (const shared of this.#making) {
      if (describeRegistration(shared).factory && isOverridden(token, this.#container, shared)) {
        throw new ConfigError(
          `${this.#where()}: its instanceCachingFactory would keep this manager's ${nameOf(token)} for every manager. Move that factory to \`providers\`.`,
        );
      }
      tokensUsedBy.set(shared, (tokensUsedBy.get(shared) ?? new Set()).add(token));
    }
  }

  /** There is no telling whether a factory keeps its result, so it is never given a call's dependencies. */
  #fromFactory(run: () => unknown): unknown {
    const refusal = (problem: string) =>
      new ConfigError(`${this.#where()}: its factory in the container ${problem}`);
    let value: unknown;
    try {
      value = this.#lifetimes.outsideCalls(run);
    } catch (error) {
      if (!(error instanceof NeedsCall)) throw error;
      throw refusal(
        "needs something with scope: 'call', and might keep it. Move it to `providers`.",
      );
    }
    if (!(value instanceof Promise)) return value;
    value.catch(() => {});
    throw refusal(
      'is async, so a Promise would be injected. Move it to `providers`, which awaits it.',
    );
  }

  /** A singleton is shared, unless it depends on something of this manager's: then the manager has its own. */
  #singleton(registration: Registration, context: unknown): unknown {
    const { shared, managerDisposer } = this.#lifetimes;
    if (shared.has(registration)) return shared.get(registration);
    const { kept } = describeRegistration(registration);
    if (kept !== undefined && !needsOwnCopy(registration, this.#container)) {
      managerDisposer.spare(kept);
      return kept;
    }
    const mark = managerDisposer.mark();
    const value = this.#makeShared(registration, context);
    if (needsOwnCopy(registration, this.#container)) {
      shared.set(registration, value);
    } else {
      keepValue(registration, value);
      managerDisposer.spareSince(mark);
    }
    return value;
  }

  /** Makes a value without keeping it on the registration, and notes what it resolves. */
  #makeShared(registration: Registration, context: unknown): unknown {
    this.#making.push(registration);
    try {
      return this.#original.resolveRegistration(keepingNothing(registration), context);
    } finally {
      this.#making.pop();
    }
  }
}
