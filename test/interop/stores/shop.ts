import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { PostgresServer } from './postgres-server.js';

export const ENGINES = ['SQLite', 'Postgres'] as const;

/** What fixtures/shop.js takes. */
export interface ShopSettings {
  /** A Postgres URL or an SQLite file. Without it, the store is in memory. */
  database?: string;
  ledger: string;
  leaseMs?: number;
  /** How long a tool takes after its effect. */
  workMs?: number;
  limits?: { approvalMs?: number; settleMs?: number };
  /** Adds the tool of fixtures/returns.js. */
  returns?: { bank: string; slot: number; limit: number; timeoutMs: number };
  /** Adds the tools of fixtures/orders.js. With `waits`, they ask and sleep, and an agent and a worker run. */
  orders?: { diesAt: string[]; waits?: boolean };
}

/** Runs a Postgres server for the calling file's tests, and makes empty shops on either engine. */
export function useShops(): {
  postgres: () => PostgresServer;
  newShop: (engine: (typeof ENGINES)[number]) => Promise<ShopSettings & { database: string }>;
} {
  let server: PostgresServer;
  beforeAll(async () => {
    server = await PostgresServer.start();
  });
  afterAll(() => server.stop());

  return {
    postgres: () => server,
    async newShop(engine) {
      const folder = mkdtempSync(join(tmpdir(), 'decotool-shop-'));
      onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
      const ledger = join(folder, 'ledger');
      writeFileSync(ledger, '');
      const database =
        engine === 'SQLite' ? join(folder, 'shop.db') : await server.createDatabase();
      return { database, ledger };
    },
  };
}

/** The orders that have been paid out, once for each payment. */
export function paidOrders({ ledger }: ShopSettings): string[] {
  return readFileSync(ledger, 'utf8').split('\n').filter(Boolean).sort();
}
