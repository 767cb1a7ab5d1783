import type { Lease, Store } from 'decotool';
import { never } from '../manager/kit.js';

export const FAULTS = ['fails', 'loses its answer', 'dies before it', 'dies after it'] as const;
export type Fault = { at: number; kind: (typeof FAULTS)[number] };

/** Numbers the store operations of one process, and makes one of them go wrong. */
export function faultyStore(real: Store, fault?: Fault) {
  const leases = new Set<Lease>();
  const operations: string[] = [];
  let onDeath!: () => void;
  const process = {
    operations,
    dead: false,
    died: new Promise<void>((done) => (onDeath = done)),
    onOperation: undefined as (() => void) | undefined,
  };

  /** Nothing that the process awaits ever comes, and its leases run out. */
  async function die(): Promise<never> {
    process.dead = true;
    // Another operation may have been given a lease in this same turn.
    await new Promise(setImmediate);
    for (const lease of leases) await lease.release();
    onDeath();
    return never();
  }

  async function operate<T>(name: string, work: () => Promise<T>, unheard?: (value: T) => unknown) {
    if (process.dead) return never();
    const kind = operations.push(name) - 1 === fault?.at && fault.kind;
    process.onOperation?.();
    if (kind === 'fails') throw new Error('The connection was refused.');
    if (kind === 'dies before it') return die();
    const value = await work();
    if (kind === 'dies after it') return die();
    if (kind !== 'loses its answer') return process.dead ? never() : value;
    await unheard?.(value);
    throw new Error('The connection was reset.');
  }

  const store: Store = {
    tryLock: (...args) =>
      operate(
        `lock ${args[0].kind}`,
        async () => {
          const lease = await real.tryLock(...args);
          if (lease) leases.add(lease);
          return lease;
        },
        (lease) => lease?.release(),
      ),
    // The switches are read by the clock, which would shift the numbers from one run to the next.
    read: (...args) =>
      args[0].group === 'switches'
        ? real.read(...args)
        : operate(`read ${args[0].kind}`, () => real.read(...args)),
    list: (...args) => operate(`list ${args[0].kind}`, () => real.list(...args)),
    // So is the write that ticks off the audit log's deliveries.
    write: (...args) =>
      !process.dead &&
      args[1].length === 0 &&
      args[0].every(({ group }) => group.startsWith('due:entry:'))
        ? real.write(...args)
        : operate(`write ${args[0].map(({ kind }) => kind).join()}`, () => real.write(...args)),
    prune: (age) => real.prune(age),
  };
  return Object.assign(process, { store });
}
