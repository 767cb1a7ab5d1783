import { checkPeers } from '../../core/optional-peer.js';

export type { SqlStoreOptions } from '../../store/sql/sql-store.js';
export { SqliteStore } from './sqlite-store.js';

checkPeers('decotool/sqlite');
