// The client's own retries are off: they obey any Retry-After, and repeat what can never succeed.
import { setTimeout as sleep } from 'node:timers/promises';
import { tryParseJson } from '../../core/json.js';
import { within } from '../../network/within.js';
import type { Endpoint } from './endpoint.js';
import { kindOf, Unreachable } from './failures.js';
import { ReportedFailure } from './reported-failure.js';
import { askedWaitMs } from './retry-after.js';
import { openRoute } from './route.js';
import { fieldsOf, type Fields, type Target } from './wire.js';

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 8000;

/** Gives a successful response, after as many retries as the client allows. `signal` closes it. */
export async function send(
  endpoint: Endpoint,
  api: Target['api'],
  body: Fields,
  signal: AbortSignal,
): Promise<Response> {
  let patienceMs = endpoint.timeoutMs;
  for (let retries = 0; ; retries++) {
    try {
      return await attempt(endpoint, api, body, signal);
    } catch (error) {
      if (retries >= (endpoint.client.maxRetries ?? 0) || !mayPass(error)) throw error;
      const asked =
        error instanceof ReportedFailure ? askedWaitMs(error.response?.headers) : undefined;
      patienceMs -= asked ?? 0;
      if (patienceMs < 0) throw error;
      await sleep(asked ?? pauseMs(retries), undefined, { signal });
    }
  }
}

export function pauseMs(retries: number): number {
  return Math.min(FIRST_PAUSE_MS * 2 ** retries, LONGEST_PAUSE_MS) * (1 - Math.random() / 4);
}

async function attempt(
  endpoint: Endpoint,
  api: Target['api'],
  body: Fields,
  signal: AbortSignal,
): Promise<Response> {
  const { timeoutMs } = endpoint;
  const route = await openRoute(endpoint, api);
  signal.throwIfAborted();
  const failed = new AbortController();
  signal.addEventListener('abort', () => failed.abort(), { once: true, signal: failed.signal });
  const options = {
    signal: failed.signal,
    timeout: timeoutMs,
    maxRetries: 0,
    ...route.options,
  };
  try {
    // The client's timeout ends with the headers, and an error's body may never come.
    return (await within(
      timeoutMs,
      route.resource.create(body as never, options as never).asResponse(),
    )) as Response;
  } catch (cause) {
    const { status, headers, error, message } = fieldsOf(cause);
    const text = typeof status === 'number' ? await route.errorText() : undefined;
    failed.abort();
    if (typeof status !== 'number') throw new Unreachable(undefined, { cause });
    const said = text === undefined ? (error ?? message) : (tryParseJson(text) ?? error ?? text);
    throw new ReportedFailure(said, { status, headers: headers as Headers });
  }
}

function mayPass(error: unknown): boolean {
  if (!(error instanceof ReportedFailure)) return true;
  const kind = kindOf(error);
  const advice = error.response?.headers?.get('x-should-retry');
  return kind === 'transient' ? advice !== 'false' : kind === 'refused' && advice === 'true';
}
