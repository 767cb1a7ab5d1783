// What links a relayed call to its approvals and questions, for the replica that gets the call again. The records
// are in the caller's session, and are erased and pruned with it. 0.2.0 would take one for a decision, so
// they have the version that it refuses.
import { withLock } from '../store/locks.js';
import { fromRecord, toJobRecord } from '../store/records.js';
import { saveOrThrow } from '../store/save.js';
import type { RecordId, Store } from '../store/store.js';

/** That the user was asked about an approval, or asked a question. It is never taken back, so a late answer still finds its call. */
export interface Asking {
  /** Set for a question, and where the approval is that of a job's child. */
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

  async asking(id: string): Promise<Asking | undefined> {
    return fromRecord<Asking>(await this.store.read(this.#askingId(id)));
  }

  noteAsking(ids: readonly string[], asking: Asking): Promise<void> {
    const changes = ids.map((id) => ({
      ...this.#askingId(id),
      value: toJobRecord(asking),
    }));
    return saveOrThrow(this.store, changes, []);
  }

  #askingId(id: string): RecordId {
    return { ...this.#id, key: `${this.#id.key}:${id}` };
  }
}

/** The replies that a question has had, for the replica that shows it to the user. */
export interface Misses {
  readonly count: number;
  /** Why the latest was refused at once. */
  readonly refusal?: string | undefined;
}

const missesId = (group: string, questionId: string): RecordId => ({
  kind: 'decision',
  group,
  key: `wait:misses:${questionId}`,
});

export async function readMisses(
  store: Store,
  group: string,
  questionId: string,
): Promise<Misses | undefined> {
  return fromRecord<Misses>(await store.read(missesId(group, questionId)));
}

export function noteMiss(
  store: Store,
  group: string,
  questionId: string,
  refusal: string | undefined,
): Promise<void> {
  const id = missesId(group, questionId);
  return withLock(store, id, async (lease) => {
    const count = ((await readMisses(store, group, questionId))?.count ?? 0) + 1;
    await saveOrThrow(store, [{ ...id, value: toJobRecord({ count, refusal }) }], [lease]);
  });
}
