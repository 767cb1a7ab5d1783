import { PassThrough, type Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { onAbort } from '../../../core/abort.js';
import { checkOptions } from '../../../core/check-options.js';
import type { Awaitable } from '../../../core/types.js';
import { internalsOf } from '../../../manager/internals.js';
import type { ToolManager } from '../../../manager/tool-manager.js';
import { warn } from '../warn.js';
import { SERVE_KEYS, type ServeOptions } from './options.js';
import { reserveStdout } from './reserve-stdout.js';
import { loadServerSdk } from './sdk.js';
import { ToolServers } from './tool-server.js';

// Less than the two seconds that the official client waits before it sends SIGTERM.
const GRACE_MS = 1500;
const GRACE_STEP_MS = 10;
// A larger one ends the connection. Up to here, the pipeline answers with LIMIT_EXCEEDED.
const LARGEST_MESSAGE = 32 * 1024 * 1024;

/** The options of `serveMcpStdio`. */
export interface McpStdioOptions extends ServeOptions {
  /** Stops the server. */
  signal?: AbortSignal | undefined;
}

/**
 * Serves a manager's tools on stdin and stdout, and resolves when the client leaves. It doesn't
 * close the manager. From this call on, whatever the process prints goes to stderr, so pass
 * `ToolManager.create(…)` without awaiting it to cover what toolsets print as they load.
 */
export async function serveMcpStdio(
  tools: Awaitable<ToolManager>,
  options: McpStdioOptions = {},
): Promise<void> {
  checkOptions(options, [...SERVE_KEYS, 'signal'], 'serveMcpStdio');
  const output = reserveStdout();
  await serveOn(output, await tools, options);
}

/** Serves on stdin and on a stream that nothing else writes to. */
export async function serveOn(
  output: Writable,
  tools: ToolManager,
  options: McpStdioOptions,
): Promise<void> {
  const { session, principal, signal } = options;
  const servers = new ToolServers(await loadServerSdk(), tools, options);
  const { serveStdio, StdioServerTransport } = await import('@modelcontextprotocol/server/stdio');
  if (signal?.aborted) return;

  let running = 0;
  const onCall = (): (() => void) => {
    running++;
    return () => running--;
  };
  // The SDK cancels every call when its input ends, so it gets a copy that doesn't end.
  const input = process.stdin.pipe(new PassThrough(), { end: false });
  const transport = new StdioServerTransport(input, output, { maxBufferSize: LARGEST_MESSAGE });
  const connection = serveStdio(
    () => {
      const server = servers.create({ scope: { session, principal }, onCall });
      server.onclose = internalsOf(tools).onToolsChanged(() => {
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
