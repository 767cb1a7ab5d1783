// What links a relayed call to its approvals, for the replica that gets the call again. The records
// are in the caller's session, and are erased and pruned with it. 0.2.0 would take one for a decision, so
// they have the version that it refuses.
import { withLock } from '../store/locks.js';
import { fromRecord, toJobRecord } from '../store/records.js';
import { saveOrThrow } from '../store/save.js';
import type { RecordId, Store } from '../store/store.js';

/** That the user was asked about an approval. It is never taken back, so a late answer still finds its call. */
export interface Asking {
  /** Set where the approval is that of a job's child. */
  readonly jobId?: string;
}

/** The stored wait of the calls in one session that have one fingerprint. */
export class StoredWait {
  readonly #id: RecordId;

  constructor(
    private readonly store: Store,
    group: string,
    print: string,
  ) {
    this.#id = { kind: 'decision', group, key: `wait:${print}` };
  }

  /** The approval that the call needs to start, until a caller has had its outcome. */
  async approvalId(): Promise<string | undefined> {
    return fromRecord<{ id: string }>(await this.store.read(this.#id))?.id;
  }

  /** Names another approval, or none, unless an equal call has done so since `before` was read. */
  replace(before: string | undefined, id: string | undefined): Promise<void> {
    return withLock(this.store, this.#id, async (lease) => {
      const now = await this.approvalId();
      if (now === id || (now !== undefined && now !== before)) return;
      const value = id === undefined ? undefined : toJobRecord({ id });
      await saveOrThrow(this.store, [{ ...this.#id, value }], [lease]);
    });
  }

  async asking(approvalId: string): Promise<Asking | undefined> {
    return fromRecord<Asking>(await this.store.read(this.#askingId(approvalId)));
  }

  noteAsking(approvalIds: readonly string[], asking: Asking): Promise<void> {
    const changes = approvalIds.map((id) => ({
      ...this.#askingId(id),
      value: toJobRecord(asking),
    }));
    return saveOrThrow(this.store, changes, []);
  }

  #askingId(approvalId: string): RecordId {
    return { ...this.#id, key: `${this.#id.key}:${approvalId}` };
  }
}
