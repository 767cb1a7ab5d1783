import { parameterDecorator, requireParentheses } from './placement.js';

/** Injects the call's `ToolContext`: who is calling, the abort signal, progress and more. */
export function Context(): ParameterDecorator {
  requireParentheses('@Context', arguments.length > 2, arguments[0]);
  return parameterDecorator('@Context', (index) => ({ index, role: 'context' }));
}
