import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { afterAll, beforeAll, vi } from 'vitest';
import { freePort } from '../stores/free-port.js';

const TOOLS = process.env.DECOTOOL_TOOLS ?? join(homedir(), '.cache/decotool-ci');
const INSTALLED = join(TOOLS, 'temporal/bin/temporal');

/** Runs a Temporal development server on loopback for the calling file's tests. */
export function useTemporal(): { address: string; client: Client } {
  const temporal = {} as { address: string; client: Client };
  let stop = async (): Promise<void> => {};

  beforeAll(async () => {
    const port = await freePort();
    const server = spawn(
      existsSync(INSTALLED) ? INSTALLED : 'temporal',
      ['server', 'start-dev', '--headless', '--ip=127.0.0.1', `--port=${port}`],
      { stdio: 'ignore', env: { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: '1' } },
    );
    await once(server, 'spawn');
    const exited = once(server, 'exit');
    stop = async () => {
      server.kill('SIGKILL');
      await exited;
    };

    temporal.address = `127.0.0.1:${port}`;
    const connection = Connection.lazy({ address: temporal.address });
    temporal.client = new Client({ connection });
    const ready = (): Promise<unknown> =>
      connection.workflowService.describeNamespace({ namespace: 'default' });
    await vi.waitFor(ready, { timeout: 120_000, interval: 200 });
  });

  afterAll(async () => {
    await temporal.client?.connection.close();
    await stop();
  });
  return temporal;
}
