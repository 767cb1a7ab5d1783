import type { InjectionToken } from 'tsyringe';
import { ConfigError, messageOf } from '../core/errors.js';
import { isThenable, type Constructor } from '../core/types.js';
import type { Disposer } from './disposer.js';
import { checkProvider, nameOf, type Container, type Provider } from './providers.js';
import { registrationOf, type Registration } from './tsyringe-internals.js';

interface Binding {
  readonly provider: Provider;
  made?: { value: unknown };
  /** Set while its async factory runs. */
  pending?: Promise<void> | undefined;
}

type Factory = (container: Container) => unknown;

/** A manager's providers, and the one value that each gives. */
export class Bindings {
  readonly #container: Container;
  readonly #disposer: Disposer;
  readonly #bindings = new Map<Registration, Binding>();

  constructor(container: Container, providers: readonly Provider[], disposer: Disposer) {
    this.#container = container;
    this.#disposer = disposer;
    providers.forEach((provider, index) => {
      checkProvider(provider, index);
      // A placeholder: the injector asks `provide` in its place.
      container.register(provider.token as InjectionToken, { useValue: provider });
      this.#bindings.set(registrationOf(container, provider.token)!, { provider });
    });
  }

  has(registration: Registration): boolean {
    return this.#bindings.has(registration);
  }

  /** Runs the factories in order, and awaits the async ones. One that a later provider replaces is skipped. */
  async start(): Promise<void> {
    for (const [registration, binding] of this.#bindings) {
      const { provider } = binding;
      if (
        !('useFactory' in provider) ||
        registrationOf(this.#container, provider.token) !== registration
      )
        continue;
      if (!binding.made && !binding.pending) this.#callFactory(binding, provider.useFactory);
      await binding.pending;
    }
  }

  provide(registration: Registration, construct: (type: Constructor<unknown>) => unknown): unknown {
    const binding = this.#bindings.get(registration)!;
    const { provider } = binding;
    if ('useValue' in provider) {
      this.#disposer.spare(provider.useValue);
      return provider.useValue;
    }
    if ('useClass' in provider) binding.made ??= { value: construct(provider.useClass) };
    else if (!binding.made && !binding.pending) this.#callFactory(binding, provider.useFactory);
    if (binding.made) return binding.made.value;
    throw new ConfigError(
      `The async factory for ${nameOf(provider.token)} hasn't finished. Put that provider before the one that needs it.`,
    );
  }

  #callFactory(binding: Binding, factory: Factory): void {
    const keep = (value: unknown): void => {
      binding.made = { value };
      binding.pending = undefined;
      this.#disposer.own(value);
    };
    const fail = (cause: unknown): never => {
      throw new ConfigError(
        `The factory for ${nameOf(binding.provider.token)} failed: ${messageOf(cause)}`,
        { cause },
      );
    };
    try {
      const value = factory(this.#container);
      if (!isThenable(value)) return keep(value);
      binding.pending = Promise.resolve(value).then(keep, fail);
      // Start-up may fail for another reason before it awaits this.
      binding.pending.catch(() => {});
    } catch (error) {
      fail(error);
    }
  }
}
