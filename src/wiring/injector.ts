import { container as root, Lifecycle, type InjectionToken } from 'tsyringe';
import { ConfigError, isConfigError, messageOf } from '../core/errors.js';
import { type Constructor } from '../core/types.js';
import { isToolsetClass } from '../decorators/metadata.js';
import { Bindings } from './bindings.js';
import { checkConcrete, checkOneCopy, dependenciesOf } from './dependencies.js';
import type { Disposer } from './disposer.js';
import { nameOf, type Container, type Provider } from './providers.js';
import { isCachingFactory, isOverridden, needsOwnCopy, tokensUsedBy } from './sharing.js';
import {
  intercept,
  undelayed,
  registrationOf,
  type Dependency,
  type Registration,
  type Resolver,
} from './tsyringe-internals.js';

/** One manager's child container. It makes what tsyringe would, but fails where tsyringe would guess. */
export class Injector {
  readonly #container: Container;
  readonly #original: Resolver;
  readonly #disposer: Disposer;
  readonly #bindings: Bindings;
  /** What belongs to this manager alone: by toolset class, or by registration. */
  readonly #instances = new Map<unknown, unknown>();
  /** The tokens being resolved, outermost first. */
  readonly #path: unknown[] = [];
  /** The parent's singletons and caching factories that are being made. */
  readonly #making: Registration[] = [];

