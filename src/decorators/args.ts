import { parameterDecorator, requireParentheses } from './placement.js';

/**
 * Gives this parameter the whole argument object, validated.
 * @param type A Standard Schema such as Zod's, a JSON Schema, or a class. Default: the parameter's type.
 */
export function Args(type?: object): ParameterDecorator {
  requireParentheses('@Args', arguments.length > 2, type);
  return parameterDecorator('@Args', (index) => ({ index, role: 'args', type }));
}
