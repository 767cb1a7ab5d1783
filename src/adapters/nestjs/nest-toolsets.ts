import { ContextIdFactory, ModuleRef, type ContextId, type ModulesContainer } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import { REQUEST_CONTEXT_ID } from '@nestjs/core/router/request/request-constants.js';
import { container as root, type DependencyContainer, type InjectionToken } from 'tsyringe';
import { ConfigError } from '../../core/errors.js';
import { lineageOf, type Constructor } from '../../core/types.js';
import { isToolsetClass, methodsOf } from '../../decorators/metadata.js';
import type { Provider, ToolContext } from '../../index.js';
import { withHttpErrors } from './http-errors.js';
import { isBuilt, isLoaded, isSingleton, treeOf, wrappersOf } from './wrappers.js';

/** An app's toolsets, as providers that ask Nest for the instance. */
export class NestToolsets {
  readonly #modules: ModulesContainer;
  readonly #moduleRef: ModuleRef;
  readonly #wrappers: InstanceWrapper[];
  /** Of two providers of one class, the last counts, as it does for `app.get`. */
  readonly #toolsets = new Map<Constructor, InstanceWrapper>();
  readonly #seen: Set<Module>;
  /** The request that guards have opened for a call, by the call's contexts. */
  readonly #requests = new WeakMap<ToolContext, ContextId>();

  constructor(modules: ModulesContainer, moduleRef: ModuleRef) {
    this.#modules = modules;
    this.#moduleRef = moduleRef;
    this.#seen = new Set(modules.values());
    this.#wrappers = [...this.#seen].flatMap(wrappersOf);
    for (const wrapper of this.#wrappers) {
      const type = declaredClass(wrapper);
      if (type) this.#toolsets.set(type, wrapper);
    }
  }

  /** The classes that have `@Toolset`. */
  get marked(): Constructor[] {
    return [...this.#toolsets.keys()].filter(isToolset);
  }

  /** Those that have only `@Tool`, unless a subclass serves their tools. */
  get unmarked(): Constructor[] {
    const all = [...this.#toolsets.keys()];
    const parents = new Set(all.flatMap((type) => lineageOf(type).slice(0, -1)));
    return all.filter((type) => !isToolset(type) && !parents.has(type));
  }

  /** Whether Nest builds this class, and it has only `@Tool`. */
  isUnmarked(type: unknown): boolean {
    return this.#toolsets.has(type as Constructor) && !isToolset(type);
  }

  moduleOf(type: Constructor): object | undefined {
    return this.#toolsets.get(type)?.host?.metatype;
  }

  /**
   * Each call asks for its instance, so the manager is whole before Nest has built any toolset.
   * That lets a toolset depend on the manager, and a factory list the tools.
   */
  providers(httpErrors = false): Provider[] {
    const make = (wrapper: InstanceWrapper, context: ToolContext): unknown =>
      this.#instanceFor(wrapper, context);
    const instanceFor = httpErrors ? withHttpErrors(make) : make;
    return [...this.#toolsets].map(([token, wrapper]) => ({
      token,
      scope: 'call',
      useFactory: (_container, context) => instanceFor(wrapper, context),
      // Nest's instances are Nest's to end.
      dispose: () => {},
    }));
  }

