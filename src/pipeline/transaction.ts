import type { Json } from '../core/types.js';
import { save, type Unsaved } from '../store/save.js';
import { readState, stateRecord, type WorkingState } from '../store/state-codec.js';
import type { Lease, RecordChange, RecordId } from '../store/store.js';
import type { StageCall } from './call.js';
import type { Deadline } from './deadline.js';

/** What a call holds while it is locked, and what its attempts have done. */
export class Transaction {
  /** On the state, the `lock` key and the `once` key, where the call has them. */
  locks: readonly Lease[] = [];
  /** The call's own, and its journal's. */
  leases: readonly Lease[] = [];
  storedState: Json | undefined;
  /** Whether a lease has run out. */
  lost = false;
  /** Whether the method has returned, so that there is something to commit. */
  finished = false;
  /** Whether an attempt that failed may have had an effect: it was cut short, or it crashed. */
  uncertain = false;
  /** Whether the method may still be running. */
  abandoned = false;
  /** The deadline of the attempt under way, for a lost lease to interrupt. */
  deadline: Deadline | undefined;
  /** Called before each retry. It says whether the retry may go ahead. */
  beforeRetry: (() => Promise<boolean>) | undefined;
  readonly #call: StageCall;
  readonly #stateId: RecordId | undefined;
  #unused: WorkingState | undefined;
  #working: WorkingState | undefined;
  #sealed: { changes: RecordChange[] } | { error: unknown } = { changes: [] };

  constructor(call: StageCall, stateId: RecordId | undefined) {
    this.#call = call;
    this.#stateId = stateId;
  }

  readonly onLost = (): void => {
    this.lost = true;
    this.deadline?.interrupt('lease');
  };

  /** The state is opened now, so that one which can't be read fails before anything is claimed. */
  begin(leases: readonly Lease[], storedState: Json | undefined): void {
    const { journal, tool } = this.#call;
    this.locks = leases;
    this.leases = journal ? [...leases, journal.lease] : leases;
    this.storedState = storedState;
    this.#unused = tool.spec.state && readState(tool.spec.state, storedState);
  }

  /** A fresh copy of the state, for each attempt. */
  freshState(): object | undefined {
    const { state } = this.#call.tool.spec;
    this.#working = this.#unused ?? (state && readState(state, this.storedState));
    this.#unused = undefined;
    return this.#working?.value;
  }

  /** Takes the state as it is when the method returns, so that nothing written later is kept. */
  finish(): void {
    this.finished = true;
    if (!this.#working) return;
    try {
      const { kind, group, key } = this.#stateId!;
      const value = stateRecord(this.#working, this.#call.batch.runtime.limits.stateBytes);
      this.#sealed = { changes: [{ kind, group, key, value }] };
    } catch (error) {
      this.#sealed = { error };
    }
  }

  /** The change to the state, or why it can't be stored. */
  get sealed(): { changes: RecordChange[] } | { error: unknown } {
    return this.#sealed;
  }

  /** Writes under the call's locks, and keeps trying while they hold. */
  save(
    changes: readonly RecordChange[],
    more: readonly Lease[] = [],
  ): Promise<Unsaved | undefined> {
    const leases = more.length > 0 ? [...this.leases, ...more] : this.leases;
    return save(this.#call.batch.runtime.store, changes, leases, () => this.lost);
  }

  /** The same for the call's last write, with which the store may release the call's own locks. */
  commit(changes: readonly RecordChange[]): Promise<Unsaved | undefined> {
    const { store } = this.#call.batch.runtime;
    return save(store, changes, this.leases, () => this.lost, { release: this.locks });
  }
}
