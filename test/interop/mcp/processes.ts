import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';

export const REPOSITORY = resolve(import.meta.dirname, '../../..');
export const PACKAGES = resolve(import.meta.dirname, '../node_modules');

/** Starts a Node server for one test, and gives the loopback URL for the port that it prints. */
export async function startServer(args: string[], options: SpawnOptions): Promise<string> {
  const child = spawn(process.execPath, args, options);
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  let printed = '';
  for (const stream of [child.stdout!, child.stderr!]) {
    stream.on('data', (chunk: Buffer) => (printed += chunk.toString()));
  }
  const port = /(?:127\.0\.0\.1:|port: )(\d+)\D/;
  await vi.waitFor(() => expect(printed).toMatch(port), { timeout: 120_000 });
  return `http://127.0.0.1:${port.exec(printed)![1]}/mcp`;
}
