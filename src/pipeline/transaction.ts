import { canonicalJson } from '../core/json.js';
import type { StateSpec } from '../core/tool.js';
import type { Json } from '../core/types.js';
import type { Outcome } from '../jobs/outcome.js';
import { save, type Unsaved } from '../store/save.js';
import { readState, stateRecord, type WorkingState } from '../store/state-codec.js';
import type { Lease, RecordChange, RecordId, Store } from '../store/store.js';
import type { Deadline } from './deadline.js';

/** The locks that a call holds, and the state that it has read under them. */
export class Transaction {
  /** On the state, the `lock` key and the `once` key, where the call has them. */
  locks: readonly Lease[] = [];
  /** The call's own, and its parent's. */
  leases: readonly Lease[] = [];
  storedState: Json | undefined;
  /** Whether a lease has run out. */
  lost = false;
  /** The deadline of the attempt under way, for a lost lease to interrupt. */
  deadline: Deadline | undefined;
  #whenLost: (() => void) | undefined;
  #unused: WorkingState | undefined;
  #working: WorkingState | undefined;

  constructor(
    private readonly store: Store,
    private readonly state: { spec: StateSpec; id: RecordId } | undefined,
  ) {}

  readonly onLost = (): void => {
    this.lost = true;
    this.deadline?.interrupt('lease');
    this.#whenLost?.();
  };

  /** For work that has no deadline to interrupt. Gives the function that stops listening. */
  whenLost(listener: () => void): () => void {
    this.#whenLost = listener;
    return () => (this.#whenLost = undefined);
  }

  /** The state is opened now, so that one which can't be read fails before anything is claimed. */
  begin(locks: readonly Lease[], parents: Lease | undefined, storedState: Json | undefined): void {
    this.locks = locks;
    this.leases = parents ? [...locks, parents] : locks;
    this.storedState = storedState;
    this.#unused = this.state && readState(this.state.spec, storedState);
  }

  /** A fresh copy of the state, for each attempt. */
  freshState(): object | undefined {
    this.#working = this.#unused ?? (this.state && readState(this.state.spec, this.storedState));
    this.#unused = undefined;
    return this.#working?.value;
  }

  /** Takes the state as it is when the method returns, so that nothing written later is kept. */
  sealState(limit: number): Outcome['state'] {
    if (!this.#working) return undefined;
    try {
      const { kind, group, key } = this.state!.id;
      return { kind, group, key, value: stateRecord(this.#working, limit) };
    } catch (unstorable) {
      return { unstorable };
    }
  }

  /** Whether a sealed state is the one that the call found. */
  beganWith(sealed: Json | undefined): boolean {
    try {
      const found = stateRecord(readState(this.state!.spec, this.storedState), Infinity);
      return canonicalJson(found) === canonicalJson(sealed);
    } catch {
      return false;
    }
  }

  /** Writes under the call's locks, and keeps trying while they hold. */
  save(
    changes: readonly RecordChange[],
    more: readonly Lease[] = [],
  ): Promise<Unsaved | undefined> {
    const leases = more.length > 0 ? [...this.leases, ...more] : this.leases;
    return save(this.store, changes, leases, () => this.lost);
  }

  /** The same for the call's last write, with which the store may release the call's own locks. */
  commit(changes: readonly RecordChange[]): Promise<Unsaved | undefined> {
    return save(this.store, changes, this.leases, () => this.lost, { release: this.locks });
  }
}
