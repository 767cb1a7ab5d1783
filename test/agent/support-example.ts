import { execFile } from 'node:child_process';
import { join } from 'node:path';
import Database from 'libsql';
import { scratchFolder } from '../scratch-folder.js';

/** The example shop, on databases of its own, as its customer CUST-001 meets it. */
export function openShop(env: Record<string, string> = {}) {
  const folder = scratchFolder();

  /** Straight from SQLite. */
  function orders(): { order_id: string; status: string; refunds: object[] }[] {
    const database = new Database(join(folder, 'orders.db'));
    const rows = database.prepare('SELECT json FROM orders').all() as { json: string }[];
    database.close();
    return rows.map((row) => JSON.parse(row.json));
  }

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

    statuses: () => Object.fromEntries(orders().map((order) => [order.order_id, order.status])),
    refunds: (id: string) => orders().find((order) => order.order_id === id)!.refunds,
  };
}
