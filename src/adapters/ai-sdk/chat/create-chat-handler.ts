import { checkOptions } from '../../../core/check-options.js';
import { messageOf } from '../../../core/errors.js';
import { ENDPOINT_KEYS, Gate, type EndpointOptions, type Refuse } from '../../../core/http/gate.js';
import { toRequest, writeResponse } from '../../../core/http/node-bridge.js';
import { nodeHandler, type NodeHandler } from '../../../core/http/node-handler.js';
import { Refusal } from '../../../core/http/refusal.js';
import { warn } from '../../../core/warn.js';
import { ConfigError, type Agent } from '../../../index.js';
import { chatEvents } from './chat-events.js';
import { ChatRun } from './chat-run.js';
import { readId, readPost, readStreamPath } from './read-request.js';
import { ChatHistory } from './ui-messages.js';

/** The options of `createChatHandler`. */
export interface ChatHandlerOptions extends EndpointOptions {
  /**
   * Lets the chat's user see and decide its approvals, with their previews. Leave it off where
   * someone else must approve. Default: `false`.
   */
  askUser?: boolean | undefined;
  /** Name globs. Other tools aren't shown to the model, and can't be called. */
  only?: readonly string[] | undefined;
}

/** An endpoint for `useChat`, to mount at any path. Its functions may be passed around on their own. */
export interface ChatHandler {
  /** Answers a request, for Hono, Next.js and other servers in the style of `fetch`. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** Answers a request, for `node:http`, Express and Fastify. */
  readonly node: NodeHandler;
}

// useChat shows a refusal's body as its error's message.
const refuse: Refuse = (status, message, headers) =>
  new Response(message, { status, headers: { 'x-content-type-options': 'nosniff', ...headers } });

/**
 * Serves an agent to the AI SDK's `useChat`. The conversation and its approvals stay on the server.
 *
 * - `POST` with a user's message streams its run. With the assistant's message, it takes the answers in
 *   that message and resumes the run. A message that isn't the latest gets 409, and an approval that
 *   this chat didn't ask for gets 403. A page that answers after another page is sent what it missed.
 * - `GET ?id=…` returns the chat as `UIMessage[]`. An `EventSource` gets the chat again whenever it
 *   changes, and connects anew about every 25 seconds.
 * - `DELETE /:id/stream` stops the run. `GET /:id/stream` returns 204: there is no stream to rejoin.
 *
 * A browser often guesses a file's type wrongly. So a file whose bytes are UTF-8 or UTF-16 text reaches
 * the model as text, unless its type is that of a PDF, a photo, or a WAV or MP3 recording. The model is
 * told if a few characters can't be read. If over a tenth can't, the request gets 400.
 */
export function createChatHandler(agent: Agent, options: ChatHandlerOptions = {}): ChatHandler {
  if (typeof agent?.history !== 'function') {
    throw new ConfigError('createChatHandler: pass an agent, as `new Agent({ … })` gives.');
  }
  checkOptions(options, [...ENDPOINT_KEYS, 'askUser', 'only'], 'createChatHandler');
  const gate = new Gate(options, 'createChatHandler', refuse);
  const { only } = options;
  const askUser = options.askUser === true;
  // A bad option fails here, rather than in a user's first request.
  agent.tools.describeTools({ principal: options.principal, only });

  async function serve(request: Request, peer?: string): Promise<Response> {
    const admitted = await gate.admit(request, peer);
    if (admitted instanceof Response) return admitted;
    if (request.method === 'POST') {
      const posted = await readPost(request, gate.maxBodyBytes);
      const run = new ChatRun(agent, { ...admitted, only, session: posted.session }, askUser);
      return 'input' in posted ? run.start(posted) : run.continue(posted);
    }
    const { pathname, searchParams } = new URL(request.url);
    const session = request.method === 'DELETE' && readStreamPath(pathname);
    if (session) {
      const hasEnded = await agent.stop({ ...admitted, session });
      return new Response(null, { status: hasEnded ? 204 : 202 });
    }
    if (request.method !== 'GET') {
      const advice = 'Use GET or POST. To stop a run, send DELETE to <path>/<chat id>/stream.';
      return refuse(405, advice, { allow: 'GET, POST' });
    }

    // useChat asks here for a stream to rejoin. There is none: a run's steps are in the history.
    if (pathname.endsWith('/stream') && !searchParams.has('id'))
      return new Response(null, { status: 204 });
    const scope = {
      session: readId(searchParams.get('id'), '`id`'),
      principal: admitted.principal,
    };
    const history = new ChatHistory(agent, scope, askUser);
    if (request.headers.get('accept') === 'text/event-stream')
      return chatEvents(history, request.headers.get('last-event-id'));
    return Response.json(await history.whole(), { headers: { 'cache-control': 'no-store' } });
  }

  return {
    fetch: (request) => serve(request).catch(toResponse),
    node: nodeHandler('createChatHandler', async (request, response, body) => {
      const answered = serve(toRequest(request, body), request.socket.remoteAddress);
      await writeResponse(await answered.catch(toResponse), response);
    }),
  };
}

function toResponse(error: unknown): Response {
  if (error instanceof Refusal) return refuse(error.status, error.message);
  warn(`createChatHandler: a request failed: ${messageOf(error)}`);
  return refuse(500, 'The server failed.');
}
