import { ConfigError } from '../../core/errors.js';
import { warn } from '../../core/warn.js';
import { checkSchemaVersion, SCHEMA_VERSION } from '../../store/sql/tables.js';
import type { Statements } from './pool.js';
import { identifier, LOCK_CLASS, tableNames } from './sql.js';
import { literal, SEE_EACH_COMMIT } from './statement.js';

export const WHERE = 'PostgresStore';

/** What the server says of the database and the connection. */
interface Survey {
  readonly encoding: string;
  readonly readOnly: string;
  readonly searchPath: string;
  /** The first schema on the search path that exists. */
  readonly current: string | null;
  /** The schema that the `schema` option names, if it exists. */
  readonly chosen: string | null;
  /** The schema in which the tables were found. */
  readonly home: string | null;
}

/** The version table's name, the chosen schema. */
const SURVEY = `
  SELECT current_setting('server_encoding') AS encoding,
         current_setting('transaction_read_only') AS "readOnly",
         current_setting('search_path') AS "searchPath",
         current_schema() AS current,
         (SELECT nspname FROM pg_namespace WHERE nspname = $2) AS chosen,
         (SELECT nspname FROM pg_namespace JOIN pg_class ON relnamespace = pg_namespace.oid
          WHERE pg_class.oid = to_regclass($1)) AS home`;

/** Makes the tables or checks their version, and warns of what an operator wouldn't expect. */
export async function prepareTables(
  statements: Statements,
  schema: string | undefined,
  url: string | undefined,
): Promise<void> {
  const { version } = tableNames(schema);
  const found = (await statements.rows<Survey>({ text: SURVEY, values: [version, schema] }))[0]!;
  if (found.encoding !== 'UTF8' && found.encoding !== 'SQL_ASCII') {
    throw new ConfigError(
      `${WHERE}: the database's encoding is ${found.encoding}, which can't hold all text. ` +
        "Use a database that was created with ENCODING 'UTF8'.",
    );
  }
  // Looking first lets a role that may not create tables use ones that exist.
  if (!found.home) await statements.rows({ text: createTables(schema, found) });
  const [row] = await statements.rows<{ version: unknown }>({
    text: `SELECT max(version) AS version FROM ${version}`,
  });
  checkSchemaVersion(row?.version, WHERE);

  if (schema === undefined) warnIfElsewhere(found, url);
  if (found.readOnly === 'on') {
    warn(
      `${WHERE}: the database is read-only, so every call that needs the store will fail. ` +
        'Connect to the primary, not a standby, with default_transaction_read_only off.',
    );
  }
}

function createTables(schema: string | undefined, { chosen, current }: Survey): string {
  const { version, records, locks } = tableNames(schema);
  return `
    ${SEE_EACH_COMMIT};
    SELECT pg_advisory_xact_lock(${LOCK_CLASS}, hashtext(${literal(schema ?? current ?? '')}));
    ${schema && !chosen ? `CREATE SCHEMA IF NOT EXISTS ${identifier(schema)};` : ''}
    CREATE TABLE IF NOT EXISTS ${version} (version integer PRIMARY KEY);
    INSERT INTO ${version} SELECT ${SCHEMA_VERSION} WHERE NOT EXISTS (SELECT FROM ${version});

    CREATE TABLE IF NOT EXISTS ${records} (
      group_id text COLLATE "C" NOT NULL,
      kind text COLLATE "C" NOT NULL,
      key text COLLATE "C" NOT NULL,
      written_at timestamptz NOT NULL,
      value text NOT NULL,
      PRIMARY KEY (group_id, kind, key)
    );
    CREATE INDEX IF NOT EXISTS decotool_records_by_kind ON ${records} (kind, key, group_id);

    CREATE TABLE IF NOT EXISTS ${locks} (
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
}

/** The tables stay in use wherever they are, since new ones would forget what has been paid. */
function warnIfElsewhere({ searchPath, current, home }: Survey, url: string | undefined): void {
  // A pooler may have dropped the URL's setting.
  const options = new URLSearchParams(url?.split('?')[1]).get('options') ?? '';
  const path = /search_path=((?:\\.|\S)+)/.exec(options)?.[1] ?? searchPath;
  const [, quoted, plain] = /^\s*(?:"((?:[^"]|"")*)"|([^,\s\\]*))/.exec(path)!;
  const first = quoted?.replaceAll('""', '"') ?? plain!.replace(/[A-Z]/g, (c) => c.toLowerCase());
  const [wanted, used] = [first === '$user' ? current : first, home ?? current];
  if (wanted === used) return;
  warn(
    `${WHERE} is using the tables in the schema "${used}", though the search_path starts with ` +
      `"${wanted}". Pass { schema: '${used}' } to keep them, or { schema: '${wanted}' } for ` +
      'separate tables, which start empty.',
  );
}
