// The one file that reads Nest's records of its providers.
import { ContextIdFactory, type ModuleRef, type ModulesContainer } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import { STATIC_CONTEXT } from '@nestjs/core/injector/constants.js';
import { container as root, type DependencyContainer, type InjectionToken } from 'tsyringe';
import { ConfigError } from '../../core/errors.js';
import { lineageOf, type Constructor } from '../../core/types.js';
import { isToolsetClass } from '../../decorators/metadata.js';
import type { Provider, ToolContext } from '../../index.js';

/** An app's toolsets, as providers that ask Nest for the instance. */
export class NestToolsets {
  readonly #moduleRef: ModuleRef;
  readonly #wrappers: InstanceWrapper[];
  /** Of two providers of one class, the last counts, as it does for `app.get`. */
  readonly #toolsets = new Map<Constructor, InstanceWrapper>();

  constructor(modules: ModulesContainer, moduleRef: ModuleRef) {
    this.#moduleRef = moduleRef;
    this.#wrappers = [...modules.values()]
      .flatMap((module) => [...module.providers.values(), ...module.controllers.values()])
      .filter((wrapper) => !wrapper.isAlias);
    for (const wrapper of this.#wrappers) {
      const type = declaredClass(wrapper);
      if (type) this.#toolsets.set(type, wrapper);
    }
  }

  get classes(): Constructor[] {
    return [...this.#toolsets.keys()];
  }

  /**
   * Each call asks for its instance, so the manager is whole before Nest has built any toolset.
   * That lets a toolset depend on the manager, and a factory list the tools.
   */
  get providers(): Provider[] {
    return [...this.#toolsets].map(([token, wrapper]) => ({
      token,
      scope: 'call',
      useFactory: (_container, context) => this.#instanceFor(wrapper, context),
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

  #instanceFor(wrapper: InstanceWrapper, context: ToolContext): unknown {
    if (wrapper.isDependencyTreeStatic() && !wrapper.isTransient) {
      if (wrapper.getInstanceByContextId(STATIC_CONTEXT).isResolved) return wrapper.instance;
      throw new ConfigError(
        `${String(wrapper.name)} was called before Nest had built it. Call it from onModuleInit or later.`,
      );
    }
    const id = ContextIdFactory.create();
    this.#moduleRef.registerRequestByContextId(context, id);
    return this.#moduleRef.resolve(wrapper.token, id, { strict: false });
  }
}

/** The toolset that a provider stands for. After `overrideProvider`, only its token may tell. */
function declaredClass(wrapper: InstanceWrapper): Constructor | undefined {
  const instance = wrapper.instance as object | undefined;
  return [wrapper.metatype, instance?.constructor, wrapper.token].find(isToolset);
}

function isToolset(type: unknown): type is Constructor {
  return typeof type === 'function' && lineageOf(type as Constructor).some(isToolsetClass);
}
