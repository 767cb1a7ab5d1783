// The one file that reaches into tsyringe 4. Its public API can't tell a missing binding from a
// class to instantiate, or keep one child's overrides out of the root's singletons.
import { container as root, type DependencyContainer } from 'tsyringe';
import { instance, typeInfo } from 'tsyringe/dist/cjs/dependency-container.js';
import type { Constructor } from '../core/types.js';

export interface Registration {
  provider: { useClass?: unknown; useToken?: unknown; useValue?: unknown; useFactory?: unknown };
  options: { lifecycle: number };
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
  const target = open(container);
  const original: Resolver = {
    resolve: target.resolve.bind(target),
    resolveRegistration: target.resolveRegistration.bind(target),
    construct: target.construct.bind(target),
  };
  Object.assign(target, hooks);
  return original;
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
