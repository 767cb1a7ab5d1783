import type { DynamicModule, FactoryProvider, ModuleMetadata } from '@nestjs/common';
import {
  ApplicationConfig,
  ExternalContextCreator,
  ModuleRef,
  ModulesContainer,
} from '@nestjs/core';
import { checkOptions } from '../../core/check-options.js';
import { ConfigError } from '../../core/errors.js';
import { TOOL_HOST } from '../../core/tool-host.js';
import { ToolManager } from '../../index.js';
import { NestHost } from './nest-host.js';
import { NestToolsets } from './nest-toolsets.js';
import { checkNestOptions, type DecotoolOptions } from './options.js';

/** The options of `DecotoolModule.forRootAsync`. */
export interface DecotoolAsyncOptions {
  /** The modules that export what `inject` names. */
  imports?: ModuleMetadata['imports'];
  inject?: FactoryProvider['inject'];
  /** Returns what `forRoot` takes. */
  useFactory: FactoryProvider<DecotoolOptions>['useFactory'];
}

const OPTIONS = Symbol('decotool options');

/**
 * Provides a `ToolManager`, in every module, with the `@Tool` methods of the app's providers and
 * controllers.
 *
 * In a route, a DTO whose field has another argument's name goes inside `body` or `query`. A list
 * body is the argument `body`: under tsc, name its class with `new ParseArrayPipe({ items })`. A
 * class with no rules has the fields that `@ApiProperty` describes.
 */
export class DecotoolModule {
  static forRoot(options: DecotoolOptions = {}): DynamicModule {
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
        {
          provide: OPTIONS,
          inject,
          useFactory: async (...given: unknown[]) => checkNestOptions(await useFactory(...given)),
        },
        {
          provide: NestToolsets,
          inject: [ModulesContainer, ModuleRef],
          useFactory: (modules: ModulesContainer, moduleRef: ModuleRef) => {
            closeFirst(modules);
            return new NestToolsets(modules, moduleRef);
          },
        },
        {
          provide: NestHost,
          inject: [
            OPTIONS,
            NestToolsets,
            ModulesContainer,
            ApplicationConfig,
            ExternalContextCreator,
          ],
          useFactory: (...given: ConstructorParameters<typeof NestHost>) => new NestHost(...given),
        },
        {
          provide: ToolManager,
          inject: [OPTIONS, NestToolsets, NestHost],
          useFactory: createManager,
        },
        {
          provide: Symbol('decotool hooks'),
          inject: [ToolManager, NestToolsets, NestHost],
          useFactory: (tools: ToolManager, toolsets: NestToolsets, host: NestHost) => ({
            onModuleInit: () => {
              tools.addTools(toolsets.fromFactories());
              host.warn();
            },
            onModuleDestroy: () => tools.close(),
          }),
        },
      ],
      exports: [ToolManager],
    };
  }
}

async function createManager(
  { guards: _guards, httpErrors, ...options }: DecotoolOptions,
  found: NestToolsets,
  host: NestHost,
): Promise<ToolManager> {
  const container = found.guard(options.container);
  container.registerInstance(TOOL_HOST, host);
  const tools = await ToolManager.create({
    ...options,
    toolsets: [...found.marked, ...(options.toolsets ?? [])],
    providers: [...found.providers(httpErrors), ...(options.providers ?? [])],
    container,
    defaults: { whitelist: true, ...options.defaults },
  });
  host.attach(tools);
  return tools;
}

/** Nest shuts a global module down last, when the calls under way would have lost their database. */
function closeFirst(modules: ModulesContainer): void {
  for (const module of modules.values())
    if (module.metatype === DecotoolModule) module.distance = 0;
}
