// The client's own retries are off: they obey any Retry-After, and repeat what can never succeed.
import { setTimeout as sleep } from 'node:timers/promises';
import { bodyOf, withoutFetchTimeouts } from './client-internals.js';
import type { Endpoint } from './endpoint.js';
import { kindOf, Unreachable } from './failures.js';
import { ReportedFailure } from './reported-failure.js';
import { askedWaitMs } from './retry-after.js';
import { fieldsOf, type Fields, type Target } from './wire.js';
import { within } from './within.js';

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 8000;
/** How long Node's `fetch` waits by itself. */
const FETCH_TIMEOUT_MS = 300_000;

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
      const pause = Math.min(FIRST_PAUSE_MS * 2 ** retries, LONGEST_PAUSE_MS);
      await sleep(asked ?? pause * (1 - Math.random() / 4), undefined, { signal });
    }
  }
}

async function attempt(
  { client, timeoutMs }: Endpoint,
  api: Target['api'],
  body: Fields,
  signal: AbortSignal,
): Promise<Response> {
  const resource = api === 'chat' ? client.chat.completions : client.responses;
  const failed = new AbortController();
  signal.addEventListener('abort', () => failed.abort(), { once: true, signal: failed.signal });
  const options = {
    signal: failed.signal,
    timeout: timeoutMs,
    maxRetries: 0,
    ...(timeoutMs > FETCH_TIMEOUT_MS && withoutFetchTimeouts(client)),
  };
  try {
    // The client's timeout ends with the headers, and an error's body may never come.
    return (await within(
      timeoutMs,
      resource.create(body as never, options as never).asResponse(),
    )) as Response;
  } catch (cause) {
    failed.abort();
    const { status, headers } = fieldsOf(cause);
    if (typeof status !== 'number') throw new Unreachable(undefined, { cause });
    throw new ReportedFailure(bodyOf(cause as object), { status, headers: headers as Headers });
  }
}

function mayPass(error: unknown): boolean {
  if (!(error instanceof ReportedFailure)) return true;
  const kind = kindOf(error);
  const advice = error.response?.headers?.get('x-should-retry');
  return kind === 'transient' ? advice !== 'false' : kind === 'refused' && advice === 'true';
}
