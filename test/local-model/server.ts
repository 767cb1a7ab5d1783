import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';

export const MODEL = 'SmolLM2-135M-Instruct';
export const CONTEXT_TOKENS = 3072;

/** Starts llama.cpp on a free loopback port. At temperature 0 it takes the likeliest token each time. */
export async function startServer() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');

  const threads = process.env.LLAMA_ARG_THREADS ?? Math.min(4, availableParallelism());
  const options = `--port ${port} --ctx-size ${CONTEXT_TOKENS} --temp 0 --threads ${threads}`;
  const child = spawn(
    'bash',
    [join(import.meta.dirname, 'serve.sh'), MODEL, ...options.split(' ')],
    {
      stdio: ['ignore', 'ignore', 'pipe'],
    },
  );
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (log += text));
  const origin = `http://127.0.0.1:${port}`;
  const isUp = () =>
    fetch(`${origin}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  const stop = () => void child.kill('SIGKILL');
  try {
    await vi.waitUntil(async () => child.exitCode !== null || (await isUp()), {
      timeout: 500_000,
      interval: 200,
    });
    if (child.exitCode !== null) throw new Error(`llama-server ended:\n${log}`);
  } catch (error) {
    stop();
    throw error;
  }
  return { baseURL: `${origin}/v1`, log: () => log, stop };
}
