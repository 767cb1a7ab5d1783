import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../../core/errors.js';
import { warn } from '../../../core/warn.js';
import type { Connection, Link } from './connection.js';
import { listingHeaders } from './headers.js';
import { listTools, type Listing } from './list-tools.js';
import { connectTimeoutOf, describeServer, type McpClientOptions } from './options.js';

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 30_000;

/**
 * Gives `onList` the server's tools whenever they may have changed, and connects again when the
 * server has been away. It gives the function that stops it.
 */
export function watchTools(
  connection: Connection,
  options: McpClientOptions,
  onList: (listed: Listing) => void,
): () => void {
  let stopped = false;
  let lastProblem: string | undefined;
  const report = (problem: string): void => {
    if (!stopped && problem !== lastProblem) warn(`${describeServer(options)}: ${problem}`);
    lastProblem = problem;
  };
  const take = (listed: Listing): void => {
    try {
      onList(listed);
    } catch (error) {
      report(`its tools changed, but the earlier ones are kept. ${messageOf(error)}`);
    }
  };

  const follow = async (link: Link): Promise<void> => {
    if (!link.client.getServerCapabilities()?.tools?.listChanged) {
      report("it doesn't say that it announces changes, so `watch` may miss them.");
    }
    await readChanges(link, connectTimeoutOf(options), take, () => connection.retire(link));
  };
  void (async () => {
    for (let wait = FIRST_WAIT_MS; !stopped; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
      const start = performance.now();
      try {
        await connection.use(await listingHeaders(options), follow);
      } catch (error) {
        report(`its tools can't be watched for now. ${messageOf(error)}`);
      }
      if (performance.now() - start > LONGEST_WAIT_MS) wait = FIRST_WAIT_MS;
      await delay(wait, undefined, { ref: false });
    }
  })();
  return () => void (stopped = true);
}

/** Lists the tools now and after each notice, one list at a time, until notices can't arrive. */
async function readChanges(
  { client, wire }: Link,
  timeoutMs: number,
  onList: (listed: Listing) => void,
  onDeaf: () => void,
): Promise<void> {
  let changed = true;
  let ended = false;
  let wake = (): void => {};
  const onChange = (): void => {
    changed = true;
    wake();
  };
  const onEnd = (): void => {
    ended = true;
    wake();
  };
  client.setNotificationHandler('notifications/tools/list_changed', onChange);
  wire.onStreamOpen = onChange;
  void wire.deaf.then(onDeaf).then(onEnd);

  const announces = client.getServerCapabilities()?.tools?.listChanged;
  const subscription =
    announces && client.getProtocolEra() === 'modern'
      ? await client.listen({ toolsListChanged: true }, { timeout: timeoutMs })
      : undefined;
  void subscription?.closed.then(onEnd);
  try {
    while (changed || !ended) {
      if (!changed) await new Promise<void>((resolve) => (wake = resolve));
      else {
        changed = false;
        onList(await listTools(client, AbortSignal.timeout(timeoutMs)));
      }
    }
  } finally {
    await subscription?.close();
  }
}
