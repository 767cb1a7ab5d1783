import type { ApplicationConfig, ContextId } from '@nestjs/core';
import { ownEnhancers, type EnhancerKind } from '../../decorators/nest-metadata.js';
import type { NestToolsets } from './nest-toolsets.js';
import type { Route } from './route.js';

/** A guard, an interceptor, a pipe or a filter, which may not have been made yet. */
export interface Enhancer {
  /** Its class or its instance, as the app named it. */
  readonly declared: object;
  make(id: ContextId): unknown;
}

const GLOBAL = {
  guards: ['getGlobalGuards', 'getGlobalRequestGuards'],
  interceptors: ['getGlobalInterceptors', 'getGlobalRequestInterceptors'],
  pipes: ['getGlobalPipes', 'getGlobalRequestPipes'],
  filters: ['getGlobalFilters', 'getGlobalRequestFilters'],
} as const;

/** Finds what applies to a tool. Where Nest would pass over a class that it can't find, this fails. */
export class Enhancers {
  constructor(
    private readonly config: ApplicationConfig,
    private readonly toolsets: NestToolsets,
  ) {}

  /** In Nest's order. Global guards apply to every tool, and the other global ones to routes. */
  of(kind: EnhancerKind, route: Route): Enhancer[] {
    const own = this.listed(ownEnhancers(kind, route.type, route.handler), route);
    return kind === 'guards' || route.http ? [...this.global(kind), ...own] : own;
  }

  global(kind: EnhancerKind): Enhancer[] {
    const [made, scoped] = GLOBAL[kind];
    return [
      ...this.config[made]().map((declared) => ({ declared, make: () => declared })),
      ...this.config[scoped]().map((wrapper) => ({
        declared: wrapper.metatype ?? wrapper,
        make: (id: ContextId) => this.toolsets.resolve(wrapper, id),
      })),
    ];
  }

  listed(entries: readonly object[], { type }: Route): Enhancer[] {
    return entries.map((declared) => ({
      declared,
      make: (id) =>
        typeof declared === 'function'
          ? this.toolsets.enhancer(declared as never, type, id)
          : declared,
    }));
  }
}

/** A subclass may add a rule, so only the very class counts. */
export function isListed(declared: object, list: readonly object[]): boolean {
  return list.includes(declared) || list.includes(declared.constructor);
}
