// Builds the manual's Next.js app with Turbopack, and serves it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { writeExamples } from '../doc-examples.js';
import { newProject } from './packed.js';

const PACKAGES =
  'next@16 react@19 react-dom@19 @types/react@19 @types/node@20 typescript@5.9 libsql ai zod';

const LAYOUT = `export default function Layout({ children }: { children: React.ReactNode }) {
  return <html><body>{children}</body></html>;
}`;
const ROUTE = `import { getTools } from '../../../lib/tools';
export async function POST(request: Request) {
  const tools = await getTools();
  return new Response((await tools.call('refund', { order: await request.text() })).content);
}`;
const PAGE = `import { getTools } from '../lib/tools';
export const dynamic = 'force-dynamic';
export default async function Page() {
  const tools = await getTools();
  return <p>{(await tools.call('refund', { order: 'ORD-1' })).content}</p>;
}`;

function next(cwd: string, ...args: string[]) {
  const { VITEST: _vitest, NODE_ENV: _mode, ...rest } = process.env;
  const env = { ...rest, NEXT_TELEMETRY_DISABLED: '1', NO_COLOR: '1' };
  const child = spawn(process.execPath, ['node_modules/next/dist/bin/next', ...args], { cwd, env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const running = { child, output: '', closed: once(child, 'close') };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (bytes) => (running.output += bytes));
  return running;
}

test('a `once` tool that is called from a page and from a route runs once, and the chat route answers', async () => {
  const app = newProject(PACKAGES.split(' '));
  writeExamples('docs/integrations/nextjs.md', app);
  writeFileSync(join(app, 'app/layout.tsx'), LAYOUT);
  writeFileSync(join(app, 'app/page.tsx'), PAGE);
  mkdirSync(join(app, 'app/api/refund'));
  writeFileSync(join(app, 'app/api/refund/route.ts'), ROUTE);

  const build = next(app, 'build');
  expect((await build.closed)[0], build.output).toBe(0);
  expect(build.output).toContain('Turbopack');
  expect(existsSync(join(app, 'data'))).toBe(false);

  const server = next(app, 'start', '--hostname', '127.0.0.1', '--port', '0');
  await vi.waitFor(() => expect(server.output).toContain('Ready'), { timeout: 60_000 });
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(server.output)!;
  const [page, route] = await Promise.all([
    fetch(url),
    fetch(`${url}/api/refund`, { method: 'POST', body: 'ORD-1' }),
  ]);
  expect(await page.text()).toContain('<p>Refunded ORD-1.</p>');
  expect(await route.text()).toBe('Refunded ORD-1.');
  expect(await (await fetch(`${url}/api/chat?id=support`)).json()).toEqual([]);
  expect((await fetch(`${url}/api/chat/support/stream`, { method: 'DELETE' })).status).toBe(204);

  server.child.kill('SIGKILL');
  await server.closed;
  expect(server.output.match(/Paying out.*|Warning.*/g)).toEqual(['Paying out ORD-1']);
});
