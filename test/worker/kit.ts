import { createWorker, type Store, type ToolManager, type WorkerOptions } from 'decotool';
import { vi } from 'vitest';

export const HOUR = 3_600_000;

/** Moves the clock on. Timers stay real. */
export function later(ms: number) {
  vi.setSystemTime(Date.now() + ms);
}

/** What a new worker does in one go. It gives the runs that it reported. */
export async function work(tools: ToolManager, options: Partial<WorkerOptions> = {}) {
  const runs: any[] = [];
  const onRun = options.agent && ((run: object) => runs.push(run));
  await createWorker({ tools, onRun, ...options }).runDue();
  return runs;
}

export async function entries(store: Store) {
  return (await store.list({ kind: 'claim' })).filter(({ key }) => key.startsWith('due:'));
}

export async function statuses(tools: ToolManager) {
  return (await tools.listJobs()).map(({ status }) => status);
}

/** A view of a store with some methods replaced. */
export function wrapped(store: Store, methods: Partial<Store>): Store {
  return {
    tryLock: (...args) => store.tryLock(...args),
    read: (...args) => store.read(...args),
    list: (...args) => store.list(...args),
    write: (...args) => store.write(...args),
    prune: (...args) => store.prune(...args),
    ...methods,
  };
}

/** One process's view of a store. When it dies, its locks run out. Its own code must then go no further. */
export function mortal(real: Store) {
  const leases: { release(): Promise<void> }[] = [];
  let onDeath!: () => void;
  const died = new Promise<void>((resolve) => (onDeath = resolve));
  const store = wrapped(real, {
    async tryLock(...args) {
      const lease = await real.tryLock(...args);
      if (lease) leases.push(lease);
      return lease;
    },
  });
  const die = async (): Promise<never> => {
    for (const lease of leases) await lease.release();
    onDeath();
    return new Promise(() => {});
  };
  return { store, die, died };
}
