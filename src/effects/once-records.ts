// A `once` key has a claim from just before its tool runs, and a receipt once the tool has finished.
// A claim whose lock is free is an unknown outcome.
//
// A key that a job holds is one record in the receipt's place, which earlier releases refuse, and an
// empty claim that keeps `prune` away.
import { asUuid } from '../core/crypto.js';
import { concealed } from '../core/mask.js';
import { MASK } from '../core/mask.js';
import type { Principal } from '../core/scope.js';
import type { Json } from '../core/types.js';
import { onceGroup } from '../store/ids.js';
import { scanGroups } from '../store/ranges.js';
import { fromRecord, toJobRecord, toRecord } from '../store/records.js';
import type { Lease, RecordChange, RecordId, Store } from '../store/store.js';
import { principalOf } from './approval-records.js';
import { giveBack, NO_CHARGES, type Charged } from './ledger.js';
import type { Lineage } from './lineage.js';
import type { Fingerprints, StoredResult } from './stored-values.js';

/** A `once` call or a job's step that started and never settled. It stays blocked until it is resolved. */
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
  /** Set where it is part of a job: the job to resume once it is settled, and the step's name. */
  jobId?: string;
  step?: string;
}

/** A call's business key. */
export interface OnceKey {
  readonly key: string;
  /** The group that holds its claim or receipt. */
  readonly group: string;
  /** Taken before the tool runs, since it may change its arguments. */
  readonly fingerprints: Fingerprints;
  /** Set for the key that a job's write is given, if it has no `once`. Its claim leaves no receipt. */
  readonly isImplicit?: boolean | undefined;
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
  subject?: string;
  mask?: readonly string[];
  lineage?: Lineage;
}

/** It has no result where all that is known is that the effect happened. An erased user's has an empty key. */
export interface ReceiptRecord extends Partial<Fingerprints> {
  tool: string;
  key: string;
  principalId?: string | null;
  /** Earlier releases didn't store it. */
  tenant?: string;
  result?: StoredResult;
  /** The id of the job's step that made the call. */
  step?: string;
}

/** All that is stored of a key. A free one has none of it. */
export interface KeyState {
  readonly claim?: ClaimRecord | undefined;
  readonly receipt?: ReceiptRecord | undefined;
  /** The jobs that hold it, for as long as they are open. */
  readonly heldBy?: readonly string[] | undefined;
}

export const HELD = 'held';
export const ONCE_PREFIX = 'once:';
export const claimId = (group: string): RecordId => ({ kind: 'claim', group, key: '' });
const receiptId = (group: string): RecordId => ({ kind: 'receipt', group, key: '' });

/** A job's child has a key of its own, so that a service never answers a later call with what was undone. */
export function idempotencyKeyOf(group: string, lineage: Lineage | undefined): string {
  return lineage?.step ? asUuid(lineage.step.id) : group.slice(ONCE_PREFIX.length);
}

/** The fields of a receipt that say whose call it was. */
export function madeFor(
  principal: Principal | undefined,
): Pick<ReceiptRecord, 'principalId' | 'tenant'> {
  const { id = null, tenant } = principal ?? {};
  return { principalId: id, ...(tenant !== undefined && { tenant }) };
}

export function isMadeFor(user: Principal, group: string, receipt: ReceiptRecord): boolean {
  const { principalId, tenant, tool, key } = receipt;
  if (principalId !== user.id) return false;
  // Only the group shows the tenant of an earlier release's receipt, whose key was never masked.
  if (tenant !== undefined || key.includes(MASK)) return tenant === user.tenant;
  return onceGroup(user.tenant, tool, key) === group;
}

export function claimed(claim: ClaimRecord): KeyState {
  const step = claim.lineage?.step;
  return { claim, heldBy: step && [step.top] };
}

/** What is read under a key's lock. */
export function keyRecords(group: string): RecordId[] {
  return [receiptId(group), claimId(group)];
}

export async function readKey(store: Store, group: string, lease?: Lease): Promise<KeyState> {
  const found = await store.read(receiptId(group), lease);
  if (found !== undefined) return toKeyState(found);
  return { claim: fromRecord<ClaimRecord>(await store.read(claimId(group), lease)) };
}

/** Every key that has a receipt, or that a job holds. */
export async function* storedKeys(
  store: Store,
): AsyncGenerator<{ group: string; state: KeyState }> {
  for await (const { group, value } of scanGroups(store, { kind: 'receipt', key: '' }, ONCE_PREFIX))
    yield { group, state: toKeyState(value) };
}

function toKeyState(record: Json): KeyState {
  const found = fromRecord<ReceiptRecord | { state: KeyState }>(record);
  return 'state' in found ? found.state : { receipt: found };
}

/** The changes that store a key. `wasHeld` says that a job may have held it. */
export function storingKey(group: string, state: KeyState, wasHeld = false): RecordChange[] {
  const { claim, receipt, heldBy } = state;
  const pin: RecordId = { kind: 'claim', group, key: HELD };
  if (heldBy?.length)
    return [
      { ...claimId(group), value: undefined },
      { ...receiptId(group), value: toJobRecord({ state }) },
      { ...pin, value: toJobRecord({}) },
    ];
  return [
    { ...claimId(group), value: claim && toRecord(claim) },
    ...(receipt || wasHeld ? [{ ...receiptId(group), value: receipt && toRecord(receipt) }] : []),
    ...(wasHeld ? [{ ...pin, value: undefined }] : []),
  ];
}

/** Lets the key run again, and gives back what its call took from any budget. */
export function freeKey(
  store: Store,
  group: string,
  claim: ClaimRecord,
  leases: readonly Lease[],
  more: readonly RecordChange[],
): Promise<void> {
  return giveBack(
    store,
    claim.charged ?? NO_CHARGES,
    [...storingKey(group, {}, !!claim.lineage?.step), ...more],
    leases,
  );
}

export function toUnknownOutcome(group: string, claim: ClaimRecord): UnknownOutcome {
  const { tool, key, args, session, startedAt, lineage } = concealed(claim);
  return {
    id: group.slice(ONCE_PREFIX.length),
    tool,
    key,
    idempotencyKey: idempotencyKeyOf(group, lineage),
    args: structuredClone(args) as Record<string, unknown>,
    session,
    principal: principalOf(claim),
    startedAt: new Date(startedAt),
    ...(lineage?.step && { jobId: lineage.step.top, step: lineage.step.name }),
  };
}
