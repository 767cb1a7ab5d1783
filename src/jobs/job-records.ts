// A job is the stored record of a call that can wait, and go on later in any process.
//
// It has a group of its own, and an entry in its session's group. Both are claims while the job is
// open, so no release's `prune` erases either group.
import type { ToolContext } from '../core/context.js';
import type { ToolFailure } from '../core/result.js';
import { sessionGroup, type Principal } from '../core/scope.js';
import type { Json } from '../core/types.js';
import { principalOf, type Terms } from '../effects/approval-records.js';
import type { Charged } from '../effects/ledger.js';
import type { Lineage } from '../effects/lineage.js';
import type { OnceKey } from '../effects/once-records.js';
import { scanGroups } from '../store/ranges.js';
import { fromRecord, toJobRecord } from '../store/records.js';
import type { Lease, RecordChange, RecordId, Store } from '../store/store.js';
import { entriesOf, erasing, working, type Work } from './due.js';
import type { StoredOutcome } from './outcome.js';

export interface JobRecord extends Terms {
  readonly id: string;
  readonly toolCallId: string;
  readonly tool: string;
  readonly session: string;
  readonly principal: Json;
  readonly startedAt: number;
  /** Orders the jobs that one process starts within a millisecond. */
  readonly sequence: number;
  /** The globs that bind the calls that a model writes for it. */
  readonly only?: readonly string[] | undefined;
  /** Its arguments through the state codec, and whether they hold no instance of a class, which that drops. */
  readonly exactArgs: Json;
  readonly isPlain: boolean;
  readonly lineage?: Lineage | undefined;
  /** The group of the session whose run made the call, if a worker may resume that run. */
  readonly run?: string | undefined;
  /** Names the model's reply that the call came from, under the guard on untrusted text. */
  readonly reply?: string | undefined;
  readonly once?: OnceKey | undefined;
  /** The approval that it started on. */
  readonly approval?: ToolContext['approval'];
  readonly charged: Charged;
  /** The fingerprints of the calls that join it. */
  readonly joinedBy: readonly string[];
  /** The session of its children, where they belong to another manager. */
  readonly inner?: string | undefined;
  /** A running job whose lock is free has lost its process. One that is partly done has ended, and needs a person. */
  readonly phase: 'running' | 'waiting' | 'unknown' | 'partly done' | 'finished';
  /** Set once it is being undone: why. */
  readonly failure?: ToolFailure | undefined;
  /** Set while its tool's code doesn't fit its records: the step, or `''` for the whole tool. */
  readonly changed?: string | undefined;
  /** How its latest pass ended. */
  readonly outcome?: StoredOutcome | undefined;
  /** While it waits, the earliest time at which a pass has something to do, here or in a child. */
  readonly wakeAt?: number | undefined;
  /** The time of its timer in the index of due work. */
  readonly dueAt?: number | undefined;
  readonly endedAt?: number | undefined;
}

/** A job whose lock is held. It has no record until its first pass starts. */
export interface HeldJob {
  readonly id: string;
  readonly lease: Lease;
  /** Aborts if the lease runs out. */
  readonly lost: AbortSignal;
  readonly record?: JobRecord | undefined;
  /** Whether an earlier pass made the record. */
  readonly isResumed?: boolean | undefined;
  /** Set where this pass is to end the job. */
  readonly cancellation?: Cancellation | undefined;
  /** Its user, as `refreshPrincipal` returned them for this pass. */
  readonly refreshed?: Principal | undefined;
}

export interface Cancellation {
  readonly code: string;
  readonly reason: string;
}

const HEAD = 'job';
const ENTRY = 'job:';

export const jobGroup = (id: string): string => `job:${id}`;
export const jobLock = (id: string): RecordId => ({
  kind: 'claim',
  group: jobGroup(id),
  key: HEAD,
});
const inJob = (id: string, key: string): RecordId => ({
  kind: 'receipt',
  group: jobGroup(id),
  key,
});

export function groupOf(job: { session: string; principal: Json }): string {
  return sessionGroup({ session: job.session, principal: principalOf(job) });
}

/** A child job isn't in the index of due work, since it goes on with the job at its top. */
export function workOf({ id, tool, lineage }: JobRecord): Work | undefined {
  return lineage?.step ? undefined : { type: 'job', id, tool };
}

export function isOpen({ phase }: JobRecord): boolean {
  return phase !== 'finished' && phase !== 'partly done';
}

