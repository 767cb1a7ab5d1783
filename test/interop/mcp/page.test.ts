import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { connect, http } from '../../adapters/mcp/official-client.js';
import { writeExamples } from '../../doc-examples.js';
import { scratchFolder } from '../../scratch-folder.js';
import { PACKAGES, REPOSITORY, startServer } from './processes.js';

const REGISTER = ['--import', 'decotool/register'];
const NOTE = { name: 'add_note', arguments: { text: 'Buy milk' } };

/** A project made of the page's examples. */
function project(): string {
  const folder = join(scratchFolder(), 'my project');
  writeExamples('docs/integrations/mcp.md', folder, (code) =>
    code.replaceAll('/path/to/project', folder),
  );
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(REPOSITORY, join(folder, 'node_modules/decotool'));
  symlinkSync(join(PACKAGES, '.bin'), join(folder, 'node_modules/.bin'));
  return folder;
}

test("the desktop client's snippet works from another folder", async () => {
  const { mcpServers } = JSON.parse(readFileSync(join(project(), 'desktop-config.json'), 'utf8'));
  const transport = new StdioClientTransport({ ...mcpServers.notes, cwd: scratchFolder() });
  const client = await connect(transport, '2025-11-25', { capabilities: { elicitation: {} } });
  client.setRequestHandler('elicitation/create', () => ({
    action: 'accept',
    content: { approve: true },
  }));
  await client.callTool(NOTE);
  expect((await client.callTool({ name: 'erase_notes' })).content).toEqual([
    { type: 'text', text: 'Erased.' },
  ]);
  expect((await client.callTool(NOTE)).structuredContent).toEqual({ count: 1 });
});

test('the stdio server answers', async () => {
  const args = [...REGISTER, 'stdio-server.ts'];
  const client = await connect(
    new StdioClientTransport({ command: 'node', args, cwd: project() }),
    '2026-07-28',
  );
  expect((await client.callTool(NOTE)).structuredContent).toEqual({ count: 1 });
});

test('the HTTP server keeps two users apart', async () => {
  const url = await startServer([...REGISTER, 'http-server.ts'], {
    cwd: project(),
    env: { PORT: '0' },
  });
  const ann = await connect(http(url, { authorization: 'Bearer ann-token' }), '2026-07-28');
  const bo = await connect(http(url, { authorization: 'Bearer bo-token' }), '2025-11-25');
  await ann.callTool(NOTE);
  expect((await ann.callTool(NOTE)).structuredContent).toEqual({ count: 2 });
  expect((await bo.callTool(NOTE)).structuredContent).toEqual({ count: 1 });
  expect((await ann.listTools()).tools).toMatchObject([
    { name: 'add_note' },
    { name: 'erase_notes' },
  ]);
  expect((await bo.listTools()).tools).toMatchObject([{ name: 'add_note' }]);
  expect((await fetch(url, { method: 'POST' })).status).toBe(401);
});

test("the config brings in the filesystem server's tools", async () => {
  const cli = 'node_modules/decotool/dist/cli/bin.js';
  const args = [
    cli,
    'call',
    'fs_list_directory',
    '{"path":"toolsets"}',
    '--config',
    'config/with-files.config.ts',
  ];
  const { stdout } = await promisify(execFile)('node', args, { cwd: project() });
  expect(stdout).toContain('notes.ts');
});
