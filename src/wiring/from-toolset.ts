import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { atPlace } from '../core/places.js';
import { type Policy, type SharedPolicy, TOOL_POLICY } from '../core/policy.js';
import { classSignatureOf } from '../core/signature.js';
import type { HostedMethod, MethodFacts, ToolHost } from '../core/tool-host.js';
import type { ToolSpec } from '../core/tool.js';
import { lineageOf, type Constructor } from '../core/types.js';
import { toolsetOptionsOf } from '../decorators/metadata.js';
import { annotatedReturns, declaredReturns } from '../schema/result/returns.js';
import { nestSerialiser } from '../schema/result/serialize-options.js';
import { countParameters, slotAt } from './bind-parameters.js';
import { callDirectly, callThroughHost } from './call-method.js';
import { companionMethods, type Method } from './companion-methods.js';
import { checkPolicy } from './policy.js';
import { classState } from './state.js';
import { checkDescription, checkName, checkNotGenerator } from './tool-checks.js';
import { toolMethodsOf, type ToolMethod } from './tool-methods.js';
import { bindMethod, type BoundMethod, type ToolsetInstances } from './toolset-instances.js';

interface Settings {
  name: string | undefined;
  prefix: string;
  policy: Policy<never>;
}

/** Whether a class, or one that it extends, has `@Toolset`. */
export function isToolset(type: unknown): type is Constructor {
  return (
    typeof type === 'function' &&
    lineageOf(type as Constructor).some((link) => toolsetOptionsOf(link))
  );
}

/** The tools of a toolset. `build` gives its instances, or those that a provider swaps in. */
export function fromToolset(
  type: Constructor,
  defaults: SharedPolicy,
  host: ToolHost,
  build: () => ToolsetInstances,
): ToolSpec[] {
  const settings = settingsOf(type);
  const methods = toolMethodsOf(type);
  const instances = build();
  const companions = companionMethods(type, methods);
  const bind = (
    method: Method | undefined,
    hosted: HostedMethod | undefined,
  ): ToolSpec['reconcile'] => {
    if (!method) return undefined;
    const { open, call } = bindMethod(type, instances, method);
    if (!open) return (args, context) => call(context, [args, context]) as never;
    return async (args, context) => {
      hosted?.enter?.(args, context);
      const dependencies = open(context);
      try {
        await dependencies.ready;
        return (await call(context, [args, context])) as never;
      } finally {
        await dependencies.close();
      }
    };
  };
  const specs = methods.flatMap((method) => {
    const { Check, Reconcile } = companions.get(method) ?? {};
    const hosted = host.adopt(factsOf(type, settings, method, [Check, Reconcile]));
    if (hosted === 'left out') return [];
    const bound = () => bindMethod(type, instances, method);
    return {
      ...atPlace(
        () => locationOf(method),
        () => fromMethod(type, settings, method, bound(), defaults, hosted),
      ),
      check: bind(Check, hosted),
      reconcile: bind(Reconcile, hosted),
    };
  });
  if (specs.some((spec) => spec.state?.keyFromClassName)) warnIfMinified(type);
  const shared = { policy: settings.policy, parameters: specs.map((spec) => spec.parameters) };
  return specs.map((spec) => ({ ...spec, shared }));
}

/** A plugin gives a class its name back. Without one, decotool's own names show that a minifier ran. */
function warnIfMinified(type: Constructor): void {
  if (classSignatureOf(type) || type.name.length > 2 || ConfigError.name === 'ConfigError') return;
  process.emitWarning(
    `A toolset's state is stored under "${type.name}", a minified name that the next build may change. ` +
      "Write @Toolset({ name: '…' }), or bundle with decotool/unplugin.",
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
    const meta = { ...settings.policy.meta, ...options.meta };
    Object.assign(settings, {
      name,
      prefix,
      policy: { ...settings.policy, ...checkPolicy(options, where), meta },
    });
  }
  return settings;
}

function locationOf({ signature, callable }: ToolMethod): ToolSpec['location'] {
  return signature && { file: signature.file, line: callable.source?.line ?? signature.line };
}

function factsOf(
  type: Constructor,
  settings: Settings,
  method: ToolMethod,
  companions: (Method | undefined)[],
): MethodFacts {
  const { key, isStatic, options, callable } = method;
  return {
    type,
    key,
    isStatic,
    isRead: (options.effect ?? settings.policy.effect) === 'read',
    where: callable.where,
    name: nameOf(settings, method),
    companions: companions.flatMap((companion) => companion?.key ?? []),
    parameters: Array.from({ length: countParameters(callable) }, (_, index) => ({
      ...slotAt(callable, index),
      role: callable.records.find((record) => record.index === index)?.role,
    })),
  };
}

function nameOf({ prefix }: Settings, { options, key }: ToolMethod): string {
  return prefix + (options.name ?? String(key));
}

function fromMethod(
  type: Constructor,
  settings: Settings,
  method: ToolMethod,
  bound: BoundMethod,
  defaults: SharedPolicy,
  hosted: HostedMethod | undefined,
): ToolSpec {
  const { options, callable, signature } = method;
  const { where } = callable;
  checkOptions(options, ['name', 'description', 'returns', ...TOOL_POLICY], `${where}, @Tool`);
  const toolset = settings.name ?? type.name;
  const name = checkName(nameOf(settings, method), where);
  const description = checkDescription(
    options.description ?? method.docComment ?? hosted?.description,
    where,
    signature
      ? "Add a /** doc comment */, or write @Tool('What it does.')."
      : "Write @Tool('What it does.'). A doc comment is read only in a file that passes through decotool's " +
          'loader (discovery, decotool/register, decotool/vite, decotool/unplugin, decotool/jest or decotool build).',
  );
  checkNotGenerator(bound.declared, where);
  const { returns, whitelist = settings.policy.whitelist ?? defaults.whitelist ?? false } = options;
  const serialise = nestSerialiser(bound.declared as object, type);
  const { state, ...calling } = hosted
    ? callThroughHost(callable, whitelist, bound, hosted)
    : callDirectly(callable, whitelist, bound);
  return {
    name,
    description,
    toolset,
    origin: where,
    location: locationOf(method),
    ...calling,
    returns:
      returns === true
        ? annotatedReturns(callable.source?.returns, callable.definitions, where)
        : returns === undefined
          ? undefined
          : declaredReturns(returns, where),
    serialise: serialise && ((result) => (hosted?.serialises?.() ? result : serialise(result))),
    policy: checkPolicy(options, where),
    state:
      state && classState(state.type, state.key ?? toolset, !state.key && !settings.name, where),
  };
}
