// The index of the work that a worker may have to do. An entry is written in the same write as its
// cause, and is only a reason to look: the work's own records say whether there is anything to do.
//
// Entries are claims, which no release's `prune` erases. Each piece of work has a group for them, apart
// from its records, so they keep nothing else alive. Their keys sort by time.
//
// An entry that says that work has started, or waits until a time, changes only under the work's lock.
// An event, such as a decision, gets an entry of its own and needs no lock. A worker erases only the
// events that it saw before its pass, so one that arrives as the pass ends is never lost. A decision
// wakes the job above the call, or else the run. A job wakes its run when a pass from outside it ends.
import { digest, nodeCrypto } from '../core/crypto.js';
import { LATEST_DATE } from '../core/limits.js';
import { isForStaff } from '../core/result.js';
import type { ApprovalRecord } from '../effects/approval-records.js';
import type { Lineage } from '../effects/lineage.js';
import { listRange } from '../store/ranges.js';
import { fromRecord, toJobRecord } from '../store/records.js';
import type { RecordChange, RecordId, Store, StoredRecord } from '../store/store.js';

/**
 * A job by its id, a `once` key by its group, or a session's latest run by the session's group. For the
 * audit log, by its id, an entry that `onEntry` has yet to get, or a request that may expire.
 */
export interface Work {
  readonly type: 'job' | 'key' | 'run' | 'entry' | 'request';
  readonly id: string;
  /** Where it is known, it spares a worker that lacks the tool any further look. */
  readonly tool?: string | undefined;
  /** Set for the job of a manager above the one that wakes it, which may have another store. */
  readonly isAbove?: boolean | undefined;
}

/**
 * Why the work is listed.
 *
 * - `started`: it has lost its process if its lock is free. Written and erased under that lock.
 * - `timer`: it waits until then. Written and erased under that lock too.
 * - `event`, `late`: something has happened to it. Anyone may write one, and each has a key of its own.
 *   A worker erases only those that it saw before it began, so none is lost to a pass that is ending.
 * - `try`: a worker's own note.
 */
export type Cause = 'started' | 'timer' | 'event' | 'late' | 'try';

/** How a worker's tries have gone. */
export interface Tries {
  readonly madeAt: number;
  readonly failures: number;
  /** The tries that never ended, since the work last got further. */
  readonly deaths: number;
  readonly progress: number;
}

interface EntryRecord {
  readonly work: Work;
  readonly cause: Cause;
  /** A lock whose holder is still busy with the event. */
  readonly after?: RecordId | undefined;
  readonly tries?: Tries | undefined;
}

export interface Entry extends EntryRecord {
  readonly id: RecordId;
  readonly at: number;
}

const PREFIX = 'due:';
const TIME_DIGITS = 16;
const ELSEWHERE_MS = 7 * 86_400_000;
export const PAGE = 500;

const nameOf = ({ type, id }: Work): string => `${type}:${digest(id).slice(0, 32)}`;

export const dueGroup = (work: Work): string => PREFIX + nameOf(work);

/** The lock of whoever is taking the work up. No worker visits the work while it is held. */
export function turnAt(work: Work): RecordId {
  return { kind: 'claim', group: dueGroup(work), key: 'worker' };
}

/** It sorts before every entry of that time. */
export function keyAt(time: number): string {
  const whole = Math.ceil(Math.min(Math.max(time, 0), LATEST_DATE));
  return PREFIX + String(whole).padStart(TIME_DIGITS, '0');
}

function entry(record: EntryRecord, at: number, suffix: string, isKept = true): RecordChange {
  return {
    kind: 'claim',
    group: dueGroup(record.work),
    key: `${keyAt(at)}:${nameOf(record.work)}:${suffix}`,
    value: isKept ? toJobRecord(record) : undefined,
  };
}

/** Says whether a process is at the work. */
export function working(work: Work, isRunning: boolean): RecordChange {
  return entry({ work, cause: 'started' }, 0, 'started', isRunning);
}

/** Sets, moves or takes away the work's timer. */
export function retiming(work: Work, from: number | undefined, to?: number): RecordChange[] {
  const timer = (at: number | undefined, isKept: boolean): RecordChange[] =>
    at === undefined ? [] : [entry({ work, cause: 'timer' }, at, 'timer', isKept)];
  const [old, set] = [timer(from, false), timer(to, true)];
  return old[0]?.key === set[0]?.key ? set : [...old, ...set];
}

