import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import type { Policy } from '../core/policy.js';
import type { ToolSpec } from '../core/tool.js';
import { lineageOf, type Constructor } from '../core/types.js';
import { toolsetOptionsOf } from '../decorators/metadata.js';
import { bindParameters } from './bind-parameters.js';
import { guardCallbacks } from './guard-callbacks.js';
import { checkDescription, checkName, checkNotGenerator } from './tool-checks.js';
import { checkPolicy, TOOL_POLICY } from './policy.js';
import { classState } from './state.js';
import { toolMethodsOf, type ToolMethod } from './tool-methods.js';

interface Settings {
  name: string | undefined;
  prefix: string;
  policy: Policy<never>;
}

type Target = Record<string | symbol, (...args: unknown[]) => unknown>;

/** Whether a class, or one that it extends, has `@Toolset`. */
export function isToolset(type: unknown): type is Constructor {
  return (
    typeof type === 'function' &&
    lineageOf(type as Constructor).some((link) => toolsetOptionsOf(link))
  );
}

/** The tools of a toolset. `instanceOf` gives its instance, or the one that a provider swaps in. */
export function fromToolset(type: Constructor, instanceOf: () => object): ToolSpec[] {
  const settings = settingsOf(type);
  const methods = toolMethodsOf(type);
  const instance = instanceOf();
  return methods.map((method) =>
    fromMethod(type, settings, method, targetOf(type, instance, method)),
  );
}

/** A subclass keeps its parent's prefix and policy unless it sets its own, so it can't drop a role by accident. */
function settingsOf(type: Constructor): Settings {
  const settings: Settings = { name: undefined, prefix: '', policy: {} };
  for (const link of lineageOf(type)) {
    const options = toolsetOptionsOf(link);
    if (options === undefined) continue;
    const where = `${link.name}, @Toolset`;
    checkOptions(options, ['name', 'prefix', ...TOOL_POLICY], where);
    if ('once' in options)
      throw new ConfigError(`${where}: \`once\` belongs to one tool. Move it to its @Tool.`);
    const { name, prefix = settings.prefix } = options;
    if (typeof prefix !== 'string' || (name !== undefined && (typeof name !== 'string' || !name))) {
      throw new ConfigError(`${where}: \`name\` and \`prefix\` must be text.`);
    }
    Object.assign(settings, {
      name,
      prefix,
      policy: { ...settings.policy, ...checkPolicy(options, where) },
    });
  }
  return settings;
}

function targetOf(
  type: Constructor,
  instance: object,
  { key, isStatic, callable }: ToolMethod,
): Target {
  const candidates = (isStatic ? [instance, instance?.constructor, type] : [instance]) as (
    | Target
    | undefined
  )[];
  const target = candidates.find((candidate) => typeof candidate?.[key] === 'function');
  if (target) return target;
  throw new ConfigError(
    `${callable.where}: the provider for ${type.name} gives an object without this method. Implement it there.`,
  );
}

function fromMethod(
  type: Constructor,
  settings: Settings,
  method: ToolMethod,
  target: Target,
): ToolSpec {
  const { key, options, callable, signature } = method;
  const { where } = callable;
  checkOptions(options, ['name', 'description', ...TOOL_POLICY], `${where}, @Tool`);
  const toolset = settings.name ?? type.name;
  const name = checkName(settings.prefix + (options.name ?? String(key)), where);
  const description = checkDescription(
    options.description ?? method.docComment,
    where,
    signature
      ? "Add a /** doc comment */, or write @Tool('What it does.')."
      : "Write @Tool('What it does.'). A doc comment is read only in a file that passes through decotool's " +
          'loader (discovery, decotool/register, decotool/vite or decotool build).',
  );
  checkNotGenerator(target[key], where);
  const { parameters, names, getters, state, usesContext } = bindParameters(callable);
  const policy = checkPolicy(options, where);
  return {
    name,
    description,
    toolset,
    origin: where,
    location: signature && { file: signature.file, line: callable.source?.line ?? signature.line },
    parameters,
    policy: { ...settings.policy, ...(names ? guardCallbacks(policy, names, where) : policy) },
    state:
      state && classState(state.type, state.key ?? toolset, !state.key && !settings.name, where),
    usesContext,
    run: (args, working, context) =>
      target[key]!(...getters.map((get) => get(args, working, context))),
  };
}
