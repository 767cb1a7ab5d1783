import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';

const EXAMPLE = join(import.meta.dirname, '../../../examples/chat');

/** Runs the example's own server, in a process of its own. */
export async function startExample(env: Record<string, string>) {
  const server = spawn(process.execPath, ['--import', 'decotool/register', 'server.ts'], {
    cwd: EXAMPLE,
    env: { PATH: process.env.PATH, PORT: '0', ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(server, 'exit');
  const kill = async () => {
    server.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  for await (const line of createInterface(server.stdout))
    return { url: /http\S+/.exec(line)![0], kill };
  throw new Error("The example didn't start.");
}

export function addLargeOrder(env: Record<string, string>) {
  const options = { cwd: EXAMPLE, env: { PATH: process.env.PATH, ...env } };
  return promisify(execFile)('npm', ['run', 'large-order'], options);
}
