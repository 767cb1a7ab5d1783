import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { scratchFolder } from '../scratch-folder.js';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = join(CHECKOUT, 'dist/cli/bin.js');

const PEERS = ['class-transformer', 'class-validator', 'libsql', 'tsyringe'];

export interface Run {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Starts Node with none of the developer's model settings. */
export function startNode(
  args: string[],
  cwd: string,
  env: NodeJS.ProcessEnv = {},
): ChildProcessWithoutNullStreams {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(OPENAI|NETSHOP)_/.test(name),
  );
  const child = spawn(process.execPath, args, {
    cwd,
    env: { ...Object.fromEntries(inherited), ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

/** Gives a process its input, and waits for its end. */
export function finish(
  child: ChildProcessWithoutNullStreams,
  input: string | Buffer = '',
): Promise<Run> {
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
  child.stdin.on('error', () => {}).end(input);
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (status) => resolve({ status, ...output }));
  });
}

/** A user's project in a temporary folder, with decotool and its peers linked in. */
export class ScratchProject {
  readonly folder = scratchFolder();

  constructor(files: Record<string, string | Buffer> = {}) {
    mkdirSync(this.path('node_modules'));
    symlinkSync(CHECKOUT, this.path('node_modules/decotool'), 'junction');
    for (const peer of PEERS) {
      symlinkSync(
        join(CHECKOUT, 'node_modules', peer),
        this.path(`node_modules/${peer}`),
        'junction',
      );
    }
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  write(name: string, content: string | Buffer): void {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
  }

  read(name: string): string {
    return readFileSync(this.path(name), 'utf8');
  }

  start(args: string[], env?: NodeJS.ProcessEnv): ChildProcessWithoutNullStreams {
    return startNode([BIN, ...args], this.folder, env);
  }

  run(...args: string[]): Promise<Run> {
    return finish(this.start(args));
  }
}
