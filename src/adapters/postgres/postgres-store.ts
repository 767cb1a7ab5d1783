import { checkOptions } from '../../core/check-options.js';
import { ConfigError } from '../../core/errors.js';
import { isRecord } from '../../core/types.js';
import { SqlStore, type SqlStoreOptions } from '../../store/sql/sql-store.js';
import { openTables } from './open.js';
import type { PostgresPool } from './pool.js';

/** PostgreSQL would cut a longer name short, so two names could mean one schema. */
const LONGEST_NAME_BYTES = 63;

/** The options of `PostgresStore`. */
export interface PostgresStoreOptions extends SqlStoreOptions {
  /**
   * The schema that holds the tables, by its exact name. It is created if it is missing. Default:
   * the first schema on the connection's `search_path`, or a later one that already has the tables.
   */
  schema?: string | undefined;
}

/**
 * Keeps state, receipts, approvals and conversations in PostgreSQL, which any number of machines
 * can share. It needs the `pg` package. Commits wait for the disk even where `synchronous_commit` is off.
 * If a connection goes silent, a commit moves to another within 2.5 seconds, and other statements fail
 * after 15. On a read-only database it warns, and calls that need the store return `STATE_ERROR`.
 */
export class PostgresStore extends SqlStore {
  /** @param database A connection URL, or a `pg` pool, which `close` leaves open. */
  constructor(database: string | URL | PostgresPool, options: PostgresStoreOptions = {}) {
    const source = isPool(database) ? database : checkUrl(database);
    checkOptions(options, ['leaseMs', 'schema'], 'PostgresStore');
    const { schema, leaseMs } = options;
    checkSchema(schema);
    super('PostgresStore', () => openTables(source, schema), { leaseMs });
  }
}

function isPool(value: unknown): value is PostgresPool {
  return isRecord(value) && typeof value.connect === 'function' && 'totalCount' in value;
}

function checkSchema(name: unknown): void {
  if (name === undefined) return;
  const isText = typeof name === 'string' && /^(?!pg_)[^\p{Cc}\p{Cs}]+$/u.test(name);
  if (isText && Buffer.byteLength(name) <= LONGEST_NAME_BYTES) return;
  throw new ConfigError(
    `PostgresStore: \`schema\` must be a name of 1 to ${LONGEST_NAME_BYTES} bytes that doesn't ` +
      "start with pg_, as in { schema: 'shop' }.",
  );
}

/** No message shows the URL, since it may hold a password. */
function checkUrl(value: unknown): string {
  const url = value instanceof URL ? value.href : typeof value === 'string' ? value.trim() : '';
  const afterHost = /^postgres(?:ql)?:\/\/[^/?#]*(.*)$/is.exec(url)?.[1];
  if (afterHost === undefined) {
    throw new ConfigError(
      'PostgresStore needs a pg Pool, or a URL such as postgres://user:password@host/database.' +
        (value ? '' : ' It got nothing: is the environment variable set?'),
    );
  }
  // Read as it stands, part of such a password would be taken for the host or the database.
  if (afterHost.includes('@') || !URL.canParse(url.replace('@/', '@host/'))) {
    throw new ConfigError(
      "PostgresStore can't read its URL. Check the host and the port, and pass the user, the " +
        'password and any parameters through encodeURIComponent.',
    );
  }
  return url;
}
