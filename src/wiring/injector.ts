import { container as root, Lifecycle, type InjectionToken } from 'tsyringe';
import { ConfigError, isConfigError, messageOf } from '../core/errors.js';
import { type Constructor } from '../core/types.js';
import { isToolsetClass } from '../decorators/metadata.js';
import { Bindings } from './bindings.js';
import { checkConcrete, checkOneCopy, dependenciesOf } from './dependencies.js';
import type { Disposer } from './disposer.js';
import { nameOf, type Container, type Provider } from './providers.js';
import {
  declaredDependencies,
  intercept,
  isDelayed,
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
  /** Counts uses of what is this manager's own, to tell which singletons can be shared. */
  #privateUses = 0;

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

  /** Makes a toolset instance of the user's the one that other toolsets are given. */
  adopt(instance: object): void {
    if (!this.#instances.has(instance.constructor))
      this.#instances.set(instance.constructor, instance);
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
    if (isToolset) this.#privateUses++;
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
      if (!registrationOf(this.#container, token) && !isDelayed(token)) {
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
      this.#privateUses++;
      return this.#bindings.provide(registration, (type) => this.#construct(type, context));
    }
    const { useClass, useFactory } = registration.provider;
    if (isToolsetClass(useClass)) return this.#construct(useClass, context);
    const isSingleton = registration.options.lifecycle === (Lifecycle.Singleton as number);
    const value = isSingleton
      ? this.#singleton(registration, context)
      : this.#original.resolveRegistration(registration, context);
    if (useFactory && value instanceof Promise) {
      value.catch(() => {});
      throw new ConfigError(
        `${this.#where}: its factory in the container is async, so a Promise would be injected. Move it to \`providers\`, which awaits it.`,
      );
    }
    if (!useClass && !isSingleton) this.#disposer.spare(value);
    return value;
  }

  /** A parent's singleton is shared, unless it depends on something of this manager's: then the manager has its own. */
  #singleton(registration: Registration, context: unknown): unknown {
    if (this.#instances.has(registration)) {
      this.#privateUses++;
      return this.#instances.get(registration);
    }
    const shared = registration.instance;
    if (shared !== undefined && !this.#reachesProvider(registration, new Set())) {
      this.#disposer.spare(shared);
      return shared;
    }
    const usesBefore = this.#privateUses;
    const mark = this.#disposer.mark();
    const value = this.#original.resolveRegistration(
      { ...registration, instance: undefined },
      context,
    );
    if (shared !== undefined || this.#privateUses > usesBefore) {
      this.#instances.set(registration, value);
    } else {
      registration.instance = value;
      this.#disposer.spareSince(mark);
    }
    return value;
  }

  #reachesProvider(
    registration: Registration | undefined,
    seen: Set<unknown>,
    token?: unknown,
  ): boolean {
    if (registration && this.#bindings.has(registration)) return true;
    const { useToken, useClass } = registration?.provider ?? { useClass: token };
    const next = useToken === undefined ? inheritedDependencies(useClass) : [useToken];
    return next.some((dependency) => {
      if (seen.has(dependency)) return false;
      return this.#reachesProvider(
        registrationOf(this.#container, dependency),
        seen.add(dependency),
        dependency,
      );
    });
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

function inheritedDependencies(type: unknown): unknown[] {
  if (typeof type !== 'function' || type === Function.prototype) return [];
  const declared = declaredDependencies(type as Constructor);
  return declared
    ? declared.map((dependency) => dependency?.token)
    : inheritedDependencies(Object.getPrototypeOf(type));
}
