import { ToolError } from '../core/errors.js';
import { checkScope } from '../core/scope.js';
import { internalsOf } from '../manager/internals.js';
import { GONE, refreshed, USER_IS_GONE } from '../pipeline/refresh.js';
import type { Settings } from './options.js';
import type { RunOptions } from './run.js';

/** The options for going on with a stored run, with its user as they are now. It throws if they are gone. */
export async function withCurrentUser<Options extends RunOptions>(
  { tools }: Settings,
  options: Options,
): Promise<Options> {
  checkScope(options);
  const principal = await refreshed(internalsOf(tools).runtime, options.principal);
  if (principal === GONE) throw new ToolError(USER_IS_GONE.code, USER_IS_GONE.message);
  return principal === options.principal ? options : { ...options, principal };
}
