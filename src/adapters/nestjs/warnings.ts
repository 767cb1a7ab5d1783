// What start-up says of an app's rules that its tools don't keep.
import { ValidationPipe } from '@nestjs/common';
import type { ModulesContainer } from '@nestjs/core';
import { warn } from '../../core/warn.js';
import {
  ENHANCER_KEYS,
  enhancerName,
  ownEnhancers,
  type EnhancerKind,
} from '../../decorators/nest-metadata.js';
import { isListed, type Enhancers } from './enhancers.js';
import { choosesRules, takesAnything } from './route-inputs.js';
import type { Route } from './route.js';

export const ADD_GUARDS =
  'Give DecotoolModule.forRoot the option guards: { request: (context) => ({ user: context.principal }) }';
const OR_IGNORE = `${ADD_GUARDS}, or guards: false to ignore this.`;
const KINDS = Object.keys(ENHANCER_KEYS) as EnhancerKind[];

/** decotool does the work of a plain `ValidationPipe` itself. */
function isLost(enhancer: object): boolean {
  return !isListed(enhancer, [ValidationPipe]) || choosesRules(enhancer);
}

function names(enhancers: object[]): string {
  return [...new Set(enhancers.map(enhancerName))].join(', ');
}

/** For an app with no `guards` option: what a tool's class, method and parameters declare. */
export function warnOfOwnRules(
  tool: string,
  { type, handler, parameters }: Route,
  isMarked: boolean,
): void {
  const guards = ownEnhancers('guards', type, handler);
  if (!isMarked && guards.length > 0)
    return warn(
      `${tool} refuses every call, since its guards (${names(guards)}) can't run. ${ADD_GUARDS}.`,
    );
  const lost = KINDS.flatMap((kind) => {
    const ofParameters = kind === 'pipes' ? parameters.flatMap(({ pipes }) => pipes) : [];
    const found = [...ownEnhancers(kind, type, handler), ...ofParameters].filter(isLost);
    return found.length > 0 ? `its ${kind} (${names(found)})` : [];
  });
  if (lost.length > 0)
    warn(`${tool} runs without ${new Intl.ListFormat('en').format(lost)}. ${OR_IGNORE}`);
}

/** For an app with no `guards` option, which has no request to show to a `ContextIdStrategy`. */
export function warnOfDurable(toolset: string, durable: string[]): void {
  if (durable.length === 0) return;
  warn(
    `${toolset} uses durable providers (${durable.join(', ')}). They are built again for each call, without the app's ContextIdStrategy. ${OR_IGNORE}`,
  );
}

/** For an app with no `guards` option: its global rules, which are known only once it starts. */
export function warnOfGlobalRules(enhancers: Enhancers, tools: string[], routes: string[]): void {
  for (const kind of KINDS) {
    const lost = enhancers
      .global(kind)
      .map(({ declared }) => declared)
      .filter(isLost);
    const affected = kind === 'guards' ? tools : routes;
    if (lost.length > 0 && affected.length > 0)
      warn(
        `The app's global ${kind} (${names(lost)}) don't run for ${affected.join(', ')}. ${OR_IGNORE}`,
      );
  }
}

/** What no option makes a tool keep. */
export function warnOfHttpRules(
  tool: string,
  { type, handler, parameters }: Route,
  skip: readonly object[],
): void {
  const pipes = ownEnhancers('pipes', type, handler).filter(
    (pipe) => isLost(pipe) && !isListed(pipe, skip),
  );
  const takesOwn = parameters.length === 0 && Reflect.getMetadata('method', handler) === undefined;
  if (takesOwn && pipes.length > 0) {
    warn(
      `${tool} runs without its pipes (${names(pipes)}), which apply only to parameters with a Nest decorator. Add @Body(), or list them in guards.skip.`,
    );
  }
  if (Reflect.getMetadata('host', type) && !skip.includes(type)) {
    warn(
      `${tool} can be called from anywhere, though its controller has a \`host\`. Check that in a guard, and list ${type.name} in guards.skip.`,
    );
  }
}

export function warnOfUntyped(tool: string, { inputs }: Route): void {
  for (const { source, isWhole } of inputs.filter(takesAnything)) {
    warn(
      `${tool} takes any ${isWhole ? source.name : `value for \`${source.name}\``}, and can't tell a model what to send, since its type can't be seen. Make it a class with rules, or add @Args(schema).`,
    );
  }
}

/** Middleware is bound to paths inside the HTTP server, where no call passes. */
export function warnOfMiddleware(
  modules: ModulesContainer,
  routes: string[],
  skip: readonly object[],
): void {
  if (routes.length === 0) return;
  for (const { metatype, middlewares } of modules.values()) {
    const configures = typeof Reflect.get(metatype.prototype as object, 'configure') === 'function';
    const known = [...middlewares.keys()] as object[];
    const isSkipped =
      skip.includes(metatype) || (known.length > 0 && known.every((one) => skip.includes(one)));
    if (!configures || isSkipped) continue;
    warn(
      `The middleware of ${metatype.name} doesn't run for ${routes.join(', ')}. If it decides who may call them, do that in a guard or in guards.request. Then list ${metatype.name} in guards.skip.`,
    );
  }
}
