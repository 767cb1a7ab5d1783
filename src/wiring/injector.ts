import { container as root, type InjectionToken } from 'tsyringe';
import { ConfigError, isConfigError, messageOf } from '../core/errors.js';
import type { Constructor } from '../core/types.js';
import { isToolsetClass } from '../decorators/metadata.js';
import { Bindings } from './bindings.js';
import { NeedsCall } from './call-scope.js';
import { checkProvided, dependenciesOf } from './dependencies.js';
import type { Disposer } from './disposer.js';
import { Lifetimes } from './lifetimes.js';
import { ParentBindings } from './parent-bindings.js';
import { nameOf, type Container, type Provider } from './providers.js';
import { dependsOn } from './sharing.js';
import type { ToolsetInstances } from './toolset-instances.js';
import * as tsyringe from './tsyringe-internals.js';

/** Gives one argument of a constructor. */
type Argument = () => unknown;

/** One manager's child container. It makes what tsyringe would, but fails where tsyringe would guess. */
export class Injector {
  readonly #container: Container;
  readonly #original: tsyringe.Resolver;
  readonly #lifetimes: Lifetimes;
  readonly #bindings: Bindings;
  readonly #parents: ParentBindings;
  /** The arguments of each class that is made for every call. Those that need no call are made once. */
  readonly #plans = new Map<unknown, Argument[]>();
  /** The tokens being resolved, outermost first. */
  readonly #path: unknown[] = [];

