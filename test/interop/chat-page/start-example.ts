import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';

const EXAMPLE = join(import.meta.dirname, '../../../examples/chat');

const PACKING_MS = 300_000;
/** Lets a signal move the server's clock on, so that no test waits for an order to be packed. */
const CLOCK = `data:text/javascript,process.on('SIGUSR2', () => {
  const { now } = Date;
  Date.now = () => now() + ${PACKING_MS};
});`;

/** Runs the example's own server, in a process of its own. */
export async function startExample(env: Record<string, string>) {
  const args = ['--import', CLOCK, '--import', 'decotool/register', 'server.ts'];
  const server = spawn(process.execPath, args, {
    cwd: EXAMPLE,
    env: { PATH: process.env.PATH, PORT: '0', PACKING_MS: `${PACKING_MS}`, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(server, 'exit');
  const kill = async () => {
    server.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  for await (const line of createInterface(server.stdout))
    return { url: /http\S+/.exec(line)![0], kill, finishPacking: () => server.kill('SIGUSR2') };
  throw new Error("The example didn't start.");
}

export function addLargeOrder(env: Record<string, string>) {
  const options = { cwd: EXAMPLE, env: { PATH: process.env.PATH, ...env } };
  return promisify(execFile)('npm', ['run', 'large-order'], options);
}
