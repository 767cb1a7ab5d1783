import type { IncomingMessage, ServerResponse } from 'node:http';
import { messageOf } from '../errors.js';
import { warn } from '../warn.js';

/** Answers a request of `node:http`, Express or Fastify. It never throws. */
export type NodeHandler = {
  // As a method's type, it also fits a function that takes only Node's own objects.
  handle(
    this: void,
    request: IncomingMessage | { readonly raw: IncomingMessage },
    response:
      | ServerResponse
      | { readonly raw: ServerResponse; hijack(): unknown; getHeaders(): object },
  ): void;
}['handle'];

type FastifyReply = Exclude<Parameters<NodeHandler>[1], ServerResponse>;

/** `body` is the parsed body, where the server has already read the stream. */
type Answer = (request: IncomingMessage, response: ServerResponse, body: unknown) => Promise<void>;

/** Makes an endpoint's `.node`. */
export function nodeHandler(where: string, answer: Answer): NodeHandler {
  const serve = async (...[given, reply]: Parameters<NodeHandler>): Promise<void> => {
    const response = 'hijack' in reply ? takeOver(reply) : reply;
    try {
      const request = 'readableEnded' in given ? given : given.raw;
      await answer(request, response, readBody(request, given));
    } catch (error) {
      warn(`${where}: a request failed: ${messageOf(error)}`);
      if (response.headersSent) response.destroy();
      else response.writeHead(500).end();
    }
  };
  return (request, response) => {
    serve(request, response).catch(() =>
      warn(`${where}: \`node\` takes the request and response of node:http, Express or Fastify.`),
    );
  };
}

/** Fastify holds back the headers that its hooks set, such as those for CORS, until it replies. */
function takeOver(reply: FastifyReply): ServerResponse {
  reply.hijack();
  for (const [name, value] of Object.entries(reply.getHeaders()))
    if (value !== undefined && !reply.raw.headersSent) reply.raw.setHeader(name, value as string);
  return reply.raw;
}

function readBody({ readableEnded, headers }: IncomingMessage, given: object): unknown {
  if (!readableEnded) return undefined;
  const { body } = given as { body?: unknown };
  if (body !== undefined || !(Number(headers['content-length']) || headers['transfer-encoding']))
    return body;
  throw new Error(
    'its body was read already, and is not in `request.body`. Under Fastify, pass `request` and `reply`, not their `.raw`.',
  );
}
