import { text } from 'node:stream/consumers';
import {
  ClientCredentialsProvider,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import { defineTool } from 'decotool';
import { createMcpHandler, type McpHandlerOptions } from 'decotool/mcp';
import { expect, onTestFinished, test } from 'vitest';
import { connect, listen, manage, REVISIONS } from './official-client.js';

const oauth = { resource: 'https://mcp.example/v1/mcp', issuer: 'https://login.example' };
const METADATA = 'https://mcp.example/.well-known/oauth-protected-resource/v1/mcp';

/** An authorization server on loopback, which gives one token to one client. */
async function issuing() {
  const grants: Record<string, string>[] = [];
  const { url } = await listen(async (request, response) => {
    const answer = (body: object) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    if (request.url === '/.well-known/oauth-authorization-server') {
      answer({
        issuer,
        authorization_endpoint: `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        response_types_supported: ['code'],
      });
    } else if (request.headers.authorization === `Basic ${btoa('app:secret')}`) {
      grants.push(Object.fromEntries(new URLSearchParams(await text(request))));
      answer({ access_token: 'granted', token_type: 'Bearer' });
    } else response.writeHead(404).end();
  });
  const issuer = new URL(url).origin;
  return { issuer, grants };
}

test.each(REVISIONS)(
  'the official client on %s finds the issuer and signs in',
  async (revision) => {
    const { issuer, grants } = await issuing();
    const { url } = await listen((request, response) => handler.node(request, response));
    const who = defineTool({
      name: 'who',
      description: 'Who.',
      run: (_, context) => context.principal?.id,
    });
    const handler = await createMcpHandler(await manage({ tools: [who] }), {
      oauth: { resource: url, issuer, scopes: ['notes:read'] },
      authenticate: ({ headers }) =>
        headers.get('authorization') === 'Bearer granted' ? { id: 'app' } : undefined,
    });
    onTestFinished(() => handler.close());

    const authProvider = new ClientCredentialsProvider({
      clientId: 'app',
      clientSecret: 'secret',
      expectedIssuer: issuer,
    });
    const transport = new StreamableHTTPClientTransport(new URL(url), { authProvider });
    const client = await connect(transport, revision);
    expect(await client.callTool({ name: 'who' })).toMatchObject({ content: [{ text: 'app' }] });
    expect(grants).toMatchObject([{ resource: url, scope: 'notes:read' }]);
  },
);

/** Hands a request straight to the handler: nothing goes over a network. */
async function ask(url: string, authenticate: McpHandlerOptions['authenticate']) {
  const options = { oauth, authenticate, allowedHosts: ['mcp.example'] };
  const handler = await createMcpHandler(await manage({}), options);
  return handler.fetch(new Request(url));
}

test.each([METADATA, 'https://mcp.example/.well-known/oauth-protected-resource'])(
  '%s needs no credentials',
  async (url) => {
    expect(await (await ask(url, () => undefined)).json()).toEqual({
      resource: oauth.resource,
      authorization_servers: [oauth.issuer],
    });
  },
);

test("a 401 names the metadata, beside what the program's own challenge says", async () => {
  const challengeOf = async (answer?: Response) =>
    (await ask(oauth.resource, () => answer)).headers.get('www-authenticate');
  const headers = { 'www-authenticate': 'Bearer error="invalid_token"' };
  expect(await challengeOf()).toBe(`Bearer resource_metadata="${METADATA}"`);
  expect(await challengeOf(new Response(null, { status: 401, headers }))).toBe(
    `Bearer error="invalid_token", resource_metadata="${METADATA}"`,
  );
  expect(await challengeOf(new Response(null, { status: 402 }))).toBeNull();
});

test.each<[object, string]>([
  [{ oauth, authenticate: undefined }, '`oauth` needs `authenticate`'],
  [{ oauth: { ...oauth, issuer: 'http://login.example' } }, '`issuer` must be a whole https://'],
  [{ oauth: { issuer: oauth.issuer } }, '`resource` must be'],
  [{ oauth: { ...oauth, scopes: ['a"b'] } }, '`scopes` must be a list'],
  [{ oauth: { ...oauth, scope: [] } }, 'Did you mean `scopes`?'],
])('the options %j are refused', async (options, message) => {
  const creating = createMcpHandler(await manage({}), { authenticate: () => null, ...options });
  await expect(creating).rejects.toThrow(message);
});

test.each([
  'https://mcp.example',
  'https://mcp.example/',
  'https://mcp.example/mcp/',
  'https://MCP.example:443/café',
  new URL('https://mcp.example'),
])('the resource %s is published as it was given', async (resource) => {
  const handler = await createMcpHandler(await manage({}), {
    oauth: { ...oauth, resource },
    authenticate: () => undefined,
    allowedHosts: ['mcp.example'],
  });
  onTestFinished(() => handler.close());
  const refused = await handler.fetch(new Request(resource, { headers: { host: 'mcp.example' } }));
  const [, address] = /resource_metadata="(.*?)"/.exec(refused.headers.get('www-authenticate')!)!;
  const response = await handler.fetch(new Request(address!));
  expect(await response.json()).toMatchObject({ resource: String(resource) });
  expect(response.headers.get('access-control-allow-origin')).toBe('*');
});
