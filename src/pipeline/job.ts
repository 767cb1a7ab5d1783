// The stages that hold a job for one pass, and store how the pass ended.
import { hasRole } from '../catalogue/access.js';
import { nodeCrypto } from '../core/crypto.js';
import { giveBack, NO_CHARGES } from '../effects/ledger.js';
import {
  cancelling,
  isOpen,
  jobLock,
  readCancellation,
  readJob,
  type HeldJob,
  type JobRecord,
} from '../jobs/job-records.js';
import { restoreOutcome, type Outcome } from '../jobs/outcome.js';
import { approvalOf, runAbove } from '../jobs/parent.js';
import { transition } from '../jobs/transition.js';
import { decode } from '../store/codec.js';
import { withLock } from '../store/locks.js';
import { saveOrThrow } from '../store/save.js';
import type { RecordChange, Store } from '../store/store.js';
import { tellingOfEdit } from './approval.js';
import { goesToBackground } from './background.js';
import { report, type Answer, type Call, type Next, type Stage, type StageCall } from './call.js';
import { jobErased, jobHidden, jobInterrupted, toolChanged } from './job-outcomes.js';
import { GONE, refreshedCaller, USER_IS_GONE } from './refresh.js';
import { isGuarded, markingReceipt } from './marks.js';
import { ask, Stop } from './stop.js';
import { restoreArguments } from './stored-arguments.js';

/** A call whose job is stored, and held. */
export type JobCall = StageCall & { readonly job: HeldJob & { readonly record: JobRecord } };

/** Runs `work` under a job's lock. */
export function holdingJob<T>(
  store: Store,
  id: string,
  signal: AbortSignal | undefined,
  work: (job: HeldJob) => T | Promise<T>,
): Promise<T> {
  const loss = new AbortController();
  return withLock(store, jobLock(id), (lease) => work({ id, lease, lost: loss.signal }), {
    signal,
    onLost: () => loss.abort(new Error(`The job ${id} lost its lock.`)),
  });
}

/** Names and locks a new job. Its record is written with its claim and its charge. */
export const openJob: Stage = (call, next) =>
  holdingJob(call.batch.runtime.store, nodeCrypto().randomUUID(), call.signal, (job) =>
    next({ ...call, job }),
  );

/** Goes on with a stored job, or answers from one that has ended. It never says that nothing ran. */
export async function takeUpJob(call: Call, id: string, next: Next): Promise<Outcome> {
  const { store, registry, background } = call.batch.runtime;
  const pass = async (held: HeldJob): Promise<Outcome> => {
    const [record, cancellation] = await Promise.all([
      readJob(store, id),
      readCancellation(store, id),
    ]);
    if (!record) return jobErased(call);
    const job = {
      ...held,
      // A run that joins the job has to hear how it ends.
      record: { ...record, changed: undefined, run: record.run ?? runAbove(call) },
      cancellation,
      isResumed: true,
    };
    const { tool: name, session, once, preview, lineage } = record;
    const tool = registry.get(name);
    const batch = { ...call.batch, lineage };
    const resumed = {
      ...call,
      batch,
      name,
      tool,
      session,
      once,
      preview,
      job,
      inDoubt: false,
    } as JobCall;
    // An approval tells of its own edit.
    const told = (outcome: Outcome): Outcome =>
      approvalOf(call) ? outcome : tellingOfEdit(call, outcome, record);
    if (!isOpen(record))
      return mayCollect(resumed) ? told(await collect(resumed)) : jobHidden(call, record);
    if (!tool?.job || (tool.job === 'delegated') !== (record.inner !== undefined))
      return endPass(
        { ...resumed, job: { ...job, record: { ...record, changed: '' } } },
        toolChanged(call, id),
      );
    const outcome = await next(resumed);
    return outcome.status === 'refused' ? jobInterrupted(call, id, outcome.result) : told(outcome);
  };
  const goOn = async (): Promise<Outcome> => {
    const record = goesToBackground(call) && (await readJob(store, id));
    return record && isOpen(record)
      ? background.join(call, record)
      : holdingJob(store, id, call.signal, pass);
  };
  return goOn().catch((cause: unknown) => {
    if (!call.signal?.aborted && !(cause instanceof Stop)) report(call, cause);
    return jobInterrupted(call, id, cause instanceof Stop ? cause.result : { cause });
  });
}

