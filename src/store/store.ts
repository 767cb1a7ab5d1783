import type { Json } from '../core/types.js';

/**
 * What a record holds.
 *
 * - In a session's group: `state`, `approval` (pending), `decision` and `conversation`.
 * - In a `once` key's group: `claim` (running, or its outcome is unknown) and `receipt` (settled).
 */
export type RecordKind = 'state' | 'approval' | 'decision' | 'conversation' | 'claim' | 'receipt';

/**
 * The name of a record, or of a lock. `group` and `key` are opaque, case-sensitive, well-formed
 * text of at most 255 UTF-16 units, with no NUL. `key` may be empty.
 */
export interface RecordId {
  readonly kind: RecordKind;
  readonly group: string;
  readonly key: string;
}

export interface StoredRecord extends RecordId {
  /** Nobody changes a value once it is written or read, so a store needn't copy it. */
  readonly value: Json;
}

/** A record to put, or with `value: undefined`, to erase. */
export interface RecordChange extends RecordId {
  readonly value: Json | undefined;
}

/** Which records to list. */
export interface RecordQuery {
  readonly kind: RecordKind;
  readonly group?: string | undefined;
  readonly key?: string | undefined;
  /**
   * Only the keys that sort between these two, by their characters' codes. The bounds are ASCII, and
   * are left out. With `limit`, only that many records, with the lowest keys.
   *
   * These three make a worker's search fast. A store may ignore `limit`, or all three.
   */
  readonly keyAfter?: string | undefined;
  readonly keyBefore?: string | undefined;
  readonly limit?: number | undefined;
  /** Only the groups that start with this text, whose last character is ASCII. It makes `listSessions` fast. A store may ignore it. */
  readonly groupPrefix?: string | undefined;
}

/** A held lock. The store keeps it alive until it is released. */
export interface Lease {
  /** Frees the lock. It never rejects: a lease that can't be released runs out instead. */
  release(): Promise<void>;
}

/** What `tryLock` is told, so that a store can save time. A store may ignore all of it. */
export interface LockOptions {
  /** Records that change only under this lock, and that its holder will read with the lease. */
  readonly reads?: readonly RecordId[] | undefined;
  /** To be called with a refusal if the lock is kept for this caller next, who then asks sooner. */
  readonly onNext?: (() => void) | undefined;
}

/** What `write` is told, so that a store can save time. A store may ignore it. */
export interface WriteOptions {
  /**
   * The leases for which this is the last write, so that the store may release them with it. If it
   * does, a repeat of the write must succeed and change nothing, since the answer may have been lost.
   */
  readonly release?: readonly Lease[] | undefined;
}

/** How much `prune` erased. */
export interface Pruned {
  sessions: number;
  receipts: number;
}

/**
 * Where state, receipts, approvals and conversations are kept: JSON records, and locks that fence
 * the writes to them. `decotool/testing` has the contract suite for checking a store of your own.
 */
export interface Store {
  /**
   * Takes a lock, or gives `undefined` at once if someone holds it. `onLost` is called if the
   * store finds that the lease has run out before its release.
   */
  tryLock(id: RecordId, onLost: () => void, options?: LockOptions): Promise<Lease | undefined>;

  /** With a `lease` under which nothing was written yet, it may give what was read with the lock. */
  read(id: RecordId, lease?: Lease): Promise<Json | undefined>;

  /** Gives the matching records as of one moment, in any order. */
  list(query: RecordQuery): Promise<StoredRecord[]>;

  /**
   * Makes all the changes, durably, or none. It rejects and changes nothing unless every one of
   * `leases` is still held. No two changes name the same record.
   *
   * A write that fails is tried again, unless the error has `code: 'LEASE_LOST'` or `onLost` was
   * called.
   */
  write(
    changes: readonly RecordChange[],
    leases: readonly Lease[],
    options?: WriteOptions,
  ): Promise<void>;

  /**
   * Erases every group whose last write is at least this old by the store's clock, unless it has a
   * `claim` or a held lock. A group with a `receipt` counts as a receipt, any other as a session.
   */
  prune(olderThanMs: number): Promise<Pruned>;
}
