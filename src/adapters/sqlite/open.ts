import { mkdir, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ConfigError, isConfigError, messageOf } from '../../core/errors.js';
import { importPeer } from '../../core/optional-peer.js';
import { checkSchemaVersion, SCHEMA_VERSION } from '../../store/sql/tables.js';
import { BusyError, Connection } from './connection.js';

export const IN_MEMORY = ':memory:';

const CREATE_TABLES = `
  CREATE TABLE decotool_schema (version INTEGER NOT NULL);
  INSERT INTO decotool_schema VALUES (${SCHEMA_VERSION});

  CREATE TABLE decotool_records (
    group_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    written_at INTEGER NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (group_id, kind, key)
  );
  CREATE INDEX decotool_records_by_kind ON decotool_records (kind, key, group_id);

  CREATE TABLE decotool_locks (
    group_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    token TEXT NOT NULL UNIQUE,
    expires_at INTEGER NOT NULL,
    waiter TEXT,
    waiting_since INTEGER NOT NULL DEFAULT 0,
    reserved_until INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (group_id, kind, key)
  ) WITHOUT ROWID;`;

/** Opens the file, and makes its tables or checks their version. */
export async function openDatabase(file: string, where: string): Promise<Connection> {
  const { default: Database } = await importPeer('SqliteStore', 'libsql', () => import('libsql'));
  let connection: Connection | undefined;
  try {
    if (file !== IN_MEMORY) await prepareFolder(file);
    connection = new Connection(new Database(file, { timeout: 0 }));
    await prepareTables(connection, where);
    return connection;
  } catch (cause) {
    await connection?.close();
    if (isConfigError(cause) || cause instanceof BusyError) throw cause;
    throw new ConfigError(
      `${where} can't be opened: ${messageOf(cause)}. ` +
        'Give the path of an SQLite database, or of a new file, in a folder that can be written to.',
      { cause },
    );
  }
}

async function prepareFolder(file: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  const existing = await stat(file).catch(() => undefined);
  if (existing && !existing.isFile()) throw new Error("it isn't a file");
}

async function prepareTables(connection: Connection, where: string): Promise<void> {
  const exists = (): boolean => {
    if (!connection.all("SELECT 1 FROM sqlite_master WHERE name = 'decotool_schema'")[0]) {
      return false;
    }
    const [row] = connection.all<{ version: unknown }>('SELECT version FROM decotool_schema');
    checkSchemaVersion(row?.version, where);
    return true;
  };
  const existed = await connection.retrying(exists);
  // With a write-ahead log, readers and the writer don't wait for each other.
  await connection.retrying(() => connection.exec('PRAGMA journal_mode = WAL'));
  // Overwrites what is erased, in the pages that are written anyway.
  await connection.retrying(() => connection.exec('PRAGMA secure_delete = FAST'));
  if (existed) return;
  await connection.transaction({ durable: true }, () => {
    if (!exists()) connection.exec(CREATE_TABLES);
  });
}
