import 'reflect-metadata';
import { ConfigError } from '../core/errors.js';
import { requireExperimentalDecorators, requireParentheses } from './placement.js';

/** A `@Check` or `@Reconcile`, as it was written. */
export interface CompanionRecord {
  decorator: 'Check' | 'Reconcile';
  key: string | symbol;
  /** The methods that it names. */
  tools: readonly string[];
}

/** A decorator that fits only a class which has these public methods. */
export type CompanionDecorator<Name extends string> = (
  target: Record<Name, (...args: never[]) => unknown>,
  key: string | symbol,
  descriptor: PropertyDescriptor,
) => void;

const COMPANIONS = 'decotool:companions';

/**
 * Marks an `(args, context)` method as the check of the named tool methods. It runs before a person
 * is asked and again just before the tool, so it must have no effects. It refuses a call by throwing
 * a `ToolError`. What it returns is the preview that the approver sees. What it writes to `context.state`
 * is dropped. Only the last check holds the call's locks, so an earlier refusal is checked again under
 * the `lock` key, unless that key needs the preview.
 */
export function Check<Name extends string>(
  ...tools: (Name | readonly Name[])[]
): CompanionDecorator<Name> {
  return companion('Check', tools.flat());
}

/**
 * Marks an `(args, context)` method as the way to find out what became of a call of the named
 * `once` tools. It gives `{ happened: true, result }`, `{ happened: false }`, or `undefined` if it
 * can't tell. It runs under the key's lock, and gets a caller's `locals` only if that caller made the lost
 * call. If that call had no deadline, `limits.settleMs` counts from when it is first found abandoned.
 */
export function Reconcile<Name extends string>(
  ...tools: (Name | readonly Name[])[]
): CompanionDecorator<Name> {
  return companion('Reconcile', tools.flat());
}

/** The companions that a prototype, or for static ones a class, itself declares. */
export function companionsOf(holder: object): readonly CompanionRecord[] {
  return (Reflect.getOwnMetadata(COMPANIONS, holder) as CompanionRecord[] | undefined) ?? [];
}

function companion(
  decorator: CompanionRecord['decorator'],
  tools: unknown[],
): CompanionDecorator<string> {
  requireParentheses(
    `@${decorator}`,
    tools.length === 3 && Object(tools[0]) === tools[0],
    tools[0],
  );
  return (target, key) => {
    requireExperimentalDecorators(`@${decorator}`, key);
    if (tools.length === 0 || !tools.every((tool) => typeof tool === 'string')) {
      throw new ConfigError(
        `@${decorator} on \`${String(key)}\` must name a tool's method, as in @${decorator}('refund').`,
      );
    }
    Reflect.defineMetadata(
      COMPANIONS,
      [...companionsOf(target), { decorator, key, tools }],
      target,
    );
  };
}
