import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ToolManager } from 'decotool';
import { afterAll } from 'vitest';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(CHECKOUT, 'dist/cli/bin.js');
export const REGISTER = ['--import', 'decotool/register'];

export type Files = Record<string, string | Uint8Array>;

const folders: string[] = [];
afterAll(() => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** A user's project with decotool linked in. It has no tsconfig and no `type`, unless given them. */
export function project(files: Files): string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'decotool-loader-')));
  folders.push(root);
  mkdirSync(join(root, 'node_modules'));
  symlinkSync(CHECKOUT, join(root, 'node_modules/decotool'), 'junction');
  for (const name of ['class-validator', 'class-transformer', 'tsyringe', 'vitest']) {
    symlinkSync(join(CHECKOUT, 'node_modules', name), join(root, 'node_modules', name), 'junction');
  }
  write(root, { 'package.json': '{}', ...files });
  return root;
}

export function write(root: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

/** Discovers a new project's `toolsets` folder, in this process. */
export function discover(files: Files): Promise<ToolManager> {
  return ToolManager.create({ toolsets: [join(project(files), 'toolsets')] });
}

/** A file that exports one toolset with these members. */
export function toolset(members: string, above = '', name = 'Tools'): string {
  return `import { Args, Context, Param, State, Tool, Toolset } from 'decotool'; ${above}
@Toolset() export class ${name} { ${members} }`;
}

export function schemaOf(tools: ToolManager, name: string): Record<string, any> {
  return tools.findTools([name])[0]!.function.parameters;
}

/** Runs Node in a project. */
export function node(root: string, ...args: string[]) {
  const { VITEST: _vitest, ...env } = process.env;
  return new Promise<{ failed: boolean; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, args, { cwd: root, env }, (error, stdout, stderr) =>
      resolve({ failed: error !== null, stdout, stderr }),
    );
  });
}
