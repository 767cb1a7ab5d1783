import { checkPeers } from '../../core/optional-peer.js';

export type { SqlStoreOptions } from '../../store/sql/sql-store.js';
export type { ErrorSource, PooledClient, PostgresPool } from './pool.js';
export { PostgresStore, type PostgresStoreOptions } from './postgres-store.js';

checkPeers('decotool/postgres');
