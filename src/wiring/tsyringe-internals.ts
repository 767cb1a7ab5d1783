// The one file that reaches into tsyringe 4. Its public API can't tell a missing binding from a
// class to instantiate, or keep one child's overrides out of the root's singletons.
import {
  container as root,
  instanceCachingFactory,
  Lifecycle,
  type DependencyContainer,
} from 'tsyringe';
import { instance, typeInfo } from 'tsyringe/dist/cjs/dependency-container.js';
import { ConfigError } from '../core/errors.js';
import type { Constructor } from '../core/types.js';

declare const OPAQUE: unique symbol;

/** One binding in a container. Only this file sees inside it. */
export interface Registration {
  readonly [OPAQUE]: never;
}

interface RegistrationFields extends Registration {
  provider: { useClass?: unknown; useToken?: unknown; useValue?: unknown; useFactory?: unknown };
  options: { lifecycle: Lifecycle };
  instance?: unknown;
}

/** The private methods through which a container does all its work. */
export interface Resolver {
  resolve(token: unknown, context?: unknown, isOptional?: boolean): unknown;
  resolveRegistration(registration: Registration, context: unknown): unknown;
  construct(type: unknown, context: unknown): unknown;
}

interface Internal extends Resolver {
  parent?: Internal;
  _registry: { entries(): Iterable<[unknown, Registration[]]> };
  getRegistration(token: unknown): Registration | null;
}

/** One constructor parameter, as `@inject` and its relatives or the compiler describe it. */
export interface Dependency {
  token: unknown;
  multiple?: boolean;
  isOptional?: boolean;
  transform?: unknown;
  transformArgs?: unknown[];
}

const open = (container: DependencyContainer): Internal => container as unknown as Internal;

/** Routes one container's work through `hooks`, and gives the methods that they replace. */
export function intercept(container: DependencyContainer, hooks: Resolver): Resolver {
  checkInternals(container);
  const target = open(container);
  const original: Resolver = {
    resolve: target.resolve.bind(target),
    resolveRegistration: target.resolveRegistration.bind(target),
    construct: target.construct.bind(target),
  };
  Object.assign(target, hooks);
  return original;
}

/** Refuses a tsyringe whose private members aren't the ones that this file uses. */
function checkInternals(container: DependencyContainer): void {
  const child = container.createChildContainer().register('probe', { useValue: 0 });
  const probe: Partial<Internal> = open(child);
  const registration = probe.getRegistration?.('probe') as Partial<RegistrationFields> | undefined;
  const [missing] =
    Object.entries({
      resolveRegistration: typeof probe.resolveRegistration === 'function',
      construct: typeof probe.construct === 'function',
      parent: probe.parent === open(container),
      _registry: typeof probe._registry?.entries === 'function',
      getRegistration:
        registration?.provider?.useValue === 0 && 'lifecycle' in Object(registration.options),
      typeInfo: typeof typeInfo?.has === 'function',
    }).find(([, isAsExpected]) => !isAsExpected) ?? [];
  if (!missing) return;
  throw new ConfigError(
    `This tsyringe's private \`${missing}\` isn't what decotool expects, so overrides could be lost. Run: npm install tsyringe@4.10`,
  );
}

const CACHING_FACTORY = String(instanceCachingFactory(() => undefined));

/** What a registration provides, and for how long. A caching factory keeps its first result for every container. */
export function describeRegistration(registration: Registration): {
  useClass: unknown;
  useToken: unknown;
  factory: 'caching' | 'plain' | undefined;
  lifetime: 'singleton' | 'container' | undefined;
  /** The value that it keeps for its lifetime, once that is made. */
  kept: unknown;
} {
  const { provider, options, instance: kept } = registration as RegistrationFields;
  const { useClass, useToken, useFactory } = provider;
  const isCaching = typeof useFactory === 'function' && String(useFactory) === CACHING_FACTORY;
  const isScoped = options.lifecycle === Lifecycle.ContainerScoped;
  return {
    useClass,
    useToken,
    factory: isCaching ? 'caching' : useFactory ? 'plain' : undefined,
    lifetime:
      options.lifecycle === Lifecycle.Singleton ? 'singleton' : isScoped ? 'container' : undefined,
    kept,
  };
}

export function keepValue(registration: Registration, value: unknown): void {
  (registration as RegistrationFields).instance = value;
}

/** A copy to resolve, which makes a new value and leaves the original as it is. */
export function keepingNothing(registration: Registration): Registration {
  return { ...registration, instance: undefined } as RegistrationFields;
}

export function registrationOf(
  container: DependencyContainer,
  token: unknown,
): Registration | undefined {
  return open(container).getRegistration(token) ?? undefined;
}

/** The tokens that a container and its ancestors have bindings for. */
export function tokensOf(container: DependencyContainer): unknown[] {
  const tokens: unknown[] = [];
  for (let link: Internal | undefined = open(container); link; link = link.parent) {
    for (const [token, registrations] of link._registry.entries())
      if (registrations.length > 0) tokens.push(token);
  }
  return tokens;
}

/** Whether a class lacks `@injectable()`. A bundler may give us another copy of the table, and then we can't tell. */
export function isUndecorated(type: Constructor): boolean {
  return instance === root && !typeInfo.has(type);
}

/** What a class's own constructor is declared to take. A hole is a parameter that nothing describes. */
export function declaredDependencies(type: Constructor): (Dependency | undefined)[] | undefined {
  const types = Reflect.getOwnMetadata('design:paramtypes', type) as unknown[] | undefined;
  const tokens = Reflect.getOwnMetadata('injectionTokens', type) as
    | Record<number, unknown>
    | undefined;
  if (!types && !tokens) return undefined;
  return Array.from(Object.assign([...(types ?? [])], tokens), toDependency);
}

/** Whether a class, or one that it extends, says what its constructor takes. */
export function inheritsDependencies(type: Constructor): boolean {
  return (
    Reflect.hasMetadata('design:paramtypes', type) || Reflect.hasMetadata('injectionTokens', type)
  );
}

/** What a `delay()` injects: a stand-in that calls `make` when it is first used. */
export function delayedProxy(token: unknown, make: () => unknown): unknown {
  return (token as { createProxy(make: () => unknown): unknown }).createProxy(make);
}

/** The class behind a `delay()`, or any other token as it is. */
export function undelayed(token: unknown): unknown {
  const isDelayed = typeof token === 'object' && token !== null && 'createProxy' in token;
  return isDelayed ? (token as unknown as { wrap(): unknown }).wrap() : token;
}

/** The container, this one or an ancestor, that holds a registration. */
export function ownerOf(
  container: DependencyContainer,
  registration: Registration,
): DependencyContainer {
  const { parent, _registry } = open(container);
  const holdsIt = [..._registry.entries()].some(([, registrations]) =>
    registrations.includes(registration),
  );
  return holdsIt || !parent
    ? container
    : ownerOf(parent as unknown as DependencyContainer, registration);
}

function toDependency(entry: unknown): Dependency | undefined {
  if (entry === undefined) return undefined;
  if (typeof entry !== 'object' || entry === null || !('token' in entry)) return { token: entry };
  // @injectAllWithTransform nests one descriptor in another.
  return { ...entry, ...toDependency(entry.token) };
}