export async function readJob(store: Store, id: string): Promise<JobRecord | undefined> {
  // In this order, because the finished record replaces the open one in one write.
  return fromRecord<JobRecord>(
    (await store.read(jobLock(id))) ?? (await store.read(inJob(id, HEAD))),
  );
}

/** Whether a delegated job was running when its process died. */
export async function isAbandoned(store: Store, { id, inner, phase }: JobRecord): Promise<boolean> {
  const lease =
    inner !== undefined && phase === 'running' && (await store.tryLock(jobLock(id), () => {}));
  if (!lease) return false;
  try {
    return (await readJob(store, id))?.phase === 'running';
  } finally {
    await lease.release();
  }
}

export async function finishedJobs(store: Store): Promise<JobRecord[]> {
  const records = await store.list({ kind: 'receipt', key: HEAD });
  return records.map(({ value }) => fromRecord<JobRecord>(value));
}

/** The same, without holding them all at once. */
export async function* eachFinishedJob(store: Store): AsyncGenerator<JobRecord> {
  for await (const { value } of scanGroups(store, { kind: 'receipt', key: HEAD }, jobGroup('')))
    yield fromRecord<JobRecord>(value);
}

/** The jobs of every session that are open or partly done. */
export async function openJobs(store: Store): Promise<JobRecord[]> {
  const records = await store.list({ kind: 'claim', key: HEAD });
  return records.map(({ value }) => fromRecord<JobRecord>(value));
}

/** A session's open jobs, or with `'decision'`, its finished ones. */
export async function jobsOfSession(
  store: Store,
  group: string,
  kind: 'claim' | 'decision' = 'claim',
): Promise<JobRecord[]> {
  const entries = (await store.list({ kind, group })).filter(({ key }) => key.startsWith(ENTRY));
  const jobs = await Promise.all(entries.map(({ key }) => readJob(store, key.slice(ENTRY.length))));
  return jobs.filter((job) => job !== undefined);
}

/** The changes that store a job, or with `erase`, that take an unstarted one back. */
export function storingJob(job: JobRecord, erase = false): RecordChange[] {
  const entry = { group: groupOf(job), key: ENTRY + job.id };
  const [value, mark] = erase ? [] : [toJobRecord(job), toJobRecord({})];
  const work = workOf(job);
  if (job.phase !== 'finished')
    return [
      { ...jobLock(job.id), value },
      { kind: 'claim', ...entry, value: mark },
      ...(work ? [working(work, job.phase === 'running' && !erase)] : []),
    ];
  return [
    ...storingJob({ ...job, phase: 'running' }, true),
    { ...inJob(job.id, HEAD), value },
    // It may be all that names a session whose group is a digest.
    { kind: 'decision', ...entry, value: toJobRecord({ session: job.session }) },
  ];
}

/** The changes that erase all that a finished job has in its own group. */
export async function erasingJob(store: Store, id: string): Promise<RecordChange[]> {
  const group = jobGroup(id);
  const found = await Promise.all([
    store.list({ kind: 'receipt', group }),
    store.list({ kind: 'claim', group }),
  ]);
  const entries = await entriesOf(store, { type: 'job', id });
  return [...found.flat().map((record) => ({ ...record, value: undefined })), ...erasing(entries)];
}

/** Keeps a group from being pruned, or lets it go. */
export function pinning(group: string, isPinned: boolean): RecordChange {
  return { kind: 'claim', group, key: 'pinned', value: isPinned ? toJobRecord({}) : undefined };
}

// Anyone may write these two without the job's lock, since neither is ever taken back.

export function cancelling(id: string, cancellation: Cancellation): RecordChange {
  return { ...inJob(id, 'cancelled'), value: toJobRecord(cancellation) };
}

export async function readCancellation(
  store: Store,
  id: string,
): Promise<Cancellation | undefined> {
  return fromRecord<Cancellation>(await store.read(inJob(id, 'cancelled')));
}

/** Notes that a caller has had the final result, so that an equal call is a new one. */
export function delivering(id: string): RecordChange {
  return { ...inJob(id, 'delivered'), value: toJobRecord({}) };
}

export async function isDelivered(store: Store, id: string): Promise<boolean> {
  return (await store.read(inJob(id, 'delivered'))) !== undefined;
}

/** In a session's group, names the latest job that a call with this fingerprint started. */
export function joinId(group: string, print: string): RecordId {
  return { kind: 'decision', group, key: `join:${print}` };
}

export function invitingJoins(job: JobRecord, erase = false): RecordChange[] {
  const value = erase ? undefined : toJobRecord({ id: job.id });
  return job.joinedBy.map((print) => ({ ...joinId(groupOf(job), print), value }));
}