/** Makes the work due, by default now. It needs no lock. */
export function waking(work: Work | undefined, at: number = Date.now()): RecordChange[] {
  return work ? [entry({ work, cause: 'event' }, at, unique())] : [];
}

/** Makes the work due if the process that holds the lock `after` dies, or takes that back. */
export function wakingAfter(
  work: Work | undefined,
  after: RecordId,
  at: number,
  isKept: boolean,
  cause: 'event' | 'late' = 'event',
): RecordChange[] {
  return work ? [entry({ work, cause, after }, at, after.key, isKept)] : [];
}

/** Makes a run due when a request that it has gone on without expires, or takes that back. */
export function wakingAtExpiry(
  { id, run, lineage, expiresAt }: ApprovalRecord,
  isKept: boolean,
): RecordChange[] {
  if (run === undefined || lineage || !isForStaff(id)) return [];
  const work = { type: 'run', id: run } as const;
  return [entry({ work, cause: 'late' }, expiresAt, `${id}:expiry`, isKept)];
}

/** Makes the latest run of the session with this group due, even one that has ended, once the lock `after` is free. */
export function wakingForLateResult(group: string, after?: RecordId): RecordChange {
  return entry({ work: { type: 'run', id: group }, cause: 'late', after }, Date.now(), unique());
}

/** Has a request's expiry stored, even if nobody comes back to it, or takes that back. */
export function timingRequest(
  { id, tool, expiresAt }: { id: string; tool: string; expiresAt: number },
  isKept: boolean,
): RecordChange {
  return entry(
    { work: { type: 'request', id, tool }, cause: 'event' },
    expiresAt,
    'expiry',
    isKept,
  );
}

export function awaitingDelivery({ id, at }: { id: string; at: number }): RecordChange {
  return entry({ work: { type: 'entry', id }, cause: 'event' }, at, 'stored');
}

export function noting(work: Work, at: number, tries: Tries): RecordChange {
  return entry({ work, cause: 'try', tries }, at, unique());
}

export function erasing(entries: readonly Entry[]): RecordChange[] {
  return entries.map(({ id }) => ({ ...id, value: undefined }));
}

/** What goes on once this request, key or job has its outcome. */
export function waiterOf(of: {
  readonly lineage?: Lineage | undefined;
  readonly run?: string | undefined;
}): Work | undefined {
  const { lineage, run } = of;
  if (lineage?.step) return { type: 'job', id: lineage.step.top };
  if (lineage) return { type: 'job', id: lineage.root, isAbove: true };
  return run === undefined ? undefined : { type: 'run', id: run };
}

/** Whether a job that can't be found may be in a store that only another process has. */
export function mayBeElsewhere({ work, at }: Entry): boolean {
  return !!work.isAbove && Date.now() - at < ELSEWHERE_MS;
}

/** The record in a session's group that lets a worker resume its latest run. */
export const runMarkId = (group: string): RecordId => ({
  kind: 'decision',
  group,
  key: 'run:latest',
});

export async function entriesOf(store: Store, work: Work): Promise<Entry[]> {
  return (await store.list({ kind: 'claim', group: dueGroup(work) })).map(toEntry);
}

/** The entries between two times, both included, earliest first. */
export async function* entriesBetween(
  store: Store,
  from: number,
  to: number,
): AsyncGenerator<Entry[]> {
  const keyBefore = `${keyAt(to)};`;
  for (let keyAfter = keyAt(from); ;) {
    const page = await listRange(store, { kind: 'claim', keyAfter, keyBefore }, PAGE);
    yield page.records.map(toEntry);
    if (!page.hasMore) return;
    keyAfter = page.records.at(-1)!.key;
  }
}

function toEntry({ value, ...id }: StoredRecord): Entry {
  const at = Number(id.key.slice(PREFIX.length, PREFIX.length + TIME_DIGITS));
  return { ...fromRecord<EntryRecord>(value), id, at };
}

function unique(): string {
  return nodeCrypto().randomUUID();
}
