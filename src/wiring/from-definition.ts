import { checkOptions } from '../core/check-options.js';
import type { ToolDefinition } from '../core/definition.js';
import { ConfigError } from '../core/errors.js';
import { nameMatcher } from '../core/name-globs.js';
import { type SharedPolicy, TOOL_POLICY } from '../core/policy.js';
import type { ToolSpec } from '../core/tool.js';
import { declaredParameters, fieldParameters } from '../schema/parameters.js';
import { declaredReturns } from '../schema/result/returns.js';
import { checkCallback, checkPolicy } from './policy.js';
import { definedState } from './state.js';
import { checkDescription, checkName, checkNotGenerator } from './tool-checks.js';

const OPTIONS = [
  'name',
  'description',
  'parameters',
  'returns',
  'state',
  'migrations',
  'run',
  'check',
  'reconcile',
  'calls',
  ...TOOL_POLICY,
];

export function fromDefinition(
  definition: ToolDefinition,
  defaults: SharedPolicy,
  toolset?: string,
): ToolSpec {
  const name = checkName(definition.name, 'defineTool');
  const origin = toolset ? `${toolset}.${name}` : `defineTool('${name}')`;
  checkOptions(definition, OPTIONS, origin);
  if (typeof definition.run !== 'function') {
    throw new ConfigError(`${origin}: \`run\` must be a function: (args, context) => result.`);
  }
  checkNotGenerator(definition.run, origin);
  const { parameters, returns, check, reconcile, whitelist = defaults.whitelist } = definition;
  for (const [option, callback] of Object.entries({ check, reconcile }))
    checkCallback(callback, option, 'a function: (args, context) => …', origin);
  return {
    name,
    description: checkDescription(definition.description, origin, 'Add a `description`.'),
    toolset,
    origin,
    location: undefined,
    parameters:
      parameters === undefined
        ? fieldParameters([], undefined, origin)
        : declaredParameters(parameters, origin, whitelist),
    returns: returns === undefined ? undefined : declaredReturns(returns, origin),
    policy: checkPolicy(definition, origin),
    calls: checkCalls(definition, origin),
    check,
    reconcile,
    state: definedState(definition, name, origin),
    usesContext: true,
    run: (args, _state, context) => definition.run(args as never, context as never),
  };
}

function checkCalls({ calls, byModel }: ToolDefinition, origin: string): ToolSpec['calls'] {
  if (calls === undefined) return undefined;
  if (!byModel) throw new ConfigError(`${origin}: \`calls\` needs \`byModel: true\`. Add that.`);
  checkOptions(calls, ['only', 'limit', 'describe'], origin, 'calls.');
  const { only, limit, describe } = calls;
  if (only !== undefined) nameMatcher(only, 'calls.only');
  if (limit !== undefined && !(limit > 0))
    throw new ConfigError(`${origin}: \`calls.limit\` must be a positive number.`);
  checkCallback(describe, 'calls.describe', 'a function: (tools) => text', origin);
  return { only: only?.slice(), limit, describe };
}
