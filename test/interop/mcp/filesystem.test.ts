import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectMcp } from 'decotool/mcp';
import { expect, test, vi } from 'vitest';
import { manage } from '../../adapters/mcp/official-client.js';
import { scratchFolder } from '../../scratch-folder.js';
import { PACKAGES } from './processes.js';

test('our client reads and writes through the filesystem server', async () => {
  const warned = vi.spyOn(console, 'error');
  const folder = scratchFolder();
  const source = connectMcp({
    command: process.execPath,
    args: [join(PACKAGES, '@modelcontextprotocol/server-filesystem/dist/index.js'), folder],
    prefix: 'fs_',
    exclude: ['move_file'],
    policies: { 'read_*': { effect: 'read' }, write_file: { approval: true } },
  });
  const tools = await manage({ toolsets: [source] });
  const names = tools.listTools({ format: 'mcp' }).map(({ name }) => name);
  expect(names).toContain('fs_directory_tree');
  expect(names).not.toContain('fs_move_file');
  expect(warned).not.toHaveBeenCalled();

  const path = join(folder, 'メモ.txt');
  await tools.call('fs_write_file', { path, content: 'one\ntwo' });
  expect(existsSync(path)).toBe(false);
  await tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });
  expect(readFileSync(path, 'utf8')).toBe('one\ntwo');

  expect(await tools.call('fs_read_text_file', { path, head: '1' })).toMatchObject({ data: 'one' });
  expect(await tools.call('fs_read_text_file', {})).toMatchObject({
    error: { code: 'VALIDATION_ERROR' },
  });
  expect(await tools.call('fs_read_text_file', { path: join(folder, 'missing') })).toMatchObject({
    error: { code: 'REMOTE_ERROR', message: expect.stringContaining('ENOENT') },
  });

  writeFileSync(join(folder, 'a.png'), Uint8Array.of(1, 2, 3));
  expect(await tools.call('fs_read_media_file', { path: join(folder, 'a.png') })).toMatchObject({
    data: { parts: [{ type: 'image', mimeType: 'image/png', data: 'AQID' }] },
  });
});
