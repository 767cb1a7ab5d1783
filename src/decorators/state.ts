import type { Constructor } from '../core/types.js';
import type { StateOptions } from './metadata.js';
import { parameterDecorator, requireParentheses } from './placement.js';

/**
 * Injects the session's inner state. The class's field defaults are its initial value. Changes
 * are kept if the call succeeds, and discarded if it fails.
 * @param options The state's class, or its class and key.
 */
export function State(options: Constructor | StateOptions = {}): ParameterDecorator {
  requireParentheses('@State', arguments.length > 2, options);
  return parameterDecorator('@State', (index) => ({
    index,
    role: 'state',
    options: typeof options === 'function' ? { type: options } : options,
  }));
}
