import { ConfigError, messageOf } from '../../core/errors.js';
import { importPeer } from '../../core/optional-peer.js';
import {
  checkSchemaVersion,
  SCHEMA_VERSION,
  type Tables,
  TIMEOUT_MS,
} from '../../store/sql/tables.js';
import { codeOf, DEFAULT_POOL_SIZE, type PostgresPool, Statements } from './pool.js';
import { LOCK_OUT_WRITERS } from './sql.js';
import { PostgresTables } from './tables.js';

const WHERE = 'PostgresStore';

const CREATE_TABLES = `
  ${LOCK_OUT_WRITERS};
  CREATE TABLE IF NOT EXISTS decotool_schema (version integer PRIMARY KEY);
  INSERT INTO decotool_schema
  SELECT ${SCHEMA_VERSION} WHERE NOT EXISTS (SELECT FROM decotool_schema);

  CREATE TABLE IF NOT EXISTS decotool_records (
    group_id text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    written_at timestamptz NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (group_id, kind, key)
  );
  CREATE INDEX IF NOT EXISTS decotool_records_by_kind ON decotool_records (kind, key, group_id);

  CREATE TABLE IF NOT EXISTS decotool_locks (
    group_id text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    token text COLLATE "C" NOT NULL UNIQUE,
    expires_at timestamptz NOT NULL,
    waiter text,
    waiting_since timestamptz,
    reserved_until timestamptz NOT NULL DEFAULT '-infinity',
    PRIMARY KEY (group_id, kind, key)
  )`;

/** What to do about the errors that waiting won't cure, by the start of their SQLSTATE. */
const FIXES: Record<string, string> = {
  '28': 'Check the user and the password.',
  '3D000': 'Create the database, or correct its name.',
  '3F000': 'Create a schema that is on the search_path.',
  '42501': 'The role needs CREATE on the schema at first, then full use of the decotool_ tables.',
  '25006': 'Connect to the primary, as a role that may write.',
};

/** Connects, and makes the tables or checks their version. */
export async function openTables(source: string | PostgresPool): Promise<Tables> {
  const tables = typeof source === 'string' ? await ownPools(source) : borrowedPool(source);
  try {
    await prepareTables(tables.sql);
    return tables;
  } catch (cause) {
    await tables.close();
    const code = String(codeOf(cause));
    const missingPassword = messageOf(cause).includes('client password must be');
    const fix = FIXES[missingPassword ? '28' : code] ?? FIXES[code.slice(0, 2)];
    if (!fix) throw cause;
    throw new ConfigError(`${WHERE} can't be opened: ${messageOf(cause)}. ${fix}`, { cause });
  }
}

function borrowedPool(pool: PostgresPool): PostgresTables {
  return new PostgresTables(new Statements(pool), new Statements(pool));
}

async function ownPools(connectionString: string): Promise<PostgresTables> {
  const { default: pg } = await importPeer(WHERE, 'pg', () => import('pg'));
  const open = (max: number): Statements => {
    const pool = new pg.Pool({
      connectionString,
      max,
      connectionTimeoutMillis: TIMEOUT_MS,
      keepAlive: true,
      allowExitOnIdle: true,
      fallback_application_name: 'decotool',
    });
    return new Statements(pool, () => pool.end());
  };
  // Renewals get a connection to themselves, so that a burst of calls can't make leases run out.
  // A second is opened only while the first is silent.
  return new PostgresTables(open(DEFAULT_POOL_SIZE), open(2));
}

async function prepareTables(sql: Statements): Promise<void> {
  const [found] = await sql.rows<{ existing: string | null; encoding: string }>(
    `SELECT to_regclass('decotool_schema')::text AS existing,
            current_setting('server_encoding') AS encoding`,
  );
  if (found!.encoding !== 'UTF8' && found!.encoding !== 'SQL_ASCII') {
    throw new ConfigError(
      `${WHERE}: the database's encoding is ${found!.encoding}, which can't hold all text. ` +
        "Use a database that was created with ENCODING 'UTF8'.",
    );
  }
  // Looking first lets a role that may not create tables use ones that exist.
  if (!found!.existing) await sql.rows(CREATE_TABLES);
  const [row] = await sql.rows<{ version: unknown }>(
    'SELECT max(version) AS version FROM decotool_schema',
  );
  checkSchemaVersion(row?.version, WHERE);
}
