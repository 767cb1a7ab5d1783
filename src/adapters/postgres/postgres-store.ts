import { ConfigError } from '../../core/errors.js';
import { isRecord } from '../../core/types.js';
import { SqlStore, type SqlStoreOptions } from '../../store/sql/sql-store.js';
import { openTables } from './open.js';
import type { PostgresPool } from './pool.js';

/**
 * Keeps state, receipts, approvals and conversations in PostgreSQL, which any number of machines
 * can share. It needs the `pg` package.
 */
export class PostgresStore extends SqlStore {
  /** @param database A connection URL, or a `pg` pool, which `close` leaves open. */
  constructor(database: string | URL | PostgresPool, options: SqlStoreOptions = {}) {
    const source = isPool(database) ? database : checkUrl(database);
    super('PostgresStore', () => openTables(source), options);
  }
}

function isPool(value: unknown): value is PostgresPool {
  return isRecord(value) && typeof value.connect === 'function' && 'totalCount' in value;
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
