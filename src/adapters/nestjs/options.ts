import { checkOptions } from '../../core/check-options.js';
import { ConfigError } from '../../core/errors.js';
import type { ToolContext, ToolManagerOptions } from '../../index.js';

/**
 * How a call is shown to an app's guards, interceptors, pipes, filters and parameter decorators.
 *
 * decotool validates a DTO itself, so `ValidationPipe` runs only if it has `groups`,
 * `expectedType`, `excludeExtraneousValues` or its own `transform`. If an interceptor throws after
 * the method has started, the result is `INTERNAL_ERROR`, except for a `GET` route or a `read`
 * tool. Headers and cookies that are set on the response go nowhere.
 */
export interface GuardOptions {
  /**
   * Returns what they see as the HTTP request, such as `{ user: context.principal }`. The call's
   * arguments are added as its `params`, `query` and `body`.
   *
   * So are a route's `method`, `url` and `path`, and empty `headers`. Add an `ip` if you limit
   * rates by it. A 4xx exception from this function refuses the call.
   */
  request: (context: ToolContext) => object | Promise<object>;
  /**
   * The guards that only authenticate, and whatever else tools don't need. A subclass isn't skipped
   * with its parent. If `request` finds no user for a call, a listed guard still runs.
   *
   * That is when `request` returns an empty `user`, or reads a context with no principal and
   * returns no such field.
   */
  skip?: readonly object[] | undefined;
  /**
   * What the request holds for a `@Param()` or `@Query()`: the validated value, such as `7`, or
   * text, as over HTTP. Default: `'validated'`, with a warning when a guard reads one that isn't text.
   */
  urlValues?: 'validated' | 'text' | undefined;
}

/** The options of `DecotoolModule.forRoot`: the manager's, and two more. */
export interface DecotoolOptions extends ToolManagerOptions {
  /**
   * Runs the app's guards, interceptors, pipes and filters on tools. Without it, start-up warns of
   * those that don't run. `false` ignores them, and Nest's parameter decorators, in silence.
   */
  guards?: GuardOptions | false | undefined;
  /** Makes a 4xx `HttpException` a `ToolError`, with a code such as `HTTP_404`. Default: `false`. */
  httpErrors?: boolean | undefined;
}

export function checkNestOptions(options: DecotoolOptions = {}): DecotoolOptions {
  const { guards, httpErrors } = options;
  const refuse = (option: string, expected: string): never => {
    throw new ConfigError(`DecotoolModule: \`${option}\` must be ${expected}.`);
  };
  if (httpErrors !== undefined && typeof httpErrors !== 'boolean')
    refuse('httpErrors', 'true or false');
  if (guards === undefined || guards === false) return options;
  if (typeof guards === 'object')
    checkOptions(guards, ['request', 'skip', 'urlValues'], 'DecotoolModule', 'guards.');
  if (typeof guards?.request !== 'function')
    refuse('guards', 'false, or like { request: (context) => ({ user: context.principal }) }');
  const { skip = [], urlValues = 'validated' } = guards;
  if (!['validated', 'text'].includes(urlValues))
    refuse('guards.urlValues', "'validated' or 'text'");
  if (!Array.isArray(skip) || skip.some((entry) => Object(entry) !== entry))
    refuse('guards.skip', 'a list of classes, such as [JwtAuthGuard]');
  return options;
}