  /** The toolsets that factories gave under other tokens. They are known only once Nest has built them. */
  fromFactories(): object[] {
    const known = new Set([...this.#toolsets.values()].map(({ instance }) => instance as unknown));
    const instances = this.#wrappers.map(({ instance }) => instance as object | undefined);
    return [...new Set(instances)].filter(
      (instance): instance is object =>
        !known.has(instance) &&
        isToolset(instance?.constructor) &&
        !this.#toolsets.has(instance.constructor),
    );
  }

  /** The toolsets of the modules that have finished loading since it was last asked. Only a singleton has an instance. */
  lazilyLoaded(): { type: Constructor; instance: object | undefined }[] {
    if (this.#modules.size === this.#seen.size) return [];
    const loaded = [...this.#modules.values()].filter(
      (module) => !this.#seen.has(module) && isLoaded(module, declaredClass),
    );
    for (const module of loaded) this.#seen.add(module);
    return loaded.flatMap(wrappersOf).flatMap((wrapper) => {
      const type = declaredClass(wrapper);
      if (!type || this.#toolsets.has(type)) return [];
      this.#toolsets.set(type, wrapper);
      return { type, instance: isSingleton(wrapper) ? (wrapper.instance as object) : undefined };
    });
  }

  /** The names of the durable providers that a toolset is built from. */
  durableUnder(type: Constructor): string[] {
    const tree = treeOf(this.#toolsets.get(type));
    return tree.filter(({ durable }) => durable).map(({ name }) => String(name));
  }

  /** Makes something `REQUEST` for a toolset's call, as Nest's router does, by the app's strategy. */
  openRequest(request: object, type: Constructor): ContextId {
    const id = ContextIdFactory.getByRequest(request, []);
    Object.defineProperty(request, REQUEST_CONTEXT_ID, { value: id });
    const isDurable = id.getParent && this.#toolsets.get(type)?.isDependencyTreeDurable();
    this.#moduleRef.registerRequestByContextId(
      isDurable ? id.payload : Object.assign(request, id.payload),
      id,
    );
    return id;
  }

  /** Has a context's toolset built for a request that is open already. */
  share(context: ToolContext, id: ContextId): void {
    this.#requests.set(context, id);
  }

  /** The instance of a guard or one of its kin, from the module of the toolset that names it. */
  enhancer(type: Constructor, owner: Constructor, id: ContextId): unknown {
    const module = this.#toolsets.get(owner)?.host;
    const wrapper = module?.injectables.get(type);
    return wrapper ? this.resolve(wrapper, id) : this.#refOf(module).create(type as never, id);
  }

  resolve(wrapper: InstanceWrapper, id: ContextId): unknown {
    if (!isSingleton(wrapper))
      return this.#refOf(wrapper.host).resolve(wrapper.token, id, { strict: true });
    if (isBuilt(wrapper)) return wrapper.instance;
    throw new ConfigError(
      `${String(wrapper.name)} was called before Nest had built it. Call it from onModuleInit or later.`,
    );
  }

  /** A container in which tsyringe refuses to make a second copy of one of Nest's providers. */
  guard(parent: DependencyContainer = root): DependencyContainer {
    const container = parent.createChildContainer();
    for (const { token } of this.#wrappers) {
      if (typeof token !== 'function' || isToolset(token)) continue;
      if (parent.isRegistered(token as InjectionToken, true)) continue;
      container.register(token as InjectionToken, {
        useFactory: () => {
          throw new Error(
            `Nest provides ${token.name}, and this would be a second copy. Add the toolset to a module's \`providers\`, so that Nest builds it.`,
          );
        },
      });
    }
    return container;
  }

  #refOf(module: Module | undefined): ModuleRef {
    return module?.getProviderByKey<ModuleRef>(ModuleRef).instance ?? this.#moduleRef;
  }

  #instanceFor(wrapper: InstanceWrapper, context: ToolContext): unknown {
    const shared = this.#requests.get(context);
    const id = shared ?? ContextIdFactory.create();
    if (!shared && !isSingleton(wrapper)) this.#moduleRef.registerRequestByContextId(context, id);
    return this.resolve(wrapper, id);
  }
}

/** The toolset that a provider stands for. After `overrideProvider`, only its token may tell. */
function declaredClass(wrapper: InstanceWrapper): Constructor | undefined {
  const instance = wrapper.instance as object | undefined;
  const candidates = [wrapper.metatype, instance?.constructor, wrapper.token];
  return candidates.find(isToolset) ?? candidates.find(hasTools);
}

function hasTools(type: unknown): type is Constructor {
  if (typeof type !== 'function' || !type.prototype) return false;
  return lineageOf(type as Constructor)
    .flatMap((owner) => [owner, owner.prototype as object])
    .some((holder) => [...(methodsOf(holder)?.values() ?? [])].some(({ tool }) => tool));
}

function isToolset(type: unknown): type is Constructor {
  return typeof type === 'function' && lineageOf(type as Constructor).some(isToolsetClass);
}
