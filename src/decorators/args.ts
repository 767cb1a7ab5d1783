import type { Constructor } from '../core/types.js';
import { parameterDecorator, requireParentheses } from './placement.js';

/**
 * Gives this parameter the whole argument object, as a validated instance of its class.
 * @param type The class, for compilers that emit no decorator metadata.
 */
export function Args(type?: Constructor): ParameterDecorator {
  requireParentheses('@Args', arguments.length > 2, type);
  return parameterDecorator('@Args', (index) => ({ index, role: 'args', type }));
}
