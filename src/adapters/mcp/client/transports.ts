import { setTimeout as delay } from 'node:timers/promises';
import type { Transport } from '@modelcontextprotocol/client';
import { printable } from '../../../core/text.js';
import { untimedFetch } from '../../../network/untimed-fetch.js';
import { LARGEST_STDIO_MESSAGE } from '../protocol.js';
import type { StdioTarget } from './options.js';
import { loadStdioSdk, type ClientSdk } from './sdk.js';

/** One use of a transport. */
export interface Wire {
  readonly transport: Transport;
  /** Resolves when the server's notifications can no longer arrive on it. */
  readonly deaf: Promise<void>;
  /** Called whenever revision 2025-11-25's stream of notifications opens. Some may have been missed. */
  onStreamOpen?: () => void;
  /** Whether it was closed because the server sent too much at once. */
  overflowed?: boolean;
  /** The end of what the server's process wrote to stderr. */
  lastWords(): string;
  /** Resolves once the process or the session has ended. */
  close(): Promise<void>;
}

/** The `data` of the error that stands in for a response whose stream broke. */
export const STREAM_LOST = 'decotool/stream-lost';

export const TOO_LARGE = `sent a message that is too large: the size limit is ${LARGEST_STDIO_MESSAGE / 2 ** 20} MiB`;

const GOODBYE_MS = 1000;
const LAST_WORDS_LENGTH = 1000;

export async function stdioWire({ command, args = [], env = {}, cwd }: StdioTarget): Promise<Wire> {
  const { StdioClientTransport } = await loadStdioSdk();
  const transport = new StdioClientTransport({
    command,
    args: [...args],
    env: Object.fromEntries(
      Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined),
    ),
    cwd,
    stderr: 'pipe',
    maxBufferSize: LARGEST_STDIO_MESSAGE,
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

  const wire: Wire = {
    transport,
    deaf: exited,
    lastWords: () => lastWords.trim(),
    close: () => transport.close(),
  };
  transport.onerror = ({ message }) => {
    if (message.includes('exceeded maximum size')) wire.overflowed = true;
  };
  return wire;
}

export function httpWire(sdk: ClientSdk, url: string | URL, headers: Headers): Wire {
  let goDeaf: () => void;
  const deaf = new Promise<void>((resolve) => (goDeaf = resolve));
  const onStream = ({ ok, status }: Response): void => {
    if (ok) wire.onStreamOpen?.();
    else if (status !== 405) goDeaf();
  };
  const transport = new sdk.StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    fetch: (input, init) => {
      const response = untimedFetch(input, init);
      if (init?.method === 'GET') response.then(onStream, goDeaf);
      return response;
    },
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
    const onRequestStreamEnd =
      options?.onRequestStreamEnd ??
      ((): void => transport.onmessage?.({ jsonrpc: '2.0', id: message.id, error }));
    return send(message, { ...options, onRequestStreamEnd });
  };

  const close = async (): Promise<void> => {
    goDeaf();
    await briefly(transport.terminateSession().catch(() => {}));
    await transport.close();
  };
  const wire: Wire = { transport, deaf, lastWords: () => '', close };
  return wire;
}

async function briefly(goodbye: Promise<void>): Promise<void> {
  await Promise.race([goodbye, delay(GOODBYE_MS, undefined, { ref: false })]);
}
