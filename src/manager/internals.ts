import { ConfigError } from '../core/errors.js';
import type { Runtime } from '../pipeline/call.js';

const INTERNALS = Symbol.for('decotool.internals');

/** What the agent needs of a manager beyond its public methods. */
export interface Internals {
  readonly runtime: Runtime;
}

export function attachInternals(manager: object, runtime: Runtime): void {
  Object.defineProperty(manager, INTERNALS, { value: { runtime } });
}

export function internalsOf(manager: object): Internals {
  const internals = (manager as { [INTERNALS]?: Internals } | undefined)?.[INTERNALS];
  if (!internals)
    throw new ConfigError('Expected a ToolManager. Pass what `await ToolManager.create(…)` gives.');
  return internals;
}
