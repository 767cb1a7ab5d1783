// A `once` key has a claim from just before its tool runs, and a receipt once the tool has finished.
// A claim whose lock is free is an unknown outcome.
import type { Principal } from '../core/scope.js';
import type { Json } from '../core/types.js';
import { fromRecord, toRecord } from '../store/records.js';
import type { Lease, RecordChange, RecordId, Store } from '../store/store.js';
import { principalOf } from './approval-records.js';
import { giveBack, NO_CHARGES, type Charged } from './ledger.js';
import type { Fingerprints, StoredResult } from './stored-values.js';

/** A `once` call that started and never settled. Its key stays blocked until it is resolved. */
export interface UnknownOutcome {
  id: string;
  tool: string;
  /** The business key that `once` gave. */
  key: string;
  /** What `context.idempotencyKey` was, for finding the effect downstream. */
  idempotencyKey: string;
  args: Record<string, unknown>;
  session: string;
  principal: Principal | undefined;
  startedAt: Date;
}

/** A call's business key. */
export interface OnceKey {
  readonly key: string;
  /** The group that holds its claim or receipt. */
  readonly group: string;
  /** Taken before the tool runs, since it may change its arguments. */
  readonly fingerprints: Fingerprints;
}

/** The optional fields are missing from the claims of decotool 0.1.0. */
export interface ClaimRecord extends Partial<Fingerprints> {
  tool: string;
  key: string;
  /** The arguments as they came, and as they were validated. */
  input?: Json;
  args: Json;
  session: string;
  principal: Json;
  startedAt: number;
  /** When the last attempt ended, or else its deadline, or else when it was found abandoned. */
  endsAt?: number;
  preview?: Json;
  charged?: Charged;
}

/** It has no result where all that is known is that the effect happened. */
export interface ReceiptRecord extends Partial<Fingerprints> {
  tool: string;
  key: string;
  principalId?: string | null;
  result?: StoredResult;
}

export const ONCE_PREFIX = 'once:';
export const claimId = (group: string): RecordId => ({ kind: 'claim', group, key: '' });
const receiptId = (group: string): RecordId => ({ kind: 'receipt', group, key: '' });

export function idempotencyKeyOf(group: string): string {
  return group.slice(ONCE_PREFIX.length);
}

/** What is read under a key's lock. */
export function keyRecords(group: string): RecordId[] {
  return [receiptId(group), claimId(group)];
}

export async function readClaim(
  store: Store,
  group: string,
  lease?: Lease,
): Promise<ClaimRecord | undefined> {
  return fromRecord<ClaimRecord>(await store.read(claimId(group), lease));
}

export async function readReceipt(
  store: Store,
  group: string,
  lease?: Lease,
): Promise<ReceiptRecord | undefined> {
  return fromRecord<ReceiptRecord>(await store.read(receiptId(group), lease));
}

export function claiming(group: string, claim: ClaimRecord | undefined): RecordChange {
  return { ...claimId(group), value: claim && toRecord(claim) };
}

export function settling(group: string, receipt: ReceiptRecord): RecordChange[] {
  return [claiming(group, undefined), { ...receiptId(group), value: toRecord(receipt) }];
}

/** Lets the key run again, and gives back what its call took from any budget. */
export function freeKey(
  store: Store,
  group: string,
  { charged }: ClaimRecord,
  leases: readonly Lease[],
): Promise<void> {
  return giveBack(store, charged ?? NO_CHARGES, [claiming(group, undefined)], leases);
}

export function toUnknownOutcome(group: string, claim: ClaimRecord): UnknownOutcome {
  const { tool, key, args, session, startedAt } = claim;
  const id = idempotencyKeyOf(group);
  return {
    id,
    tool,
    key,
    idempotencyKey: id,
    args: structuredClone(args) as Record<string, unknown>,
    session,
    principal: principalOf(claim),
    startedAt: new Date(startedAt),
  };
}