  constructor(parent: Container | undefined, providers: readonly Provider[], disposer: Disposer) {
    if (parent !== undefined && typeof parent?.createChildContainer !== 'function') {
      throw new ConfigError('`container` must be a tsyringe container.');
    }
    this.#container = (parent ?? root).createChildContainer();
    this.#disposer = disposer;
    this.#original = intercept(this.#container, {
      resolve: (token, context, isOptional) => this.#resolve(token, context, isOptional),
      resolveRegistration: (registration, context) =>
        this.#resolveRegistration(registration, context),
      construct: (type, context) => this.#construct(type, context),
    });
    this.#bindings = new Bindings(this.#container, providers, disposer);
  }

  start(): Promise<void> {
    return this.#bindings.start();
  }

  /** Runs `work` with the user's own toolset instances as the ones to inject. If it throws, they are forgotten. */
  adopting(instances: readonly object[], work: () => void): void {
    const fresh = instances.filter((instance) => !this.#instances.has(instance.constructor));
    for (const instance of fresh) this.#instances.set(instance.constructor, instance);
    try {
      work();
    } catch (error) {
      for (const instance of fresh) this.#instances.delete(instance.constructor);
      throw error;
    }
  }

  toolset(type: Constructor): object {
    if (!this.#instances.has(type))
      this.#instances.set(type, this.#resolve(type, undefined, false, true));
    return this.#instances.get(type) as object;
  }

  get #where(): string {
    return this.#path.map(nameOf).join(' → ');
  }

  #resolve(
    token: unknown,
    context: unknown,
    isOptional = false,
    isToolset = isToolsetClass(token),
  ): unknown {
    for (const shared of this.#making) this.#noteUse(shared, token);
    if (isToolset && this.#instances.has(token)) return this.#instances.get(token);
    const isCycle = this.#path.includes(token);
    this.#path.push(token);
    try {
      if (isCycle)
        throw new ConfigError(
          `${this.#where}: these depend on each other. Break the cycle, or inject one with delay(() => Class).`,
        );
      if (typeof token === 'function')
        checkOneCopy(token as Constructor, this.#container, this.#where);
      if (!registrationOf(this.#container, token) && undelayed(token) === token) {
        if (typeof token === 'function') {
          if (!isToolset) checkConcrete(token as Constructor, this.#where);
        } else if (!isOptional) {
          throw new ConfigError(
            `${this.#where}: nothing provides the token ${nameOf(token)}. Add { token: ${nameOf(token)}, useClass: … } to \`providers\`.`,
          );
        }
      }
      const value = this.#original.resolve(token, context, isOptional);
      if (isToolset) this.#instances.set(token, value);
      return value;
    } catch (cause) {
      if (isConfigError(cause)) throw cause;
      throw new ConfigError(`${this.#where}: making it failed: ${messageOf(cause)}`, { cause });
    } finally {
      this.#path.pop();
    }
  }

  #resolveRegistration(registration: Registration, context: unknown): unknown {
    if (this.#bindings.has(registration)) {
      return this.#bindings.provide(registration, (type) =>
        isToolsetClass(type) && !registrationOf(this.#container, type)
          ? this.toolset(type)
          : this.#construct(type, context),
      );
    }
    const { useClass, useFactory } = registration.provider;
    if (isToolsetClass(useClass)) return this.#construct(useClass, context);
    if (registration.options.lifecycle === (Lifecycle.Singleton as number))
      return this.#singleton(registration, context);
    const value = isCachingFactory(useFactory)
      ? this.#makeShared(registration, context)
      : this.#original.resolveRegistration(registration, context);
    if (useFactory && value instanceof Promise) {
      value.catch(() => {});
      throw new ConfigError(
        `${this.#where}: its factory in the container is async, so a Promise would be injected. Move it to \`providers\`, which awaits it.`,
      );
    }
    if (!useClass) this.#disposer.spare(value);
    return value;
  }

  /** A parent's singleton is shared, unless it depends on something of this manager's: then the manager has its own. */
  #singleton(registration: Registration, context: unknown): unknown {
    if (this.#instances.has(registration)) return this.#instances.get(registration);
    if (registration.instance !== undefined && !needsOwnCopy(registration, this.#container)) {
      this.#disposer.spare(registration.instance);
      return registration.instance;
    }
    const mark = this.#disposer.mark();
    const value = this.#makeShared(registration, context);
    if (needsOwnCopy(registration, this.#container)) {
      this.#instances.set(registration, value);
    } else {
      registration.instance = value;
      this.#disposer.spareSince(mark);
    }
    return value;
  }

  /** Makes a parent's value, without keeping it on the registration, and notes what it resolves. */
  #makeShared(registration: Registration, context: unknown): unknown {
    this.#making.push(registration);
    try {
      return this.#original.resolveRegistration({ ...registration, instance: undefined }, context);
    } finally {
      this.#making.pop();
    }
  }

  #noteUse(shared: Registration, token: unknown): void {
    if (shared.provider.useFactory && isOverridden(token, this.#container, shared)) {
      throw new ConfigError(
        `${this.#where}: its instanceCachingFactory would keep this manager's ${nameOf(token)} for every manager. Move that factory to \`providers\`.`,
      );
    }
    tokensUsedBy.set(shared, (tokensUsedBy.get(shared) ?? new Set()).add(token));
  }

  #construct(type: unknown, context: unknown): unknown {
    if (typeof type !== 'function') return this.#original.construct(type, context);
    const isListed = this.#path.at(-1) === type;
    const where = isListed ? this.#where : [...this.#path, type].map(nameOf).join(' → ');
    const values = dependenciesOf(type as Constructor, where).map(
      (dependency) => dependency && this.#inject(dependency, context),
    );
    const instance: unknown = Reflect.construct(type, values);
    this.#disposer.own(instance);
    return instance;
  }

  #inject(
    { token, multiple, isOptional, transform, transformArgs = [] }: Dependency,
    context: unknown,
  ): unknown {
    const isBound = registrationOf(this.#container, token) !== undefined;
    let value: unknown;
    if (!multiple) value = this.#resolve(token, context, isOptional);
    else if (isBound) value = this.#container.resolveAll(token as InjectionToken);
    else value = isOptional ? [] : [this.#resolve(token, context)];
    if (!transform) return value;
    const transformer = this.#original.resolve(transform, context) as {
      transform(...args: unknown[]): unknown;
    };
    return transformer.transform(value, ...transformArgs);
  }
}
