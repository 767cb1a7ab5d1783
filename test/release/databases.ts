import { join } from 'node:path';
import type { Store } from 'decotool';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { PostgresServer } from '../interop/stores/postgres-server.js';
import { scratchFolder } from '../scratch-folder.js';
import { type Package, released } from './release.js';

/** Makers of new databases, for the calling file's tests. Each gives a way to open its database with either package. */
export function useDatabases(): Record<string, () => Promise<(pkg: Package) => Store>> {
  let server: PostgresServer;
  beforeAll(async () => {
    server = await PostgresServer.start();
  });
  afterAll(() => server.stop());

  return {
    async SQLite() {
      const file = join(scratchFolder(), 'store.db');
      return (pkg) => closedLater(new pkg.SqliteStore(file));
    },
    async Postgres() {
      const url = await server.createDatabase();
      return (pkg) => closedLater(new pkg.PostgresStore(url));
    },
    async "the release's five-method store"() {
      const store = new released.MemoryStore();
      return () => store;
    },
  };
}

function closedLater(store: Store & { close(): Promise<void> }): Store {
  onTestFinished(() => store.close());
  return store;
}
