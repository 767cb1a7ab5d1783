import type { InjectionToken } from 'tsyringe';
import type { CallContext } from '../core/context.js';
import { ConfigError, messageOf } from '../core/errors.js';
import { isThenable } from '../core/types.js';
import { NeedsCall, type CallScope } from './call-scope.js';
import type { Disposer } from './disposer.js';
import { checkProvider, nameOf, type Container, type Provider } from './providers.js';
import { registrationOf, type Registration } from './tsyringe-internals.js';

type FactoryProvider = Extract<Provider, { useFactory: unknown }>;

interface Factory {
  readonly provider: FactoryProvider;
  /** It has `scope: 'call'`, or was seen to resolve something that has. */
  isForCalls: boolean;
  made?: { value: unknown };
  /** Set while it runs, if it is async. */
  pending?: Promise<void> | undefined;
}

/** A manager's providers, and what their factories give. */
export class Bindings {
  readonly #container: Container;
  readonly #disposer: Disposer;
  readonly providers = new Map<Registration, Provider>();
  readonly #factories = new Map<Registration, Factory>();

  constructor(container: Container, providers: readonly Provider[], disposer: Disposer) {
    this.#container = container;
    this.#disposer = disposer;
    providers.forEach((provider, index) => {
      checkProvider(provider, index);
      // A placeholder: the injector goes by the provider in its place.
      container.register(provider.token as InjectionToken, { useValue: provider });
      const registration = registrationOf(container, provider.token)!;
      this.providers.set(registration, provider);
      if ('useFactory' in provider)
        this.#factories.set(registration, { provider, isForCalls: provider.scope === 'call' });
    });
  }

  /** Whether a token's own provider is known to be made for each call. */
  isForCalls(token: unknown): boolean {
    const registration = registrationOf(this.#container, token);
    if (!registration) return false;
    const provider = this.providers.get(registration);
    return this.#factories.get(registration)?.isForCalls ?? provider?.scope === 'call';
  }

  /** Runs the factories in order, and awaits the async ones. One that a later provider replaces is skipped. */
  async start(): Promise<void> {
    for (const [registration, factory] of this.#factories) {
      if (registrationOf(this.#container, factory.provider.token) !== registration) continue;
      this.#runOnce(factory);
      await factory.pending;
    }
  }

  /** A factory's one value. It throws `NeedsCall` if each call has its own. */
  sharedValue(registration: Registration): unknown {
    const factory = this.#factories.get(registration)!;
    const name = nameOf(factory.provider.token);
    this.#runOnce(factory);
    if (factory.made) return factory.made.value;
    if (factory.isForCalls) throw new NeedsCall(name);
    throw new ConfigError(
      `The async factory for ${name} hasn't finished. Put that provider before the one that needs it.`,
    );
  }

  valueFor(call: CallScope, provider: FactoryProvider): unknown {
    return call.fromFactory(
      provider,
      () => provider.useFactory(call.container, call.context),
      (value) => own(call.disposer, provider, value),
    );
  }

  #runOnce(factory: Factory): void {
    if (factory.isForCalls || factory.made || factory.pending) return;
    const { provider } = factory;
    const keep = (value: unknown): void => {
      factory.made = { value };
      factory.pending = undefined;
      own(this.#disposer, provider, value);
    };
    const fail = (cause: unknown): void => {
      if (cause instanceof NeedsCall) {
        factory.isForCalls = true;
        return;
      }
      const hint =
        provider.useFactory.length > 1 ? " Only with scope: 'call' is it given a context." : '';
      throw new ConfigError(
        `The factory for ${nameOf(provider.token)} failed: ${messageOf(cause)}${hint}`,
        { cause },
      );
    };
    try {
      const value = provider.useFactory(this.#container, undefined as unknown as CallContext);
      if (!isThenable(value)) return keep(value);
      factory.pending = Promise.resolve(value).then(keep, fail);
      // Start-up may fail for another reason before it awaits this.
      factory.pending.catch(() => {});
    } catch (error) {
      fail(error);
    }
  }
}

function own(disposer: Disposer, provider: FactoryProvider, value: unknown): void {
  if (!provider.dispose) return disposer.own(value);
  disposer.spare(value);
  const dispose = (): unknown => provider.dispose!(value);
  disposer.own(dispose, dispose);
}
