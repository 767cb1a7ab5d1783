import { expect, test, vi } from 'vitest';
import { ScratchProject } from './scratch-project.js';

vi.setConfig({ testTimeout: 300_000 });

const CONFIG = `
import { defineConfig, defineTool } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
const note = { name: 'note', description: 'Notes.', parameters: { type: 'object' }, run: () => 1 };
export default defineConfig({
  store: new SqliteStore('store.db'),
  audit: true,
  tools: [defineTool({ ...note, subject: (args) => args.about, mask: ['pin'] })],
});`;

test("decotool audit pages through the log, and users' text stays text", async () => {
  const project = new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
  const args = JSON.stringify({ about: '\u001b[2JA\nB', pin: 4711 });
  await project.run('call', 'note', args, '--user', 'ann');
  const [first, refused] = await Promise.all([
    project.run('audit', '--user', 'ann', '--since', '1h', '--limit', '1'),
    project.run('audit', '--until', '2026-02-31'),
  ]);
  expect(first.stdout.split('\n')[1]!.replace(/ +/g, ' ')).toContain(
    String.raw`succeeded ann \u001b[2JA B note {"about":"\u001b[2JA\nB","pin":"[masked]"}`,
  );
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('Write a date') });
  const next = await project.run('audit', '--json', ...first.stderr.trim().split(' ').slice(-2));
  expect(JSON.parse(next.stdout)).toMatchObject([{ event: 'started', tool: 'note' }]);
});
