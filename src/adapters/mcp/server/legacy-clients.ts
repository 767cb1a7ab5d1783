import { randomUUID } from 'node:crypto';
import type { ClientCapabilities, JSONRPCMessage, Server } from '@modelcontextprotocol/server';
import { sessionGroup } from '../../../core/scope.js';
import type { StreamPrompts } from './stream-prompts.js';
import { takesForms } from './prompts.js';
import { refusal } from './refusal.js';
import type { CallerScope, ToolServers } from './tool-server.js';

const CLIENT_HEADER = 'mcp-session-id';
/** Ends the id of a client that can prompt its user, since no replica remembers its capabilities. */
const PROMPTS = '.prompts';
const FIRST_MODERN_REVISION = '2026-07-28';
const MOST_STREAMS = 1024;
const KEEP_ALIVE_MS = 15_000;
const KEEP_ALIVE = ': keepalive\n\n';
const LIST_CHANGED = 'data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}\n\n';

interface Stream {
  send(frame: string): void;
  end(): void;
}

/**
 * The SDK serves revision 2025-11-25 one request at a time, which loses the things that span
 * requests: cancelling a call, asking a question, and hearing that the tools changed. This adds them. The
 * session id only tells a user's clients apart, so it isn't stored, and any replica takes any request.
 */
export class LegacyClients {
  readonly #running = new Set<{ key: string; stop(): Promise<void> }>();
  readonly #streams = new Set<Stream>();
  /** The first requests of the clients that can prompt. */
  readonly #prompting = new WeakSet<Request>();

  constructor(private readonly prompts: StreamPrompts) {}

  createServer(servers: ToolServers, scope: CallerScope, request: Request): Server {
    const client = [sessionGroup(scope), request.headers.get(CLIENT_HEADER)];
    const keyOf = (requestId: unknown): string => JSON.stringify([...client, requestId]);

    const server: Server = servers.create({
      scope,
      ask: request.headers.get(CLIENT_HEADER)?.endsWith(PROMPTS)
        ? (questions, context) => this.prompts.ask(questions, scope, server, context)
        : undefined,
      onCall: ({ id, signal: dropped, isRead }, run) => {
        const controller = new AbortController();
        const stop = (): Promise<void> => {
          controller.abort();
          // Closing a request's server ends its response with no result.
          return server.close();
        };
        const call = { key: keyOf(id), stop };
        // On this revision a dropped connection isn't a cancellation, so only a read stops for one.
        dropped.addEventListener('abort', () => isRead() && controller.abort(dropped.reason));
        this.#running.add(call);
        return run(controller.signal).finally(() => this.#running.delete(call));
      },
    });
    server.setNotificationHandler('notifications/cancelled', async ({ params }) => {
      const key = keyOf(params.requestId);
      for (const call of this.#running) if (call.key === key) await call.stop();
    });
    overhear(server, (message) => {
      const greeting = 'method' in message && message.method === 'initialize' && message.params;
      if (greeting && takesForms(greeting.capabilities as ClientCapabilities | undefined))
        this.#prompting.add(request);
      this.prompts.hear(message, scope);
    });
    return server;
  }

  /** Gives a client without an id its own, since every client numbers its requests alike. */
  identify(request: Request, response: Response): Response {
    if (response.ok && !isModern(request) && !request.headers.has(CLIENT_HEADER)) {
      const prompts = this.#prompting.has(request);
      response.headers.set(CLIENT_HEADER, randomUUID() + (prompts ? PROMPTS : ''));
    }
    return response;
  }

  asksForStream(request: Request): boolean {
    const accepts = request.headers.get('accept')?.includes('text/event-stream') === true;
    return request.method === 'GET' && accepts && !isModern(request);
  }

  openStream({ signal }: Request): Response {
    if (this.#streams.size >= MOST_STREAMS) return refusal(503, 'Too many streams are open.');
    let forget = (): void => {};
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => {
        const stream: Stream = {
          send: (frame) => controller.enqueue(Buffer.from(frame)),
          end: () => {
            forget();
            controller.close();
          },
        };
        const end = (): void => stream.end();
        const timer = setInterval(() => stream.send(KEEP_ALIVE), KEEP_ALIVE_MS).unref();
        forget = () => {
          clearInterval(timer);
          signal.removeEventListener('abort', end);
          this.#streams.delete(stream);
        };
        this.#streams.add(stream);
        signal.addEventListener('abort', end);
        // Servers hold the headers back until the first bytes.
        stream.send(KEEP_ALIVE);
        if (signal.aborted) end();
      },
      cancel: () => forget(),
    });
    const headers = {
      'content-type': 'text/event-stream',
      'cache-control': 'no-store, no-transform',
    };
    return new Response(body, { headers });
  }

  announceChange(): void {
    for (const stream of this.#streams) stream.send(LIST_CHANGED);
  }

  async close(): Promise<void> {
    for (const stream of this.#streams) stream.end();
    await Promise.all(Array.from(this.#running, (call) => call.stop()));
  }
}

/** The SDK calls a handler that a transport already has, before its own. */
function overhear(server: Server, listener: (message: JSONRPCMessage) => void): void {
  const connect = server.connect.bind(server);
  server.connect = (transport) => {
    transport.onmessage = listener;
    return connect(transport);
  };
}

function isModern({ headers }: Request): boolean {
  return (headers.get('mcp-protocol-version') ?? '') >= FIRST_MODERN_REVISION;
}
