import { json } from 'node:stream/consumers';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { defineTool } from 'decotool';
import { connectMcp } from 'decotool/mcp';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { connect, http, listen, manage, serve, type Revision } from './official-client.js';

const mirrored = (header: unknown, type: unknown = 'string') => ({ type, 'x-mcp-header': header });
const object = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const PARAMETERS = object({
  region: { ...mirrored('Region'), default: 'eu' },
  where: object({ shard: mirrored('Shard', 'integer'), dry: mirrored('Dry', 'boolean') }),
});
const ARGS = { region: ' zürich', where: { shard: 7, dry: false } };

afterEach(() => void vi.restoreAllMocks());

describe('the server', () => {
  async function behindGateway(change: (headers: Headers) => void, revision: Revision) {
    const run = vi.fn(() => 'ran');
    const query = defineTool({ name: 'query', description: 'Query.', parameters: PARAMETERS, run });
    const { url } = await serve({ tools: [query] });
    const statuses: number[] = [];
    const transport = new StreamableHTTPClientTransport(new URL(url), {
      fetch: async (input, init) => {
        const headers = new Headers(init?.headers);
        const isCall = headers.get('mcp-method') === 'tools/call';
        if (isCall) change(headers);
        const response = await fetch(input, { ...init, headers });
        if (isCall) statuses.push(response.status);
        return response;
      },
    });
    const client = await connect(transport, revision);
    await client.listTools();
    return { client, run, statuses, url };
  }

  test.each(['2025-11-25', '2026-07-28'] as const)(
    'runs an honest call on %s',
    async (revision) => {
      const { client, run, url } = await behindGateway(() => {}, revision);
      for (const args of [ARGS, {}, { region: null }, { where: { shard: '7' } }, { where: '{}' }])
        await client.callTool({ name: 'query', arguments: args });
      await (await manage({ toolsets: [connectMcp({ url })] })).call('query', ARGS);
      expect(run).toHaveBeenCalledTimes(6);
    },
  );

  test.each<[string, string | undefined]>([
    ['region', 'us'],
    ['region', undefined],
    ['region', '=?base64?!?='],
    ['shard', '8'],
    ['dry', 'true'],
  ])('refuses a call whose %s header is %s', async (name, value) => {
    const header = `mcp-param-${name}`;
    const { client, run, statuses } = await behindGateway(
      (headers) => (value ? headers.set(header, value) : headers.delete(header)),
      '2026-07-28',
    );
    const call = client.callTool({ name: 'query', arguments: ARGS });
    await expect(call).rejects.toMatchObject({ code: -32020 });
    expect([statuses[0], run.mock.calls]).toEqual([400, []]);
  });

  test.each([
    ['query', {}],
    ['query', { arguments: { region: 'eu' } }],
    ['functions.query', { region: 'eu' }],
  ])("doesn't let a default or a repair get %s %j past its header", async (name, args) => {
    const { client, run, statuses } = await behindGateway(
      (headers) => headers.set('mcp-param-region', 'us'),
      '2026-07-28',
    );
    await expect(client.callTool({ name, arguments: args })).rejects.toMatchObject({
      code: -32020,
    });
    expect([statuses[0], run.mock.calls]).toEqual([400, []]);
  });

  test.each([
    { arguments: { region: 'us' } },
    { input: { params: '{"region": "us"}' } },
    { where: '{"shard": 7}' },
    { where: { args: { dry: false } } },
  ])("doesn't let a repair find a value in %j that no header has", async (args) => {
    const { client, run, statuses } = await behindGateway(() => {}, '2026-07-28');
    await expect(client.callTool({ name: 'query', arguments: args })).rejects.toMatchObject({
      code: -32020,
    });
    expect([statuses[0], run.mock.calls]).toEqual([400, []]);
  });

  test('warns at start-up of a tool that clients will leave out', async () => {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    const parameters = object({ a: mirrored('My Region') });
    await serve({
      tools: [defineTool({ name: 'odd', description: 'Odd.', parameters, run() {} })],
    });
    expect(warned.mock.calls).toEqual([[expect.stringMatching(/odd: .*"My Region"/)]]);
  });
});

