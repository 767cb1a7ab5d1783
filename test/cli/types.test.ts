import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ScratchProject } from './scratch-project.js';

const notes = (parameter: string) => `import { Tool, Toolset } from 'decotool';
  @Toolset({ roles: ['editor'] }) export class Notes { /** Keep a note. */ @Tool() keep(${parameter}) {} }`;

test('types --check fails until the file matches the tools, and never writes', async () => {
  const project = new ScratchProject({ 'toolsets/notes.ts': notes('text: string') });
  const out = ['--out', 'src/types/tools.d.ts'];
  expect(await project.run('types', ...out, '--check')).toMatchObject({ status: 1 });
  expect(existsSync(project.path('src'))).toBe(false);

  expect(await project.run('types', ...out)).toMatchObject({ status: 0, stdout: '' });
  const written = project.read('src/types/tools.d.ts');
  expect(written).toContain('text: string;');
  expect(written).toContain('import("../../toolsets/notes.js")');
  project.write('src/types/tools.d.ts', written.replaceAll('\n', '\r\n'));
  expect(await project.run('types', ...out, '--check')).toMatchObject({ status: 0 });

  project.write('toolsets/notes.ts', notes('text: number'));
  const stale = await project.run('types', ...out, '--check');
  expect(stale).toMatchObject({ status: 1, stderr: expect.stringContaining('out of date') });
});

test("types leaves alone a file that it didn't write", async () => {
  const project = new ScratchProject({ 'toolsets/notes.ts': notes('') });
  expect(await project.run('types', '--out', 'toolsets/notes.ts')).toMatchObject({ status: 2 });
  expect(project.read('toolsets/notes.ts')).toBe(notes(''));
});
