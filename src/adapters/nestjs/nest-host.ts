import type { ApplicationConfig, ExternalContextCreator, ModulesContainer } from '@nestjs/core';
import { ConfigError, messageOf } from '../../core/errors.js';
import type { HostedMethod, MethodFacts, ParameterFacts, ToolHost } from '../../core/tool-host.js';
import type { ToolSpec } from '../../core/tool.js';
import type { Constructor } from '../../core/types.js';
import { warn } from '../../core/warn.js';
import { enhancerName, misreadsArguments, needsRequest } from '../../decorators/nest-metadata.js';
import type { ToolManager } from '../../index.js';
import { Enhancers } from './enhancers.js';
import { GuardedCalls } from './guarded-calls.js';
import { forbidden, withHttpErrors } from './http-errors.js';
import type { NestToolsets } from './nest-toolsets.js';
import type { DecotoolOptions } from './options.js';
import { isOwnPipe } from './route-inputs.js';
import { bareRoute, needsHttp, routeOf, summaryOf, type Route } from './route.js';
import { StandInRequest } from './stand-in-request.js';
import {
  ADD_GUARDS,
  warnOfDurable,
  warnOfGlobalRules,
  warnOfHttpRules,
  warnOfMiddleware,
  warnOfOwnRules,
  warnOfUntyped,
} from './warnings.js';

/** Decides how each of a Nest app's tools is served, by the module's options. */
export class NestHost implements ToolHost {
  readonly #enhancers: Enhancers;
  readonly #calls: GuardedCalls | undefined;
  /** The names of the tools that are routes too. */
  readonly #routes: string[] = [];
  #tools: ToolManager | undefined;

  constructor(
    private readonly options: DecotoolOptions,
    private readonly toolsets: NestToolsets,
    private readonly modules: ModulesContainer,
    private readonly config: ApplicationConfig,
    private readonly results: ExternalContextCreator,
  ) {
    const { guards, httpErrors = false } = options;
    this.#enhancers = new Enhancers(config, toolsets);
    if (guards)
      this.#calls = new GuardedCalls(guards, httpErrors, toolsets, this.#enhancers, results);
  }

  /** Adds the classes that have `@Tool` methods but no `@Toolset`, and starts to follow lazy modules. */
  attach(tools: ToolManager): void {
    this.#tools = tools;
    for (const type of this.toolsets.unmarked) {
      if (this.options.guards) tools.addTools([type]);
      else this.#addOrWarn(type, type);
    }
  }

