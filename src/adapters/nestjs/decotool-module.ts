import type { DynamicModule, FactoryProvider, ModuleMetadata } from '@nestjs/common';
import { ModuleRef, ModulesContainer } from '@nestjs/core';
import { checkOptions } from '../../core/check-options.js';
import { ConfigError } from '../../core/errors.js';
import { ToolManager, type ToolManagerOptions } from '../../index.js';
import { NestToolsets } from './nest-toolsets.js';

/** The options of `DecotoolModule.forRootAsync`. */
export interface DecotoolAsyncOptions {
  /** The modules that export what `inject` names. */
  imports?: ModuleMetadata['imports'];
  inject?: FactoryProvider['inject'];
  /** Gives the manager's options. */
  useFactory: FactoryProvider<ToolManagerOptions>['useFactory'];
}

const OPTIONS = Symbol('decotool options');

/** Provides a `ToolManager`, in every module, whose tools are the app's `@Toolset` providers. */
export class DecotoolModule {
  static forRoot(options: ToolManagerOptions = {}): DynamicModule {
    return DecotoolModule.forRootAsync({ useFactory: () => options });
  }

  /** Like `forRoot`, for options that come from other providers, such as a store. */
  static forRootAsync(options: DecotoolAsyncOptions): DynamicModule {
    const where = 'DecotoolModule.forRootAsync';
    checkOptions(options, ['imports', 'inject', 'useFactory'], where);
    const { imports = [], inject = [], useFactory } = options;
    if (typeof useFactory !== 'function')
      throw new ConfigError(`${where}: \`useFactory\` must be a function that gives the options.`);
    return {
      module: DecotoolModule,
      global: true,
      imports,
      providers: [
        { provide: OPTIONS, inject, useFactory },
        {
          provide: NestToolsets,
          inject: [ModulesContainer, ModuleRef],
          useFactory: (modules: ModulesContainer, moduleRef: ModuleRef) => {
            closeFirst(modules);
            return new NestToolsets(modules, moduleRef);
          },
        },
        { provide: ToolManager, inject: [OPTIONS, NestToolsets], useFactory: createManager },
        {
          provide: Symbol('decotool hooks'),
          inject: [ToolManager, NestToolsets],
          useFactory: (tools: ToolManager, toolsets: NestToolsets) => ({
            onModuleInit: () => tools.addTools(toolsets.fromFactories()),
            onModuleDestroy: () => tools.close(),
          }),
        },
      ],
      exports: [ToolManager],
    };
  }
}

function createManager(
  options: ToolManagerOptions = {},
  found: NestToolsets,
): Promise<ToolManager> {
  return ToolManager.create({
    ...options,
    toolsets: [...found.classes, ...(options.toolsets ?? [])],
    providers: [...found.providers, ...(options.providers ?? [])],
    container: found.guard(options.container),
    defaults: { whitelist: true, ...options.defaults },
  });
}

/** Nest shuts a global module down last, when the calls under way would have lost their database. */
function closeFirst(modules: ModulesContainer): void {
  for (const module of modules.values())
    if (module.metatype === DecotoolModule) module.distance = 0;
}
