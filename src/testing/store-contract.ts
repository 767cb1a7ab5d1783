import type { Awaitable } from '../core/types.js';
import type { Store } from '../store/store.js';
import type { Checks } from './store-contract/steps.js';
import { leaseChecks, lockChecks } from './store-contract/locks.js';
import { pruneChecks } from './store-contract/prune.js';
import { recordChecks } from './store-contract/records.js';
import { shortcutChecks } from './store-contract/shortcuts.js';

/** What `storeContract` needs to check a store that several processes share. */
export interface StoreContractOptions<S extends Store = Store> {
  /** Opens a second store on the same data, as another process would. Default: the store itself. */
  connect?: ((store: S) => Awaitable<S>) | undefined;
  /**
   * How long the store's leases last; a second or two is enough. It adds the checks of renewal and
   * expiry, one of which blocks the thread for longer than this.
   */
  leaseMs?: number | undefined;
}

/**
 * The checks that a `Store` must pass, for any test runner. `open` gives a new, empty store for
 * each check. If the store has a `close` method, it is called afterwards.
 *
 * @example
 * for (const { name, run } of storeContract(() => new MyStore())) test(name, run);
 */
export function storeContract<S extends Store>(
  open: () => Awaitable<S>,
  options: StoreContractOptions<S> = {},
): { name: string; run: () => Promise<void> }[] {
  const { connect, leaseMs } = options;
  const checks: Checks = {
    ...recordChecks,
    ...lockChecks,
    ...shortcutChecks,
    ...(leaseMs === undefined ? {} : leaseChecks(leaseMs)),
    ...pruneChecks,
  };
  return Object.entries(checks).map(([name, check]) => ({
    name,
    run: async () => {
      const store = await open();
      let other = store;
      try {
        if (connect) other = await connect(store);
        await check(store, other);
      } finally {
        for (const opened of new Set([other, store])) {
          if ('close' in opened && typeof opened.close === 'function') await opened.close();
        }
      }
    },
  }));
}
