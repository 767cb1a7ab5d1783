import type { ParamOptions } from './metadata.js';
import { parameterDecorator, requireParentheses } from './placement.js';

/**
 * Makes this parameter one argument of the tool: `@Param('limit', IsInt(), Min(1))`.
 * @param options The argument's name, or its name, description, type and optionality.
 * @param rules class-validator and class-transformer decorators.
 */
export function Param(
  options: string | ParamOptions | PropertyDecorator = {},
  ...rules: PropertyDecorator[]
): ParameterDecorator {
  requireParentheses('@Param', typeof rules[1] === 'number', options);
  return parameterDecorator('@Param', (index) =>
    typeof options === 'function'
      ? { index, role: 'param', options: {}, rules: [options, ...rules] }
      : {
          index,
          role: 'param',
          options: typeof options === 'string' ? { name: options } : options,
          rules,
        },
  );
}
