import { EventEmitter } from 'node:events';

export interface StandInResponse {
  statusCode: number;
  /** What was sent. */
  body?: unknown;
}

const IGNORED =
  'header headers set setHeader appendHeader append removeHeader type cookie setCookie clearCookie';

/** It takes what Express's and Fastify's do. No client reads it, so it keeps only a filter's answer. */
export function standInResponse(): StandInResponse {
  const response: StandInResponse = Object.assign(new EventEmitter(), {
    statusCode: 200,
    locals: {},
  });
  const define = (names: string, method: (value: never) => unknown): void => {
    for (const name of names.split(' ')) Reflect.set(response, name, method);
  };
  define(IGNORED, () => response);
  define('get getHeader hasHeader', () => undefined);
  define('status code sendStatus', (statusCode) => Object.assign(response, { statusCode }));
  define('json send end', (body) => Object.assign(response, { body }));
  return Object.assign(response, { raw: response });
}
