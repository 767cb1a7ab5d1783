// The examples, installed with the packed package and run as their READMEs say.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CHECKOUT, newFolder, npm, packTarball } from './packed.js';
import { run } from './run.js';

function installExample(name: string, ...packages: string[]): string {
  const folder = newFolder();
  const filter = (path: string) => !/[\\/](node_modules|dist)$/.test(path);
  cpSync(join(CHECKOUT, 'examples', name), folder, { recursive: true, filter });
  npm(folder, 'pkg', 'set', `dependencies.decotool=file:${packTarball()}`, ...packages);
  npm(folder, 'install', '--prefer-offline', '--no-audit', '--no-fund');
  return folder;
}

async function bookOverMcp(folder: string, ...flags: string[]): Promise<void> {
  npm(folder, 'run', 'build');
  const env = { ...process.env, PORT: '0' };
  const app = spawn(process.execPath, ['dist/main.js', ...flags], {
    cwd: folder,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void app.kill('SIGKILL'));
  const exited = once(app, 'exit');
  const [line] = await Promise.race([once(app.stdout, 'data'), exited]);
  const url = String(line).trim().replace('Listening on ', '');

  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: 'Bearer ann-token' } };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }));
  const { tools } = await client.listTools();
  expect(tools.map(({ inputSchema }) => Object.keys(inputSchema.properties!))).toEqual([
    [],
    ['room', 'people'],
    ['id', 'room', 'people'],
    ['id'],
  ]);
  expect(tools[2]!.inputSchema).toMatchObject({
    properties: { room: { description: 'The room to book.' } },
    required: ['id'],
  });
  const booking = { id: 1, room: 'garden', people: 2, owner: 'ann' };
  const result = await client.callTool({
    name: 'book_room',
    arguments: { room: 'garden', people: 2 },
  });
  expect(result.content).toEqual([{ type: 'text', text: JSON.stringify(booking) }]);
  const refused = await client.callTool({ name: 'cancel_booking', arguments: { id: 1 } });
  expect(JSON.stringify(refused.content)).toContain('FORBIDDEN');
  expect(await (await fetch(new URL('/bookings', url), requestInit)).json()).toEqual([booking]);

  await client.close();
  app.kill('SIGTERM');
  await exited;
}

describe('the NestJS app, on Nest 11', () => {
  let folder: string;
  beforeAll(() => {
    folder = installExample('nestjs', 'devDependencies.ts-jest=^29');
  });

  test('serves its tools over MCP', () => bookOverMcp(folder));

  test('serves them under Fastify too', () => bookOverMcp(folder, '--fastify'));

  test("compiles with Nest's older `module: commonjs` too", () => {
    const args = ['--no', '--', 'tsc', '--noEmit', '--module', 'commonjs', '--esModuleInterop'];
    expect(run(folder, 'npx', ...args)).toEqual({ status: 0, output: '' });
  });

  test.each(['decotool/jest', 'ts-jest'])('passes its Jest test under %s', (transformer) => {
    const transform = JSON.stringify({ '^.+\\.(t|j)s$': transformer });
    // ts-jest has no way to find `./a.js` as `./a.ts`.
    const mapper =
      transformer === 'ts-jest' ? ['--moduleNameMapper', '{"^(\\\\..*)\\\\.js$":"$1"}'] : [];
    const { status, output } = run(
      folder,
      'npx',
      '--no',
      '--',
      'jest',
      '--transform',
      transform,
      ...mapper,
    );
    expect(status, output).toBe(0);
  });
});

test('the NestJS app serves its tools on Nest 12, as an ES module', async () => {
  const nest = ['common', 'core', 'platform-express', 'platform-fastify', 'swagger'].map(
    (name) => `dependencies.@nestjs/${name}=^12`,
  );
  const folder = installExample(
    'nestjs',
    'type=module',
    ...nest,
    'devDependencies.@nestjs/testing=^12',
  );
  await bookOverMcp(folder);
  await bookOverMcp(folder, '--fastify');
});

test('the bundled function runs with no node_modules and no source', () => {
  const folder = installExample('serverless');
  npm(folder, 'run', 'build');
  renameSync(join(folder, 'node_modules'), join(newFolder(), 'moved'));
  rmSync(join(folder, 'src'), { recursive: true });
  expect(run(folder, process.execPath, 'invoke.js')).toEqual({
    status: 0,
    output: expect.stringMatching(/^18 EUR\n.*VALIDATION_ERROR.*express.*\n$/),
  });
});
