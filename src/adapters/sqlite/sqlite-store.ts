import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ConfigError } from '../../core/errors.js';
import { SqlStore, type SqlStoreOptions } from '../../store/sql/sql-store.js';
import { IN_MEMORY, openDatabase } from './open.js';
import { SqliteTables } from './tables.js';

/**
 * Keeps state, receipts, approvals and conversations in an SQLite file, which the processes of one
 * machine can share. It needs the `libsql` package. A write waits up to 15 seconds for another process.
 */
export class SqliteStore extends SqlStore {
  /** @param path The database file. It and its folders are made on first use. */
  constructor(path: string | URL, options: SqlStoreOptions = {}) {
    const file = fileOf(path);
    const where = `SqliteStore(${file})`;
    super(where, async () => new SqliteTables(await openDatabase(file, where)), options);
  }
}

function fileOf(path: unknown): string {
  const text = path instanceof URL ? path.href : path;
  if (text === IN_MEMORY) return text;
  if (typeof text === 'string' && text.startsWith('file://')) return fileURLToPath(text);
  if (typeof text === 'string' && text.trim() && !/^[a-z][\w+.-]+:\/\/|\0/i.test(text)) {
    return resolve(text.replace(/^file:/, ''));
  }
  // The value isn't shown, since a server's URL may hold a password.
  throw new ConfigError(
    "SqliteStore needs the path of a local file, as in new SqliteStore('data/tools.db').",
  );
}
