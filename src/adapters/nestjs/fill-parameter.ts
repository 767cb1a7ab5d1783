import {
  ParseArrayPipe,
  ValidationPipe,
  type ArgumentMetadata,
  type PipeTransform,
} from '@nestjs/common';
import { RouteParamsFactory } from '@nestjs/core/router/route-params-factory.js';
import { PLACES, type NestParameter } from '../../decorators/nest-metadata.js';
import { choosesFields, choosesRules } from './route-inputs.js';
import type { Visit } from './visit.js';

/** The value of a parameter that has a Nest decorator: from the request, and through its pipes. */
export function fillParameter(visit: Visit, parameter: NestParameter): unknown {
  const { standIn, response } = visit;
  const { type, decorator, data, factory } = parameter;
  const pipe = (value: unknown): unknown => runPipes(visit, parameter, value);
  if (PLACES[decorator]) return standIn.read(parameter, pipe);
  if (factory) return pipe(factory(data, visit.executionContext()));
  const http = { req: standIn.request, res: response, next: () => {} };
  return new RouteParamsFactory().exchangeKeyForValue(type as never, data as never, http as never);
}

async function runPipes(visit: Visit, parameter: NestParameter, given: unknown): Promise<unknown> {
  const { index, decorator, data, schema, pipes, factory } = parameter;
  const metadata = {
    ...(factory ? { type: 'custom', schema } : { type: decorator.toLowerCase() }),
    metatype: visit.route.reflected[index],
    data,
  } as ArgumentMetadata;
  let value = await given;
  for (const pipe of await visit.make<PipeTransform>('pipes', pipes)) {
    // An argument has passed its class's rules by now, and a `@Transform` must not take effect twice.
    if (pipe instanceof ParseArrayPipe && decorator === 'Body') continue;
    if (factory || !(pipe instanceof ValidationPipe)) value = await pipe.transform(value, metadata);
    else if (choosesRules(pipe)) {
      const checked: unknown = await pipe.transform(value, metadata);
      if (choosesFields(pipe as object)) dropFields(value, checked);
    } else value = await pipe.transform(value, { ...metadata, metatype: undefined });
  }
  return value;
}

/** Removes from a value the fields that a pipe's copy of it has lost. */
function dropFields(value: unknown, copy: unknown): void {
  if (!value || !copy || typeof value !== 'object' || typeof copy !== 'object') return;
  for (const [key, field] of Object.entries(value)) {
    const kept: unknown = Reflect.get(copy, key);
    if (kept === undefined) Reflect.deleteProperty(value, key);
    else dropFields(field, kept);
  }
}