  constructor(parent: Container | undefined, providers: readonly Provider[], disposer: Disposer) {
    if (parent !== undefined && typeof parent?.createChildContainer !== 'function') {
      throw new ConfigError('`container` must be a tsyringe container.');
    }
    const container = (this.#container = (parent ?? root).createChildContainer());
    const where = (): string => this.#where();
    this.#original = tsyringe.intercept(container, {
      resolve: (token, context, isOptional) => this.#resolve(token, context, isOptional),
      resolveRegistration: (registration, context) => this.#provide(registration, context),
      construct: (type, context) => this.#construct(type, context),
    });
    this.#lifetimes = new Lifetimes(container, disposer, where);
    this.#bindings = new Bindings(container, providers, disposer);
    this.#parents = new ParentBindings(container, this.#original, this.#lifetimes, where);
  }

  start(): Promise<void> {
    return this.#bindings.start();
  }

  /** Runs `work` with the user's own toolset instances as the ones to inject. If it throws, they are forgotten. */
  adopting(instances: readonly object[], work: () => void): void {
    this.#lifetimes.adopting(instances, () => {
      // Only a factory may ever ask for such a class, and a missing token mustn't wait for that.
      for (const [registration, provider] of this.#bindings.providers) {
        if (provider.scope && 'useClass' in provider && this.#bindings.isForCalls(provider.token))
          unlessForCalls(() => this.#provide(registration, undefined));
      }
      work();
    });
  }

  toolset(type: Constructor): ToolsetInstances {
    const resolve = () => this.#resolve(type, undefined, false, true) as object;
    const made = unlessForCalls(resolve);
    if (made) return { shared: made.value };
    return { open: (context, receive) => this.#lifetimes.open(context, () => receive(resolve())) };
  }

  #where(last: unknown = this.#path.at(-1)): string {
    return (this.#path.at(-1) === last ? this.#path : [...this.#path, last])
      .map(nameOf)
      .join(' → ');
  }

  #resolve(
    token: unknown,
    context: unknown,
    isOptional = false,
    isToolset = isToolsetClass(token),
  ): unknown {
    this.#parents.noteUse(token);
    if (isToolset && this.#lifetimes.shared.has(token)) return this.#lifetimes.shared.get(token);
    const isCycle = this.#path.includes(token);
    this.#path.push(token);
    try {
      if (isCycle)
        throw new ConfigError(
          `${this.#where()}: these depend on each other. Break the cycle, or inject one with delay(() => Class).`,
        );
      if (!this.#plans.has(token))
        checkProvided(token, this.#container, { isToolset, isOptional }, () => this.#where());
      const resolve = () => this.#original.resolve(token, context, isOptional);
      return isToolset ? this.#lifetimes.once(token, resolve) : resolve();
    } catch (cause) {
      // During a call, what a factory throws is the call's own failure, and may be a ToolError.
      if (isConfigError(cause) || this.#lifetimes.isInCall) throw cause;
      throw new ConfigError(`${this.#where()}: making it failed: ${messageOf(cause)}`, { cause });
    } finally {
      this.#path.pop();
    }
  }

  #provide(registration: tsyringe.Registration, context: unknown): unknown {
    const lifetimes = this.#lifetimes;
    const provider = this.#bindings.providers.get(registration);
    if (!provider) {
      const { useClass } = tsyringe.describeRegistration(registration);
      return isToolsetClass(useClass)
        ? this.#construct(useClass, context)
        : this.#parents.provide(registration, context);
    }
    if ('useValue' in provider) {
      lifetimes.managerDisposer.spare(provider.useValue);
      return provider.useValue;
    }
    if ('useFactory' in provider) {
      return lifetimes.sharedOrElse(
        registration,
        () => this.#bindings.sharedValue(registration),
        (call) => this.#bindings.valueFor(call, provider),
      );
    }
    const type = provider.useClass;
    if (provider.scope) return this.#construct(type, context, provider);
    return lifetimes.once(registration, () =>
      isToolsetClass(type) && !tsyringe.registrationOf(this.#container, type)
        ? this.#resolve(type, context)
        : this.#construct(type, context),
    );
  }

  /** With `forCalls`, its provider, the class is made for each call whatever it depends on. */
  #construct(type: unknown, context: unknown, forCalls?: Provider): unknown {
    if (typeof type !== 'function') return this.#original.construct(type, context);
    const key = forCalls ?? type;
    const instantiate = (plan: Argument[]): unknown => {
      const instance: unknown = Reflect.construct(
        type,
        plan.map((argument) => argument()),
      );
      this.#lifetimes.disposer.own(instance);
      return instance;
    };
    if (!this.#plans.has(key)) {
      let needsCall = forCalls !== undefined;
      const plan = dependenciesOf(type as Constructor, this.#where(type)).map((dependency) => {
        const made = unlessForCalls(() => dependency && this.#inject(dependency, context));
        if (made) return () => made.value;
        needsCall = true;
        return () => this.#inject(dependency!, undefined);
      });
      if (!needsCall) return instantiate(plan);
      this.#plans.set(key, plan);
    }
    return this.#lifetimes.call().get(key, () => instantiate(this.#plans.get(key)!));
  }

  #inject(dependency: tsyringe.Dependency, context: unknown): unknown {
    const { token, multiple, isOptional, transform, transformArgs = [] } = dependency;
    const isBound = tsyringe.registrationOf(this.#container, token) !== undefined;
    let value: unknown;
    if (!multiple) value = this.#delayedForCall(token) ?? this.#resolve(token, context, isOptional);
    else if (isBound) value = this.#container.resolveAll(token as InjectionToken);
    else value = isOptional ? [] : [this.#resolve(token, context)];
    if (!transform) return value;
    const transformer = this.#original.resolve(transform, context) as {
      transform(...args: unknown[]): unknown;
    };
    return transformer.transform(value, ...transformArgs);
  }

  /** A `delay()` resolves when it is first used, so one that leads to a call's provider must keep that call. */
  #delayedForCall(token: unknown): unknown {
    const target = tsyringe.undelayed(token) as InjectionToken;
    if (target === token) return undefined;
    if (!dependsOn([target], this.#container, (each) => this.#bindings.isForCalls(each)))
      return undefined;
    const call = this.#lifetimes.call();
    const make = () => call.get(token, () => call.container.resolve(target));
    call.makeLater(make);
    return tsyringe.delayedProxy(token, make);
  }
}

function unlessForCalls<T>(make: () => T): { value: T } | undefined {
  try {
    return { value: make() };
  } catch (error) {
    if (error instanceof NeedsCall) return undefined;
    throw error;
  }
}