  /** Runs when the app starts, and its global rules are known. */
  warn(): void {
    const { guards } = this.options;
    if (guards === false) return;
    const names = this.#tools!.describeTools().map(({ name }) => name);
    warnOfMiddleware(this.modules, this.#routes, guards?.skip ?? []);
    if (guards) return;
    warnOfGlobalRules(this.#enhancers, names, this.#routes);
    for (const type of [...this.toolsets.marked, ...this.toolsets.unmarked])
      warnOfDurable(type.name, this.toolsets.durableUnder(type));
  }

  claims(type: unknown): boolean {
    return this.toolsets.isUnmarked(type);
  }

  refresh(): void {
    if (!this.#tools) return;
    for (const { type, instance } of this.toolsets.lazilyLoaded()) {
      if (instance) this.#addOrWarn(instance, type);
      else {
        warn(
          `The tools of ${type.name} are left out: it was loaded lazily, and isn't a singleton. Import its module at start-up.`,
        );
      }
    }
  }

  adopt(method: MethodFacts): HostedMethod | 'left out' | undefined {
    const { guards } = this.options;
    const { config, modules } = this;
    const route = routeOf(method, { config, modules, module: this.toolsets.moduleOf(method.type) });
    const tool = `${method.where} (the tool ${method.name})`;
    const isMarked = !this.toolsets.isUnmarked(method.type);
    // Without the option, decotool's own reading of the parameters holds wherever it has one.
    const bindsAlone = !guards && isMarked && method.parameters.every(canBindAlone);
    if (guards === false && bindsAlone) return this.#alone(route);

    const reason = misreadsArguments(method) ?? this.#whyLeftOut(method, route, bindsAlone);
    if (reason) {
      warn(`${tool} is left out: ${reason}.`);
      return 'left out';
    }
    if (route.http) this.#routes.push(method.name);
    if (guards !== false) warnOfHttpRules(tool, route, guards?.skip ?? []);
    if (!bindsAlone) warnOfUntyped(tool, route);
    if (this.#calls) return guarded(route, this.#calls);
    if (guards !== false) warnOfOwnRules(tool, route, isMarked);
    if (bindsAlone) return this.#alone(route);
    return {
      ...this.#unguarded(route),
      authorize: isMarked ? undefined : () => this.#refuseIfGuarded(tool, route),
    };
  }

  adapt(spec: ToolSpec): Partial<ToolSpec> {
    const { check, authorize } = spec;
    const run = spec.run.bind(spec);
    const calls = this.#calls;
    const changes: { -readonly [Key in keyof ToolSpec]?: ToolSpec[Key] } = {};
    if (calls && !authorize) {
      const route = bareRoute(run);
      changes.authorize = (args, context) => calls.admit(route, { args, values: [], context });
    }
    if (this.options.httpErrors) {
      changes.run = withHttpErrors(run);
      changes.wrapStep = withHttpErrors;
      changes.check = check && withHttpErrors(check);
    }
    return changes;
  }

  #whyLeftOut(method: MethodFacts, route: Route, bindsAlone: boolean): string | undefined {
    const onlyHttp = !bindsAlone && needsHttp(route, method.key);
    if (onlyHttp)
      return `${onlyHttp}. Move @Tool to a method that takes arguments and returns its result`;
    if (this.#calls) return undefined;
    const pipe = !bindsAlone && route.parameters.flatMap(({ pipes }) => pipes).find(isOwnPipe);
    const reason =
      needsRequest(method) ?? (pipe && `a parameter gets its value from ${enhancerName(pipe)}`);
    return reason ? `${reason}. ${ADD_GUARDS}` : undefined;
  }

  /** A route still has its description, and may return an `Observable`. */
  #alone(route: Route): HostedMethod | undefined {
    return route.http && this.#unguarded({ ...route, parameters: [], inputs: [] });
  }

  #unguarded(route: Route): HostedMethod {
    return {
      ...declaredBy(route),
      run: async (call, invoke) => {
        const standIn = new StandInRequest(route, call);
        const filled = new Map<number, unknown>();
        for (const parameter of route.parameters)
          filled.set(parameter.index, await standIn.read(parameter));
        return this.results.transformToResult(await invoke(filled)) as Promise<unknown>;
      },
    };
  }

  /** `@Tool` alone must not open a guarded route to everyone. */
  #refuseIfGuarded(tool: string, route: Route): void {
    if (this.#enhancers.of('guards', route).length === 0) return;
    warn(`${tool} refused a call, since its guards can't run. ${ADD_GUARDS}.`);
    throw forbidden();
  }

  /** For tools whose mistakes must not stop the app, or the call that happened to find them. */
  #addOrWarn(toolset: object, type: Constructor): void {
    const { guards } = this.options;
    const { name } = type;
    // Without `guards`, only a controller offers its tools with no `@Toolset`.
    if (!guards && this.toolsets.isUnmarked(type)) {
      if (guards === false) return;
      if (!Reflect.getMetadata('__controller__', type))
        return warn(`The tools of ${name} are left out, since it has no @Toolset(). Add it.`);
    }
    try {
      this.#tools!.addTools([toolset]);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      warn(`The tools of ${name} are left out: ${messageOf(error)}`);
    }
  }
}

function guarded(route: Route, calls: GuardedCalls): HostedMethod {
  return {
    ...declaredBy(route),
    authorize: (call) => calls.admit(route, call),
    enter: (args, context) => calls.enter(args, context),
    run: (call, invoke) => calls.run(route, call, invoke),
    serialises: () => calls.serialises(route),
  };
}

function declaredBy(route: Route): Pick<HostedMethod, 'inputs' | 'fills' | 'description'> {
  const fills = new Set(route.parameters.map(({ index }) => index));
  return { inputs: route.inputs, fills, description: summaryOf(route) };
}

function canBindAlone({ role, source }: ParameterFacts): boolean {
  const types = source?.type?.kind === 'union' ? source.type.options : [source?.type];
  return role !== undefined || (!!source && types.every((type) => type?.kind !== 'class'));
}