describe('the client', () => {
  const BAD = {
    space: object({ a: mirrored('My Region') }),
    empty: object({ a: mirrored('') }),
    unnamed: object({ a: mirrored(5) }),
    fraction: object({ a: mirrored('A', 'number') }),
    nullable: object({ a: mirrored('A', ['string', 'null']) }),
    twice: object({ a: mirrored('A'), b: mirrored('a') }),
    root: object({}, { 'x-mcp-header': 'A' }),
    item: object({ a: { type: 'array', items: mirrored('A') } }),
    branch: object({}, { anyOf: [object({ a: mirrored('A') })] }),
    referred: object({ a: { $ref: '#/$defs/a' } }, { $defs: { a: mirrored('A') } }),
  };
  const GOOD = {
    nested: PARAMETERS,
    lookalike: object({ 'x-mcp-header': { type: 'object', default: mirrored('A B') } }),
  };
  const tools = Object.entries({ ...GOOD, ...BAD }).map(([name, inputSchema]) => ({
    name,
    inputSchema,
  }));

  /** A server that lists whatever it is given. */
  async function listing(revision: Revision, listed: object[]): Promise<string> {
    const capabilities = { tools: {} };
    const serverInfo = { name: 'odd', version: '1' };
    const fresh = { resultType: 'complete', ttlMs: 0, cacheScope: 'private' };
    const results: Record<string, object> =
      revision === '2026-07-28'
        ? {
            'server/discover': { ...fresh, supportedVersions: [revision], capabilities },
            'tools/list': { ...fresh, tools: listed },
          }
        : {
            initialize: { protocolVersion: revision, capabilities, serverInfo },
            'tools/list': { tools: listed },
          };
    const { url } = await listen(async (request, response) => {
      if (request.method !== 'POST') return void response.writeHead(405).end();
      const { id, method } = (await json(request)) as { id?: number; method: string };
      if (id === undefined) return void response.writeHead(202).end();
      const result = results[method];
      const body = result ? { result } : { error: { code: -32601, message: 'No such method' } };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ jsonrpc: '2.0', id, ...body }));
    });
    return url;
  }

  async function offered(url: string, options = {}) {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    warned.mockClear();
    const manager = await manage({ toolsets: [connectMcp({ url, ...options })] });
    return [manager.describeTools().map(({ name }) => name), warned.mock.calls.flat()];
  }

  test('leaves out the tools that the official client does, and says why', async () => {
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const url = await listing('2026-07-28', tools);
    const official = await (await connect(http(url), '2026-07-28')).listTools();
    expect(official.tools.map(({ name }) => name)).toEqual(Object.keys(GOOD));
    expect(await offered(url)).toEqual([
      Object.keys(GOOD),
      Object.keys(BAD).map((name) => expect.stringContaining(`tool ${name}: its x-mcp-header`)),
    ]);
  });

  test('keeps them on the revision that has no such headers', async () => {
    const names = tools.map(({ name }) => name);
    expect(await offered(await listing('2025-11-25', tools))).toEqual([names, []]);
  });

  test('leaves out a tool that runs only as a task, or has no name', async () => {
    const tasks = ['required', 'optional', 'forbidden'].map((taskSupport) => ({
      name: taskSupport,
      execution: { taskSupport },
    }));
    const url = await listing('2025-11-25', tasks);
    const kept = ['optional', 'forbidden'];
    const warning = expect.stringContaining('tool required: it runs only as an MCP task');
    expect(await offered(url)).toEqual([kept, [warning]]);
    expect(await offered(url, { include: ['required', ...kept] })).toEqual([kept, [warning]]);
    expect(await offered(url, { exclude: ['required'] })).toEqual([kept, []]);
    expect(await offered(await listing('2025-11-25', [{ title: 'Who?' }]))).toEqual([
      [],
      [expect.stringContaining('has no name')],
    ]);
  });
});
