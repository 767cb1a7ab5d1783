import { setTimeout as delay } from 'node:timers/promises';
import type { Transport } from '@modelcontextprotocol/client';
import { printable } from '../../../core/text.js';
import type { HttpTarget, StdioTarget } from './options.js';

export type ClientSdk = typeof import('@modelcontextprotocol/client');

/** One use of a transport. */
export interface Wire {
  readonly transport: Transport;
  /** The end of what the server's process wrote to stderr. */
  lastWords(): string;
  /** Resolves once the process or the session has ended. */
  close(): Promise<void>;
}

/** The `data` of the error that stands in for a response whose stream broke. */
export const STREAM_LOST = 'decotool/stream-lost';

const GOODBYE_MS = 1000;
const LAST_WORDS_LENGTH = 1000;

export async function stdioWire({ command, args = [], env = {}, cwd }: StdioTarget): Promise<Wire> {
  const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
  const transport = new StdioClientTransport({
    command,
    args: [...args],
    env: Object.fromEntries(
      Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined),
    ),
    cwd,
    stderr: 'pipe',
  });

  let lastWords = '';
  const decoder = new TextDecoder();
  transport.stderr?.on('data', (chunk: Buffer) => {
    const text = printable(decoder.decode(chunk, { stream: true }));
    lastWords = (lastWords + text).slice(-LAST_WORDS_LENGTH);
    process.stderr.write(text);
  });

  // The SDK's close() returns at once if it was already called, and doesn't wait after SIGKILL.
  const exited = new Promise<void>((resolve) => (transport.onclose = resolve));
  const stop = transport.close.bind(transport);
  let stopping: Promise<void> | undefined;
  const close = async (): Promise<void> => {
    const wasRunning = transport.pid !== null;
    await stop();
    if (wasRunning) await briefly(exited);
  };
  transport.close = () => (stopping ??= close());
  return { transport, lastWords: () => lastWords.trim(), close: () => transport.close() };
}

export function httpWire(sdk: ClientSdk, { url, headers }: HttpTarget): Wire {
  const transport = new sdk.StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
  });

  // When a response's stream breaks, the SDK leaves its request to time out. Fail it now instead.
  // After a whole response the request is gone, and the SDK ignores this second answer.
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!sdk.isJSONRPCRequest(message)) return send(message, options);
    const error = {
      code: sdk.INTERNAL_ERROR,
      message: 'The response broke off',
      data: STREAM_LOST,
    };
    const onRequestStreamEnd = (): void =>
      transport.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return send(message, { ...options, onRequestStreamEnd });
  };

  const close = async (): Promise<void> => {
    await briefly(transport.terminateSession().catch(() => {}));
    await transport.close();
  };
  return { transport, lastWords: () => '', close };
}

async function briefly(goodbye: Promise<void>): Promise<void> {
  await Promise.race([goodbye, delay(GOODBYE_MS, undefined, { ref: false })]);
}
