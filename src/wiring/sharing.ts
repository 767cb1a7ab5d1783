import type { Constructor } from '../core/types.js';
import { isToolsetClass } from '../decorators/metadata.js';
import type { Container } from './providers.js';
import {
  declaredDependencies,
  describeRegistration,
  ownerOf,
  registrationOf,
  undelayed,
  type Registration,
} from './tsyringe-internals.js';

/** The tokens that each singleton was seen to resolve while it was made, through factories too. */
export const tokensUsedBy = new WeakMap<Registration, Set<unknown>>();

/** Whether a token means something else in `container` than where `registration` was made. */
export function isOverridden(
  token: unknown,
  container: Container,
  registration: Registration,
): boolean {
  if (isToolsetClass(token)) return true;
  return (
    registrationOf(container, token) !== registrationOf(ownerOf(container, registration), token)
  );
}

/** Whether a singleton depends, at any depth, on something that `container` overrides. */
export function needsOwnCopy(singleton: Registration, container: Container): boolean {
  return dependsOn(directTokens(singleton, undefined), container, (token) =>
    isOverridden(token, container, singleton),
  );
}

/** Whether any of these tokens, or what they depend on at any depth, passes a test. */
export function dependsOn(
  start: readonly unknown[],
  container: Container,
  test: (token: unknown) => boolean,
): boolean {
  const tokens = new Set(start);
  for (const token of tokens) {
    if (test(token)) return true;
    for (const next of directTokens(registrationOf(container, token), token)) tokens.add(next);
  }
  return false;
}

function directTokens(registration: Registration | undefined, token: unknown): unknown[] {
  const { useToken, useClass } = registration
    ? describeRegistration(registration)
    : { useClass: token, useToken: undefined };
  const declared = useToken === undefined ? constructorTokens(undelayed(useClass)) : [useToken];
  return [...declared, ...((registration && tokensUsedBy.get(registration)) ?? [])].map(undelayed);
}

function constructorTokens(type: unknown): unknown[] {
  if (typeof type !== 'function' || type === Function.prototype) return [];
  const declared = declaredDependencies(type as Constructor);
  return (
    declared?.map((dependency) => dependency?.token) ??
    constructorTokens(Object.getPrototypeOf(type))
  );
}
