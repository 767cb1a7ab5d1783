import { recordToolset, type ToolsetOptions } from './metadata.js';
import { injectable } from 'tsyringe';
import { requireExperimentalDecorators, requireParentheses } from './placement.js';

/**
 * Marks a class as a set of tools, and lets the manager inject its constructor's dependencies.
 * One instance serves every user, so a user's data belongs in `@State`.
 */
export function Toolset(options: ToolsetOptions = {}): ClassDecorator {
  requireParentheses('@Toolset', typeof options === 'function', options);
  return (target, context?: unknown) => {
    requireExperimentalDecorators('@Toolset', context);
    recordToolset(target, options);
    injectable()(target as never);
  };
}
