import { HttpException } from '@nestjs/common';
import { ToolError } from '../../core/errors.js';
import { isRecord } from '../../core/types.js';

export function isClientError(error: unknown): error is HttpException {
  return error instanceof HttpException && error.getStatus() >= 400 && error.getStatus() < 500;
}

/** Makes a function throw a `ToolError` in place of a 4xx exception. */
export function withHttpErrors<Args extends unknown[]>(
  work: (...args: Args) => unknown,
): (...args: Args) => Promise<unknown> {
  return async (...args) => {
    try {
      return await work(...args);
    } catch (error) {
      if (!isClientError(error)) throw error;
      throw new ToolError(`HTTP_${error.getStatus()}`, clientText(error), { cause: error });
    }
  };
}

export function forbidden(cause?: HttpException, showsText = false): ToolError {
  const message = cause && showsText ? clientText(cause) : "This user isn't allowed to do that.";
  return new ToolError('FORBIDDEN', message, { cause });
}

/** A 4xx exception from a pipe or an interceptor, before the method has started. */
export function refusal(cause: HttpException, showsText: boolean): ToolError {
  const status = cause.getStatus();
  if (status === 401 || status === 403) return forbidden(cause, showsText);
  if (status === 400 || status === 422) {
    const suggestion = 'Correct the arguments and call the tool again.';
    return new ToolError('VALIDATION_ERROR', clientText(cause), { suggestion, cause });
  }
  const message = showsText ? clientText(cause) : "The call was refused, so the tool didn't run.";
  return new ToolError(`HTTP_${status}`, message, { cause });
}

/** What an HTTP client would read. A `ValidationPipe` gives a list, and an app may give any object. */
function clientText(error: HttpException): string {
  const body = error.getResponse();
  const messages: unknown[] = [isRecord(body) ? body['message'] : body].flat();
  return messages.every((message) => typeof message === 'string')
    ? messages.join('\n')
    : JSON.stringify(body);
}
