import { checkOptions } from '../core/check-options.js';
import type { ToolDefinition } from '../core/definition.js';
import { ConfigError } from '../core/errors.js';
import type { Parameters } from '../core/parameters.js';
import { TOOL_POLICY } from '../core/policy.js';
import type { StateSpec, ToolSpec } from '../core/tool.js';
import { isRecord, type Constructor } from '../core/types.js';
import {
  classParameters,
  fieldParameters,
  jsonSchemaParameters,
  standardParameters,
} from '../schema/parameters.js';
import { checkCallback, checkPolicy } from './policy.js';
import { classState } from './state.js';
import { checkDescription, checkName, checkNotGenerator } from './tool-checks.js';

const OPTIONS = [
  'name',
  'description',
  'parameters',
  'state',
  'run',
  'check',
  'reconcile',
  ...TOOL_POLICY,
];

export function fromDefinition(definition: ToolDefinition, toolset?: string): ToolSpec {
  const name = checkName(definition.name, 'defineTool');
  const origin = toolset ? `${toolset}.${name}` : `defineTool('${name}')`;
  checkOptions(definition, OPTIONS, origin);
  if (typeof definition.run !== 'function') {
    throw new ConfigError(`${origin}: \`run\` must be a function: (args, context) => result.`);
  }
  checkNotGenerator(definition.run, origin);
  const { check, reconcile } = definition;
  for (const [option, callback] of Object.entries({ check, reconcile }))
    checkCallback(callback, option, 'a function: (args, context) => …', origin);
  return {
    name,
    description: checkDescription(definition.description, origin, 'Add a `description`.'),
    toolset,
    origin,
    location: undefined,
    parameters: parametersOf(definition.parameters, origin),
    policy: checkPolicy(definition, origin),
    check,
    reconcile,
    state: stateOf(definition.state, name, origin),
    usesContext: true,
    run: (args, _state, context) => definition.run(args as never, context as never),
  };
}

function parametersOf(given: unknown, where: string): Parameters {
  if (given === undefined) return fieldParameters([], undefined, where);
  if ((isRecord(given) || typeof given === 'function') && isStandardSchema(given))
    return standardParameters(given, where);
  if (typeof given === 'function') return classParameters(given as Constructor, where);
  if (isRecord(given)) return jsonSchemaParameters(given, where);
  throw new ConfigError(
    `${where}: \`parameters\` must be an argument class, a JSON Schema or a Standard Schema such as Zod's.`,
  );
}

function isStandardSchema(given: object): boolean {
  // Zod's toJSONSchema() gives plain JSON Schema with a hidden `~standard`, and that is followed as written.
  return '~standard' in given && !Object.prototype.propertyIsEnumerable.call(given, '$schema');
}

function stateOf(initial: unknown, key: string, where: string): StateSpec | undefined {
  if (initial === undefined) return undefined;
  if (typeof initial === 'function' && initial.prototype)
    return classState(initial as Constructor, key, false, where);
  if (typeof initial !== 'object' || initial === null) {
    throw new ConfigError(
      `${where}: \`state\` must be an object to start from, such as { count: 0 }.`,
    );
  }
  return { key, type: undefined, keyFromClassName: false, create: () => initial };
}
