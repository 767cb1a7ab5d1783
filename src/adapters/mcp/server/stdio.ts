import { PassThrough, type Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { onAbort } from '../../../core/abort.js';
import { checkOptions } from '../../../core/check-options.js';
import type { Awaitable } from '../../../core/types.js';
import type { Locals, ToolManager } from '../../../index.js';
import { LARGEST_STDIO_MESSAGE } from '../protocol.js';
import { warn } from '../../../core/warn.js';
import { SERVE_KEYS, type McpServeOptions } from './options.js';
import { reserveStdout } from './reserve-stdout.js';
import { loadServerSdk, loadStdioSdk } from './sdk.js';
import { ToolServers, type Caller } from './tool-server.js';

// Less than the two seconds that the official client waits before it sends SIGTERM.
const GRACE_MS = 1500;
const GRACE_STEP_MS = 10;

/** The options of `serveMcpStdio`. */
export interface McpStdioOptions extends McpServeOptions {
  /** What tools get as `context.locals`. */
  locals?: Locals | undefined;
  /** Stops the server. */
  signal?: AbortSignal | undefined;
}

/**
 * Serves a manager's tools on stdin and stdout, and resolves when the client leaves. It doesn't
 * close the manager. From this call on, whatever the process prints goes to stderr, so pass
 * `ToolManager.create(…)` without awaiting it to cover what toolsets print as they load.
 *
 * Once stdin closes, calls under way get 1.5 seconds to finish. A message over 32 MiB ends the
 * connection.
 */
export async function serveMcpStdio(
  tools: Awaitable<ToolManager>,
  options: McpStdioOptions = {},
): Promise<void> {
  checkOptions(options, [...SERVE_KEYS, 'locals', 'signal'], 'serveMcpStdio');
  const output = reserveStdout();
  await serveOn(output, await tools, options);
}

/** Serves on stdin and on a stream that nothing else writes to. */
export async function serveOn(
  output: Writable,
  tools: ToolManager,
  options: McpStdioOptions,
): Promise<void> {
  const { session, principal, locals, signal } = options;
  const servers = new ToolServers(await loadServerSdk(), tools, options);
  const { serveStdio, StdioServerTransport } = await loadStdioSdk();
  if (signal?.aborted) return;

  let running = 0;
  const onCall: Caller['onCall'] = async ({ signal: cancelled }, run) => {
    running++;
    return run(cancelled).finally(() => running--);
  };
  // The SDK cancels every call when its input ends, so it gets a copy that doesn't end.
  const input = process.stdin.pipe(new PassThrough(), { end: false });
  const transport = new StdioServerTransport(input, output, {
    maxBufferSize: LARGEST_STDIO_MESSAGE,
  });
  const connection = serveStdio(
    () => {
      const server = servers.create({ scope: { session, principal, locals }, onCall });
      server.onclose = tools.onToolsChanged(() => {
        server.sendToolListChanged().catch(() => {});
      });
      return server;
    },
    { transport, onerror: (error) => warn(`MCP: ${error.message}`) },
  );

  const closeWhenIdle = async (): Promise<void> => {
    const deadline = performance.now() + GRACE_MS;
    do await delay(GRACE_STEP_MS);
    while (running > 0 && performance.now() < deadline);
    await connection.close();
  };
  void finished(process.stdin, { writable: false }).then(closeWhenIdle, closeWhenIdle);

  const stopWatching = signal && onAbort(signal, () => void connection.close());
  await new Promise<void>((resolve) => {
    const tearDown = transport.onclose;
    transport.onclose = () => {
      tearDown?.();
      resolve();
    };
  });
  stopWatching?.();
  process.stdin.unpipe(input);
}
