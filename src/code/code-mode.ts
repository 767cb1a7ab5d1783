import { checkOptions } from '../core/check-options.js';
import { nameMatcher } from '../core/name-globs.js';
import { ConfigError, defineTool, type ToolDefinition } from '../index.js';
import { findEngine } from './engine.js';
import type { ScriptLimits } from './messages.js';
import { runScript, type ScriptResult } from './run-script.js';
import { describeTools, instructions } from './signatures.js';
import { Sandbox } from './threads.js';

/** The options of `codeMode`. */
export interface CodeModeOptions {
  /** Name globs of the tools that a script may call. Default: all that its caller may use. */
  only?: readonly string[] | undefined;
  limits?: Partial<ScriptLimits> | undefined;
}

const DEFAULT_LIMITS: ScriptLimits = {
  cpuMs: 10_000,
  memoryBytes: 64 * 1024 * 1024,
  calls: 1000,
  resultBytes: 8 * 1024 * 1024,
};
/** WebAssembly's memory and Node's timers both end a little above this. */
const LARGEST_LIMIT = 2_000_000_000;
/** QuickJS itself takes a part of this. */
const SMALLEST_MEMORY = 1024 * 1024;

/** Returns the durable tool `run_script`, with which a model calls many tools from one script. */
export function codeMode(
  options: CodeModeOptions = {},
): ToolDefinition<{ code: string }, ScriptResult> {
  checkOptions(options, ['only', 'limits'], 'codeMode');
  const { only } = options;
  if (only !== undefined) nameMatcher(only, 'only');
  const limits = checkLimits(options.limits ?? {});
  const engine = findEngine(codeMode);
  const sandboxes = new WeakMap<object, Sandbox>();

  return defineTool<{ code: string }, undefined, Promise<ScriptResult>, undefined>({
    name: 'run_script',
    description: instructions(limits),
    parameters: {
      type: 'object',
      properties: { code: { type: 'string', description: 'The body of an async function.' } },
      required: ['code'],
      additionalProperties: false,
    },
    durable: true,
    byModel: true,
    calls: { only, limit: limits.calls, describe: describeTools },
    effect: 'write',
    defer: false,
    // At a pause the method never settles, but the pass does.
    around: ({ context }, next) => next().finally(() => sandboxes.get(context)?.close()),
    run({ code }, context) {
      const now = context.startedAt.getTime();
      const sandbox = new Sandbox(engine, { code, now, seed: context.idempotencyKey, limits });
      sandboxes.set(context, sandbox);
      return runScript(sandbox, context);
    },
  });
}

function checkLimits(given: Partial<ScriptLimits>): ScriptLimits {
  const limits = { ...DEFAULT_LIMITS };
  checkOptions(given, Object.keys(limits), 'codeMode', 'limits.');
  for (const name of Object.keys(limits) as (keyof ScriptLimits)[]) {
    const limit = given[name] ?? limits[name];
    const least = name === 'memoryBytes' ? SMALLEST_MEMORY : 1;
    if (!Number.isInteger(limit) || limit < least || limit > LARGEST_LIMIT)
      throw new ConfigError(
        `codeMode: \`limits.${name}\` must be an integer from ${least} to ${LARGEST_LIMIT}.`,
      );
    limits[name] = limit;
  }
  return limits;
}
