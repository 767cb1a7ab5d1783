import { type ChildProcess, execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { writeExamples } from '../../doc-examples.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** A project that finds this suite's packages, and runs its files through the loader. */
export class Project {
  readonly folder: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(env: NodeJS.ProcessEnv) {
    const scratch = join(ROOT, 'test/interop/.decotool');
    mkdirSync(scratch, { recursive: true });
    this.folder = mkdtempSync(join(scratch, 'project-'));
    writeFileSync(join(this.folder, 'package.json'), '{ "type": "module" }');
    this.#env = { PATH: process.env.PATH, ...env };
    onTestFinished(() => rmSync(this.folder, { recursive: true }));
  }

  addExamples(page: string): void {
    writeExamples(page, this.folder);
  }

  /** Gives the compiler's complaints about its files. */
  checkTypes(): string {
    const config = { extends: join(ROOT, 'tsconfig.json'), include: ['*.ts'], exclude: [] };
    writeFileSync(join(this.folder, 'tsconfig.json'), JSON.stringify(config));
    const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
    const { stdout, stderr } = spawnSync(process.execPath, [tsc], {
      cwd: this.folder,
      encoding: 'utf8',
    });
    return stdout + stderr;
  }

  async run(...args: string[]): Promise<string> {
    const command = ['--import', 'decotool/register', ...args];
    const options = { cwd: this.folder, env: this.#env };
    return (await promisify(execFile)(process.execPath, command, options)).stdout;
  }

  serve(file: string): ChildProcess {
    const command = ['--import', 'decotool/register', file];
    const child = spawn(process.execPath, command, {
      cwd: this.folder,
      env: this.#env,
      stdio: 'ignore',
    });
    const exited = once(child, 'exit');
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await exited;
    });
    return child;
  }
}
