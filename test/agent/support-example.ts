import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'libsql';
import { onTestFinished } from 'vitest';

/** The example shop, on databases of its own, as its customer CUST-001 meets it. */
export function openShop(env: Record<string, string> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'decotool-shop-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return {
    /** Pipes these lines to `decotool chat`. */
    chat: (...lines: string[]) =>
      new Promise<{ stdout: string; stderr: string; code: number | null }>((resolve) => {
        const child = execFile(
          process.execPath,
          ['dist/cli/bin.js', 'chat', '--user', 'CUST-001', '--session', 'support'],
          { env: { ...process.env, ...env, NETSHOP_DATA: folder } },
          (_error, stdout, stderr) => resolve({ stdout, stderr, code: child.exitCode }),
        );
        child.stdin!.end(lines.join('\n'));
      }),

    /** Every order's status, straight from SQLite. */
    statuses(): Record<string, string> {
      const database = new Database(join(folder, 'orders.db'));
      const rows = database.prepare('SELECT order_id, status FROM orders').raw().all() as string[][];
      database.close();
      return Object.fromEntries(rows);
    },
  };
}
