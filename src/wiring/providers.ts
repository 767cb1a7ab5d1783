import type { DependencyContainer } from 'tsyringe';
import { checkOptions } from '../core/check-options.js';
import type { CallContext } from '../core/context.js';
import { ConfigError } from '../core/errors.js';
import { isRecord, type AbstractConstructor, type Constructor } from '../core/types.js';

export type Container = DependencyContainer;
export type Token = string | symbol | AbstractConstructor<unknown>;

/** A binding for one manager. A class is made once, and a factory is called once, at start-up. */
export type Provider = {
  token: Token;
  /**
   * Makes it for each attempt at a call instead, on first need, and disposes of it afterwards. It is made
   * within the tool's timeout and outside its `around`. A check or a reconcile method gets its own.
   * An error from disposing goes to `onError`, and the call's result stands.
   */
  scope?: 'call' | undefined;
} & (
  | { useClass: Constructor<unknown> }
  | { useValue: unknown }
  | {
      /** There is a `context` only with `scope: 'call'`. */
      useFactory: (container: DependencyContainer, context: CallContext) => unknown;
      /** Is called with what the factory gave, in place of that value's own `dispose()`. */
      dispose?(value: unknown): unknown;
    }
);

const WAYS = ['useClass', 'useValue', 'useFactory'];

export function nameOf(token: unknown): string {
  if (typeof token === 'function') return token.name || 'an unnamed class';
  return typeof token === 'string' ? `'${token}'` : String(token);
}

export function checkProvider(provider: Provider, index: number): void {
  const given: unknown = provider;
  if (!isRecord(given) || !['string', 'symbol', 'function'].includes(typeof given.token)) {
    throw new ConfigError(
      `providers[${index}] needs a \`token\`: a string, a symbol or a class. An interface doesn't exist at run time, so name it with a string.`,
    );
  }
  const where = `The provider for ${nameOf(given.token)}`;
  checkOptions(given, ['token', 'scope', 'dispose', ...WAYS], where);
  const [way, second] = WAYS.filter((candidate) => candidate in given);
  if (!way || second)
    throw new ConfigError(`${where} needs exactly one of useClass, useValue and useFactory.`);
  if (given.scope !== undefined && given.scope !== 'call')
    throw new ConfigError(`${where}: \`scope\` must be 'call', or be left out.`);
  if (given.scope && way === 'useValue')
    throw new ConfigError(`${where}: a value can't be made for each call. Write a useFactory.`);
  if (given.dispose !== undefined && (way !== 'useFactory' || typeof given.dispose !== 'function'))
    throw new ConfigError(`${where}: \`dispose\` must be a function, and goes with useFactory.`);
  if (way !== 'useValue' && typeof given[way] !== 'function') {
    throw new ConfigError(
      `${where}: ${way} is ${typeof given[way]}, not a ${way === 'useClass' ? 'class' : 'function'}. Check its import.`,
    );
  }
}
