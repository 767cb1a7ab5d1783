import { RequestMethod } from '@nestjs/common';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import { RoutePathFactory } from '@nestjs/core/router/route-path-factory.js';
import type { MethodFacts } from '../../core/tool-host.js';
import type { Constructor } from '../../core/types.js';
import { handlerOf, nestParameters, type NestParameter } from '../../decorators/nest-metadata.js';
import { routeInputs, type RouteInput } from './route-inputs.js';

/** A tool, as Nest's decorators describe it. */
export interface Route {
  readonly type: Constructor;
  /** The function that guards read metadata from. */
  readonly handler: object;
  readonly parameters: readonly NestParameter[];
  readonly reflected: readonly unknown[];
  readonly inputs: readonly RouteInput[];
  readonly isRead: boolean;
  /** Only a controller's route has these. The path is asked for late, since `main` sets its prefix. */
  readonly http?: { readonly method: string; path(): string } | undefined;
}

/** Where a controller is mounted. */
export interface Mount {
  readonly config: ApplicationConfig;
  readonly modules: ModulesContainer;
  readonly module: object | undefined;
}

const read = (key: string, target: object | undefined): never =>
  (target && Reflect.getMetadata(key, target)) as never;

export function routeOf(method: MethodFacts, { config, modules, module }: Mount): Route {
  const { type } = method;
  const handler = handlerOf(method);
  const parameters = nestParameters(method);
  const verb: RequestMethod | undefined = read('method', handler);
  const path = (): string => {
    const versioningOptions = config.getVersioning();
    const parts = {
      ctrlPath: read('path', type),
      methodPath: read('path', handler),
      modulePath:
        read(`__module_path__${modules.applicationId}`, module) ?? read('__module_path__', module),
      globalPrefix: config.getGlobalPrefix(),
      controllerVersion: read('__version__', type) ?? versioningOptions?.defaultVersion,
      methodVersion: read('__version__', handler),
      versioningOptions,
    };
    return new RoutePathFactory(config).create(parts as never, verb)[0]!;
  };
  const name = verb === RequestMethod.ALL ? 'POST' : verb !== undefined && RequestMethod[verb];
  const http = name ? { method: name, path } : undefined;
  return {
    type,
    handler,
    parameters,
    reflected: method.parameters.map(({ reflected }) => reflected),
    inputs: routeInputs(method, parameters, handler, http ? path() : ''),
    isRead: method.isRead || name === 'GET',
    http,
  };
}

/** A tool that is no class's method. Only global guards apply to it. */
export function bareRoute(handler: object): Route {
  return { type: class Tool {}, handler, parameters: [], reflected: [], inputs: [], isRead: false };
}

/** What `@ApiOperation` says of a method. */
export function summaryOf({ handler }: Route): string | undefined {
  const operation: { summary?: string; description?: string } =
    read('swagger/apiOperation', handler) ?? {};
  return [operation.summary, operation.description].filter(Boolean).join('\n\n') || undefined;
}

/** Why a method can work only over HTTP. */
export function needsHttp(
  { type, handler, parameters }: Route,
  key: string | symbol,
): string | undefined {
  const passesThrough = Reflect.getMetadata('__responsePassthrough__', type, key) === true;
  for (const { decorator } of parameters) {
    if (decorator === 'Next' || (decorator === 'Res' && !passesThrough))
      return `it answers through @${decorator}()`;
    if (['UploadedFile', 'UploadedFiles', 'RawBody'].includes(decorator))
      return `a call has nothing to give to its @${decorator}()`;
  }
  const responses = { __sse__: 'Sse', __renderTemplate__: 'Render', __redirect__: 'Redirect' };
  const found = Object.entries(responses).find(([metadata]) => read(metadata, handler));
  return found && `it answers through @${found[1]}()`;
}
