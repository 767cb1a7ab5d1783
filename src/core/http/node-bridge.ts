import type { IncomingMessage, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

export function toRequest(request: IncomingMessage, parsed: unknown): Request {
  const { method = 'GET', url = '/' } = request;
  const headers = new Headers();
  for (const [name, value = []] of Object.entries(request.headers)) {
    // HTTP/2 gives the host in a pseudo-header, and `Headers` takes none of those.
    const header = name === ':authority' ? 'host' : name;
    if (!header.startsWith(':')) headers.set(header, [value].flat().join(', '));
  }
  const given = `http://${headers.get('host')}`;
  // The guards refuse a host that doesn't parse.
  const origin = URL.canParse(given) ? new URL(given).origin : 'http://localhost';
  const body = method === 'POST' ? bodyOf(request, parsed) : undefined;
  return new Request(origin + url.replace(/^[^/]*/, ''), { method, headers, body, duplex: 'half' });
}

function bodyOf(request: IncomingMessage, body: unknown): RequestInit['body'] {
  if (!request.readableEnded) return request;
  return typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body);
}

export async function writeResponse(
  { status, headers, body }: Response,
  response: ServerResponse,
): Promise<void> {
  for (const [name, value] of headers) {
    response.setHeader(name, name === 'set-cookie' ? headers.getSetCookie() : value);
  }
  response.writeHead(status);
  // It rejects when the client leaves, which needs no answer.
  await pipeline(body ? Readable.fromWeb(body) : [], response).catch(() => {});
}
