import { once } from 'node:events';
import { get } from 'node:http';
import { expect, test } from 'vitest';
import { ScratchProject } from '../cli/scratch-project.js';
import { DevServer } from './dev-server.js';
import { LIBRARY } from './library.js';

const serve = () => DevServer.of(new ScratchProject(LIBRARY).start(['dev', '--port', '0']));

/** `fetch` won't send a Host of our choosing. */
function statusOf(url: URL, headers: Record<string, string>): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    get(url, { headers }, (response) => resolve(response.resume().statusCode)).on('error', reject);
  });
}

test("only a loopback Host, the page's own Origin and this run's token get in", async () => {
  const { url, headers } = await serve();
  const api = new URL('/api/tools', url);
  expect(url.hostname).toBe('127.0.0.1');
  expect(await statusOf(url, {})).toBe(200);
  expect(await statusOf(api, { ...headers, origin: url.origin })).toBe(200);
  expect(await statusOf(api, { ...headers, host: `localhost:${url.port}` })).toBe(200);

  expect(await statusOf(new URL('/', url), {})).toBe(401);
  expect(await statusOf(api, {})).toBe(401);
  expect(await statusOf(api, (await serve()).headers)).toBe(401);
  expect(await statusOf(url, { host: 'other.example' })).toBe(403);
  expect(await statusOf(api, { ...headers, host: 'localhost.other.example' })).toBe(403);
  expect(await statusOf(api, { ...headers, origin: 'http://other.example' })).toBe(403);
  expect(await statusOf(api, { ...headers, origin: 'null' })).toBe(403);
  expect((await fetch(url)).headers.get('content-security-policy')).toContain("default-src 'none'");
});

test("the console's stand-in sign-in is behind the same token", async () => {
  const dev = await serve();
  const link = new URL(`/console${dev.url.search}`, dev.url);
  await expect.poll(() => dev.stderr).toContain(`Console: ${link.href}`);
  expect(await (await fetch(link)).text()).toContain('Sign in');
  const asAnn = 'name=ann&roles=operator&console=switches';
  expect(await (await fetch(`${link.href}&${asAnn}`)).text()).toContain('borrow');
  expect(await statusOf(new URL(`/console?${asAnn}`, link), {})).toBe(401);
  expect(await statusOf(link, { host: 'other.example' })).toBe(403);
});

test('a bad request is refused in words, and the server carries on', async () => {
  const dev = await serve();
  await expect(dev.start('borrow', { title: 'x'.repeat(5_000_000) })).rejects.toThrow(
    'at most 4 MiB',
  );
  await expect(dev.ask('call', [])).rejects.toThrow('must be a JSON object');
  await expect(dev.ask('call', { tool: 'borrow' })).rejects.toThrow('`caller` must have');
  await expect(dev.ask('listing?tool=borrow&format=xml')).rejects.toThrow("Unknown format 'xml'");
  await expect(dev.ask('decide', { id: 'a', approve: true, reason: '' })).rejects.toThrow(
    'decided',
  );
  expect(await dev.read('borrow', { title: 'Emma' })).toContain('1 on the card');
});

test('calls that overlap each show their own state before and after', async () => {
  const dev = await serve();
  const calls = await Promise.all(['A', 'B', 'C'].map((title) => dev.call('borrow', { title })));
  const sizes = calls.map(({ state }) =>
    [state.before, state.after].map((text) => JSON.parse(text).titles.length).join(),
  );
  expect(sizes.sort()).toEqual(['0,1', '1,2', '2,3']);
});

test("a tool's exception is shown apart from what the model reads, and a stray one is survived", async () => {
  const dev = await serve();
  const { outcome } = await dev.call('crash');
  expect(outcome.cause).toMatch(
    /^Error: the shelf fell\n +at LoanTools.crash \(toolsets.loans.ts:\d+:\d+\)$/,
  );
  expect(outcome.content).not.toContain('the shelf fell');
  await dev.until(() => dev.stderr.includes('a stray timer'));
  expect(await dev.read('catalogue')).toBe('Reached.');
});

test('a taken or impossible port is a usage error', async () => {
  const { port } = (await serve()).url;
  const project = new ScratchProject(LIBRARY);
  expect(await project.run('dev', '--port', port)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`Port ${port} is in use. Choose another with --port`),
  });
  expect((await project.run('dev', '--port', '70000')).status).toBe(2);
});

test('Ctrl-C ends it cleanly, even during a call', async () => {
  const dev = await serve();
  await dev.start('wait');
  await dev.until(({ calls }) => calls[0]?.progress);
  dev.child.kill('SIGINT');
  expect(await once(dev.child, 'close')).toEqual([0, null]);
  expect(dev.stderr).not.toMatch(/error/i);
});
