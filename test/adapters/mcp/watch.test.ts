import type { RequestListener } from 'node:http';
import { resolve } from 'node:path';
import { defineTool, type ToolManager } from 'decotool';
import { connectMcp, createMcpHandler } from 'decotool/mcp';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { listen, manage, PATIENT, REVISIONS, type Revision } from './official-client.js';

const named = (name: string, answer = name) =>
  defineTool({ name, description: `Gives ${answer}.`, run: () => answer });
const namesOf = (tools: ToolManager) => tools.describeTools().map(({ name }) => name);
const comesToHave = (tools: ToolManager, names: string[]) =>
  vi.waitFor(() => expect(namesOf(tools).sort()).toEqual(names), PATIENT);

/** A server that can be started again at its address. On 2025-11-25 it has no other revision. */
async function remote(revision: Revision, names: string[]) {
  let answer: RequestListener;
  const start = async (given: string[]) => {
    const tools = await manage({ tools: given.map((name) => named(name)) });
    const handler = await createMcpHandler(tools);
    onTestFinished(() => handler.close());
    answer = handler.node;
    return tools;
  };
  const tools = await start(names);
  const { url, server } = await listen((request, response) => {
    const isProbe = request.headers['mcp-method'] === 'server/discover';
    if (isProbe && revision === '2025-11-25') response.writeHead(400).end();
    else answer(request, response);
  });
  const restart = (given: string[]) => start(given).then(() => server.closeAllConnections());
  return { url, tools, restart };
}

afterEach(() => void vi.restoreAllMocks());

describe.each(REVISIONS)('`watch` on %s', (revision) => {
  test('follows added, changed and removed tools, under the same options', async () => {
    const server = await remote(revision, ['a', 'b']);
    const options = { url: server.url, prefix: 'x_', policies: { '*': { approval: true } } };
    const tools = await manage({ toolsets: [connectMcp({ ...options, watch: true })] });
    const unwatched = await manage({ toolsets: [connectMcp(options)] });

    server.tools.updateTools([named('a', 'more')]);
    server.tools.deleteTools(['b']);
    server.tools.addTools([named('c')]);
    await comesToHave(tools, ['x_a', 'x_c']);
    expect(tools.describeTools({ only: ['x_a'] })).toMatchObject([{ description: 'Gives more.' }]);
    expect(await tools.call('x_c')).toMatchObject({ error: { code: 'APPROVAL_REQUIRED' } });
    expect(namesOf(unwatched)).toEqual(['x_a', 'x_b']);
  });

  test('catches up with a server that was restarted, and goes on following it', async () => {
    vi.spyOn(console, 'error').mockImplementation(() => {});
    const server = await remote(revision, ['a']);
    const tools = await manage({ toolsets: [connectMcp({ url: server.url, watch: true })] });
    for (const name of ['b', 'c']) {
      await server.restart([name]);
      await comesToHave(tools, [name]);
    }
    expect(await tools.call('c')).toMatchObject({ data: 'c' });
  });

  test("keeps the earlier list, with a warning, when a new name is one of the program's own", async () => {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    const server = await remote(revision, ['a']);
    const tools = await manage({
      toolsets: [connectMcp({ url: server.url, watch: true })],
      tools: [named('mine', 'local')],
    });
    server.tools.addTools([named('mine')]);
    await vi.waitFor(
      () => expect(warned).toHaveBeenCalledWith(expect.stringContaining('earlier ones are kept')),
      PATIENT,
    );
    expect(await tools.call('mine')).toMatchObject({ data: 'local' });

    server.tools.deleteTools(['mine']);
    server.tools.addTools([named('b')]);
    await comesToHave(tools, ['a', 'b', 'mine']);
  });
});

test("`defer` keeps a server's tools out of the list, and search follows their changes", async () => {
  const server = await remote('2026-07-28', ['common']);
  const policies = { common: { defer: false } };
  const tools = await manage({
    toolsets: [connectMcp({ url: server.url, watch: true, defer: true, policies })],
  });
  server.tools.addTools([named('rare', 'the weather')]);
  await comesToHave(tools, ['common', 'rare']);
  const listed = tools.listTools({ format: 'mcp' }).map(({ name }) => name);
  expect(listed.sort()).toEqual(['call_tool', 'common', 'search_tools']);
  expect((await tools.call('search_tools', { query: 'weather' })).content).toContain('"rare"');
  expect(await tools.call('call_tool', { name: 'rare', arguments: {} })).toMatchObject({
    data: 'the weather',
  });
});

test("a server's own deferred tools are reached through its search_tools and call_tool", async () => {
  const server = await remote('2026-07-28', []);
  server.tools.addTools([
    defineTool({ name: 'rare', description: 'Rare.', defer: true, run: () => 'found' }),
  ]);
  const tools = await manage({ toolsets: [connectMcp({ url: server.url })] });
  expect(await tools.call('call_tool', { name: 'rare', arguments: {} })).toMatchObject({
    data: 'found',
  });
});

test("`watch` follows a process's tools, and a name never comes to mean another tool", async () => {
  const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
  const args = [resolve('test/adapters/mcp/fixtures/changing-server.js')];
  const tools = await manage({
    toolsets: [connectMcp({ command: process.execPath, args, watch: true })],
  });
  await tools.call('a_b');
  await vi.waitFor(() => expect(namesOf(tools)).toHaveLength(2), PATIENT);
  const [kept, added] = namesOf(tools).sort();
  expect([(await tools.call(kept!)).data, (await tools.call(added!)).data]).toEqual(['a.b', 'a_b']);
  await tools.close();
  expect(warned).not.toHaveBeenCalled();
});
