import { ConfigError } from '../core/errors.js';
import { isRecord } from '../core/types.js';
import { methodRecord, type ParameterRecord } from './metadata.js';

/** Standard decorators pass a context object where the experimental ones pass a key or nothing. */
export function requireExperimentalDecorators(decorator: string, second: unknown): void {
  if (!isRecord(second)) return;
  throw new ConfigError(
    `${decorator} on \`${String(second.name)}\` was compiled as a standard decorator. ` +
      'Set "experimentalDecorators" and "emitDecoratorMetadata" to true in tsconfig.json, ' +
      'or run with `node --import decotool/register`.',
  );
}

/** Catches `@Tool` for `@Tool()`, which would otherwise declare nothing without a word. */
export function requireParentheses(decorator: string, misplaced: boolean, target: unknown): void {
  if (!misplaced) return;
  throw new ConfigError(
    `${classNameOf(target as object)}: ${decorator} needs parentheses. Write ${decorator}().`,
  );
}

/** The name of the class that a decorator's target, a class or a prototype, belongs to. */
function classNameOf(target: object): string {
  return (typeof target === 'function' ? target : target.constructor).name;
}

/** Makes a decorator that records what a tool's parameter is for. */
export function parameterDecorator(
  decorator: string,
  record: (index: number) => ParameterRecord,
): ParameterDecorator {
  return (target, method, index) => {
    requireExperimentalDecorators(decorator, method);
    if (method === undefined || typeof index !== 'number') {
      throw new ConfigError(
        `${classNameOf(target)}.${String(method ?? 'constructor')}: ${decorator} can't go here. ` +
          'Put it on a parameter of a @Tool method.',
      );
    }
    methodRecord(target, method).parameters.push(record(index));
  };
}
