import { methodRecord, type ToolOptions } from './metadata.js';
import { requireExperimentalDecorators, requireParentheses } from './placement.js';

/**
 * Marks a method as a tool. `@Tool<Args>({ … })` types the `approval` and `once` callbacks.
 * @param options The description, or the name, description and policy.
 */
export function Tool<Args = Record<string, unknown>>(
  options: string | ToolOptions<Args> = {},
): MethodDecorator {
  requireParentheses('@Tool', arguments.length > 2, options);
  return (target, method) => {
    requireExperimentalDecorators('@Tool', method);
    methodRecord(target, method).tool =
      typeof options === 'string' ? { description: options } : options;
  };
}