function mayCollect({ tool, principal, batch }: JobCall): boolean {
  return !tool || !!batch.resumes || !!batch.lineage?.step || hasRole(tool, principal);
}

async function collect(call: JobCall): Promise<Outcome> {
  const outcome = restoreOutcome(call, call.job.record.outcome!);
  const changes = transition(call, { type: 'collected' });
  if (changes.length > 0) await saveOrThrow(call.batch.runtime.store, changes, [call.job.lease]);
  return outcome;
}

/** For a later pass: brings back the job's arguments. A caller who may no longer make the call cancels it. */
export const readmit: Stage = async (given, next) => {
  if (!given.job?.isResumed) return next(given);
  const { tool, batch } = given;
  const { cancellation: earlier } = given.job;
  const now = await refreshedCaller(given).catch((error: unknown) =>
    earlier ? given.principal : Promise.reject(error),
  );
  const principal = now === GONE ? given.principal : now;
  const isRefreshed = batch.runtime.refreshPrincipal && !earlier;
  const job = { ...given.job, refreshed: isRefreshed ? principal : undefined };
  const call = { ...given, job, principal, args: await argumentsOf(given as JobCall) };
  // The host is asked whatever the verdict, since the pass that undoes a job needs what it prepares.
  const isAllowed = await mayGoOn(call).catch((error) => job.cancellation ?? Promise.reject(error));
  if (job.cancellation || (isAllowed && now !== GONE)) return next(call);
  const cancellation = {
    code: 'FORBIDDEN',
    reason: now === GONE ? USER_IS_GONE.message : `This user may no longer use ${tool.spec.name}.`,
  };
  await saveOrThrow(batch.runtime.store, [cancelling(job.id, cancellation)], [job.lease]);
  return next({ ...call, job: { ...job, cancellation, refreshed: undefined } });
};

/** What has begun goes on with its arguments, even if today's rules would refuse them. */
export async function argumentsOf(call: JobCall): Promise<object> {
  const { record } = call.job;
  const restored = record.isPlain
    ? undefined
    : await restoreArguments(call, record).catch(() => undefined);
  return restored ?? (decode(record.exactArgs) as object);
}

async function mayGoOn(call: StageCall): Promise<boolean> {
  const { authorize } = call.tool.spec;
  try {
    if (authorize) await ask(call, authorize);
    return hasRole(call.tool, call.principal);
  } catch (error) {
    const result = error instanceof Stop ? error.result : undefined;
    if (result?.success === false && result.error.code === 'FORBIDDEN') return false;
    throw error;
  }
}

/** Makes a stage apply to a job's first pass alone. */
export function firstPassOnly(stage: Stage): Stage {
  return (call, next): Answer => (call.job?.isResumed ? next(call) : stage(call, next));
}

/** Stores how a pass ended. A job that has failed with no effect gets its key and its charge back. */
export async function endPass(
  call: JobCall,
  ended: Outcome,
  { isListed, more = [] }: { isListed?: boolean; more?: RecordChange[] } = {},
): Promise<Outcome> {
  if (ended.status === 'refused' || ended.interruption) return ended;
  const { job, parent, transaction } = call;
  const outcome = { ...ended, jobId: job.id, key: job.record.lineage?.step && call.once?.group };
  const leases = [job.lease, ...(transaction?.leases ?? (parent ? [parent.lease] : []))];
  try {
    await giveBack(
      call.batch.runtime.store,
      outcome.status === 'failed' ? job.record.charged : NO_CHARGES,
      [
        ...transition(
          call,
          outcome.isOpen ? { type: 'paused', outcome } : { type: 'ended', outcome, isListed },
        ),
        ...more,
        ...(isGuarded(call.batch) ? await markingReceipt(call, outcome) : []),
      ],
      leases,
      () => job.lost.aborted,
    );
    return outcome;
  } catch (cause) {
    report(call, cause);
    return jobInterrupted(call, job.id, { cause });
  }
}
