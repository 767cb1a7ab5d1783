import { ConfigError, messageOf } from '../../core/errors.js';
import { importPeer } from '../../core/optional-peer.js';
import { type Tables, TIMEOUT_MS } from '../../store/sql/tables.js';
import { codeOf, DEFAULT_POOL_SIZE, type PostgresPool, Statements } from './pool.js';
import { prepareTables, WHERE } from './prepare-tables.js';
import { tableNames } from './sql.js';
import { PostgresTables } from './tables.js';

/** What to do about the errors that waiting won't cure, by the start of their SQLSTATE. */
const FIXES: Record<string, string> = {
  '28': 'Check the user and the password.',
  '3D000': 'Create the database, or correct its name.',
  '3F000': 'Pass the `schema` option, or create a schema that is on the search_path.',
  '42501':
    'The role needs CREATE on the schema at first (on the database, if the schema is missing), ' +
    'then USAGE on the schema and full use of the decotool_ tables.',
  '25006': 'Connect to the primary, as a role that may write.',
};

/** The same for errors that have no SQLSTATE of their own, by part of their message. */
const FIXES_BY_MESSAGE: Record<string, string> = {
  'client password must be': FIXES['28']!,
  'unsupported startup parameter':
    'The pooler refuses this setting, so leave it out. To choose a schema, pass the `schema` option.',
};

/** Connects, and makes the tables or checks their version. */
export async function openTables(
  source: string | PostgresPool,
  schema: string | undefined,
): Promise<Tables> {
  const isUrl = typeof source === 'string';
  const [statements, renewals] = isUrl
    ? await ownPools(source)
    : [new Statements(source), new Statements(source)];
  const tables = new PostgresTables(statements, renewals, tableNames(schema));
  try {
    await prepareTables(statements, schema, isUrl ? source : undefined);
    await statements.prepareIfDirect();
    return tables;
  } catch (cause) {
    await tables.close();
    const [code, message] = [String(codeOf(cause)), messageOf(cause)];
    const fix =
      Object.entries(FIXES_BY_MESSAGE).find(([part]) => message.includes(part))?.[1] ??
      FIXES[code] ??
      FIXES[code.slice(0, 2)];
    if (!fix) throw cause;
    throw new ConfigError(`${WHERE} can't be opened: ${message}. ${fix}`, { cause });
  }
}

async function ownPools(connectionString: string): Promise<[Statements, Statements]> {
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
  return [open(DEFAULT_POOL_SIZE), open(2)];
}
