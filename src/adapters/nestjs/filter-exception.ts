import { HttpException, type ExceptionFilter } from '@nestjs/common';
import { isToolError, messageOf } from '../../core/errors.js';
import type { Constructor } from '../../core/types.js';
import { warn } from '../../core/warn.js';
import { enhancerName } from '../../decorators/nest-metadata.js';
import { isClientError } from './http-errors.js';
import { standInResponse } from './stand-in-response.js';
import type { Visit } from './visit.js';

/** Gives an exception to the filter that Nest would choose, and returns its answer as an exception. */
export async function filterException(visit: Visit, error: unknown): Promise<unknown> {
  if (isToolError(error)) return error;
  const filters = await visit.make<ExceptionFilter>('filters');
  const filter = filters.findLast((one) => catches(one, error));
  if (!filter) return error;
  const response = standInResponse();
  try {
    await filter.catch(error, visit.executionContext(response));
  } catch (thrown) {
    if (thrown instanceof HttpException || isToolError(thrown)) return thrown;
    if (thrown !== error)
      warn(`The filter ${enhancerName(filter)} failed on a tool's exception: ${messageOf(thrown)}`);
  }
  const { statusCode, body = '' } = response;
  const answer = new HttpException(body as string, statusCode, { cause: error });
  return isClientError(answer) || (statusCode >= 500 && isClientError(error)) ? answer : error;
}

function catches({ constructor }: object, error: unknown): boolean {
  const types = (Reflect.getMetadata('__filterCatchExceptions__', constructor) ??
    []) as Constructor[];
  return types.length === 0 || types.some((type) => error instanceof type);
}
