// What a person must settle in a job: a step whose outcome is unknown, or the job as a whole.
import { asUuid, digest } from '../core/crypto.js';
import { concealed } from '../core/mask.js';
import type { ToolResult } from '../core/result.js';
import { sessionGroup } from '../core/scope.js';
import { principalOf } from '../effects/approval-records.js';
import { giveBack, NO_CHARGES } from '../effects/ledger.js';
import {
  idempotencyKeyOf,
  madeFor,
  ONCE_PREFIX,
  readKey,
  storingKey,
  type UnknownOutcome,
} from '../effects/once-records.js';
import { encodeResult } from '../effects/stored-values.js';
import { aboutStep, logging, reconciled } from '../jobs/audit-events.js';
import { releasingChildren } from '../jobs/children.js';
import { waking } from '../jobs/due.js';
import {
  cancelling,
  isOpen,
  jobGroup,
  pinning,
  readJob,
  type JobRecord,
} from '../jobs/job-records.js';
import type { Facts, StoredOutcome } from '../jobs/outcome.js';
import { closeQuestion } from '../jobs/question-records.js';
import {
  idempotencyKeyOfStep,
  readSteps,
  storingStep,
  type StepRecord,
} from '../jobs/step-records.js';
import { transition } from '../jobs/transition.js';
import type { Runtime } from '../pipeline/call.js';
import { delegateOf } from '../pipeline/delegate.js';
import { holdingJob } from '../pipeline/job.js';
import type { Asker } from '../pipeline/reconcile.js';
import { failed } from '../pipeline/results.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease, Store } from '../store/store.js';
import { decisionOf } from './decide.js';
import { reconcileWhole } from './durable/whole.js';

/** What a person has found out about an unknown outcome. */
export interface Verdict {
  happened: boolean;
  /** What the step or the call gave, if it happened. */
  result?: unknown;
  /** Who found out, and how, for the audit log. */
  by?: string | undefined;
  reason?: string | undefined;
}

export interface Unsettled {
  readonly outcome: UnknownOutcome;
  readonly settle: (verdict: Verdict) => Promise<void>;
  /** Set where the tool may be able to give the verdict. */
  readonly reconcile?: ((asker: Asker) => Promise<Verdict | undefined>) | undefined;
}

const SETTLED = 'A person has settled the task, so the request was withdrawn.';

/** What is unsettled in a job whose lock is held. A child's `once` key is listed with the other keys. */
export async function unsettledIn(
  runtime: Runtime,
  id: string,
  lease: Lease,
): Promise<Unsettled[]> {
  const { store } = runtime;
  const job = await readJob(store, id);
  if (!job || job.phase === 'finished') return [];
  const steps = await readSteps(store, id);
  const base = {
    tool: job.tool,
    key: job.once?.key ?? id,
    args: structuredClone(concealed(runtime.registry.withMask(job)).args) as Record<
      string,
      unknown
    >,
    session: job.session,
    principal: principalOf(job),
    startedAt: new Date(job.startedAt),
    jobId: job.lineage?.step?.top ?? id,
  };
  // A delegated job that lost its process can't say how far it came, unless its parent resumes it.
  const isLost = job.phase === 'running' && job.inner !== undefined && job.once;
  if (isLost || job.phase === 'partly done' || job.changed !== undefined) {
    const outcome = {
      ...base,
      id: job.once?.group.slice(ONCE_PREFIX.length) ?? digest(id),
      idempotencyKey:
        job.once && job.inner !== undefined ? idempotencyKeyOf(job.once.group, job.lineage) : id,
      ...(job.changed && { step: job.changed }),
    };
    return [{ outcome, settle: (verdict) => settleJob(runtime, job, steps, verdict, lease) }];
  }
  return steps.filter(isUnknown).map((step) => ({
    outcome: {
      ...base,
      ...(step.tool && {
        tool: step.tool,
        args: structuredClone(step.args) as Record<string, unknown>,
      }),
      id: step.id,
      idempotencyKey: step.kind === 'method' ? keyOfMethod(job) : idempotencyKeyOfStep(step.id),
      startedAt: new Date(step.startedAt),
      step: step.name,
    },
    settle: (verdict) => settleStep(runtime, job, steps, step, verdict, lease),
    reconcile:
      step.kind === 'method' && job.once
        ? (asker) => reconcileWhole(runtime, job, step, lease, asker)
        : undefined,
  }));
}

/** The `idempotencyKey` that a tool which isn't durable was given. */
function keyOfMethod({ id, once, lineage }: JobRecord): string {
  return once
    ? idempotencyKeyOf(once.group, lineage)
    : lineage?.step
      ? idempotencyKeyOfStep(lineage.step.id)
      : id;
}

/** Whether a job that stopped as unknown still is. Once all is settled, it only waits to be resumed. */
export async function isStillUnknown(store: Store, job: JobRecord | undefined): Promise<boolean> {
  if (job?.phase !== 'unknown') return false;
  if (job.changed !== undefined) return true;
  for (const { id, phase, key, outcome } of await readSteps(store, job.id)) {
    if (phase !== 'unknown') continue;
    const isUnsettled = outcome?.isOpen
      ? await isStillUnknown(store, await readJob(store, outcome.jobId!))
      : key === undefined || (await readKey(store, key)).claim?.lineage?.step?.id === id;
    if (isUnsettled) return true;
  }
  return false;
}

function isUnknown({ phase, effect, key, outcome }: StepRecord): boolean {
  if (key !== undefined || outcome?.isOpen) return false;
  return phase === 'unknown' || (phase === 'running' && effect === 'write' && !outcome);
}

/** A step that happened counts as finished. One that didn't is forgotten, so that it runs again. */
async function settleStep(
  runtime: Runtime,
  job: JobRecord,
  steps: readonly StepRecord[],
  step: StepRecord,
  verdict: Verdict,
  lease: Lease,
): Promise<void> {
  const { happened, result } = verdict;
  const order = steps.reduce((next, other) => Math.max(next, (other.order ?? -1) + 1), 0);
  const outcome: StoredOutcome = {
    status: 'done',
    result: { content: '', data: encodeResult(result) },
  };
  const changes = [
    storingStep(job.id, { ...step, phase: 'finished', order, outcome }, !happened),
    ...(step.outcome?.jobId ? [pinning(jobGroup(step.outcome.jobId), false)] : []),
    ...waking({ type: 'job', id: job.lineage?.step?.top ?? job.id }),
    ...logging(runtime, aboutStep(job, step), {
      ...reconciled(verdict),
      step: step.kind === 'method' ? undefined : step.name,
    }),
  ];
  await saveOrThrow(runtime.store, changes, [lease]);
}

/** A job that happened keeps its key and its charge. Otherwise a person has undone all of it. */
async function settleJob(
  runtime: Runtime,
  job: JobRecord,
  steps: readonly StepRecord[],
  verdict: Verdict,
  lease: Lease,
): Promise<void> {
  const { happened } = verdict;
  const { store } = runtime;
  const { id, tool, toolCallId, once, lineage } = job;
  await saveOrThrow(store, [cancelling(id, { code: 'CANCELLED', reason: SETTLED })], [lease]);
  for (const step of steps) {
    if (step.kind === 'ask') await closeQuestion(store, id, asUuid(step.id));
    else await settleChild(runtime, step, verdict);
  }
  await stopInnerWork(runtime, job);

  const result: ToolResult = failed(
    { id: toolCallId, name: tool },
    happened
      ? { code: 'ALREADY_DONE', message: 'A person has confirmed that this task was done.' }
      : {
          code: 'CANCELLED',
          message: 'The task was left unfinished, and a person has undone what it did.',
        },
  );
  const call = {
    name: tool,
    principal: principalOf(job),
    parent: undefined,
    batch: { runtime, resumes: id },
  };
  const held = { id, lease, lost: AbortSignal.abort(), record: job };
  const outcome = { status: happened ? ('done' as const) : ('failed' as const), result, jobId: id };
  const changes = [
    ...transition(
      { ...call, job: held, once: happened ? undefined : once },
      { type: 'ended', outcome, verdict },
    ),
    ...(once && happened
      ? storingKey(
          once.group,
          {
            receipt: {
              tool,
              key: once.key,
              ...madeFor(call.principal),
              ...(lineage?.step && { step: lineage.step.id }),
            },
          },
          true,
        )
      : []),
    ...(await releasingChildren(store, job, steps, !happened)),
    ...waking(lineage?.step && { type: 'job', id: lineage.step.top }),
  ];
  await giveBack(store, happened ? NO_CHARGES : job.charged, changes, [lease]);
}

/** Nothing will take a settled job's children further, so its verdict is theirs too. */
async function settleChild(
  runtime: Runtime,
  { phase, outcome }: StepRecord,
  verdict: Verdict,
): Promise<void> {
  const { store } = runtime;
  let child: Facts | undefined = outcome;
  while (
    phase === 'waiting' &&
    !child?.jobId &&
    child?.status === 'waiting' &&
    child.approvalIds?.[0]
  )
    child = await decisionOf(runtime, child.approvalIds[0], { withdrawal: SETTLED });
  if (!child?.jobId) return;
  await holdingJob(store, child.jobId, undefined, async ({ id, lease }) => {
    const job = await readJob(store, id);
    if (job && (isOpen(job) || (job.phase === 'partly done' && !verdict.happened)))
      await settleJob(runtime, job, await readSteps(store, id), verdict, lease);
  });
}

/** Withdraws what a delegated job waits for, and lets its session be pruned. */
async function stopInnerWork(runtime: Runtime, job: JobRecord): Promise<void> {
  if (job.inner === undefined) return;
  const delegate = delegateOf(runtime.registry.get(job.tool));
  const scope = { session: job.inner, principal: principalOf(job) };
  await delegate?.stop(scope, SETTLED);
  const { store } = delegate?.runtime ?? runtime;
  await saveOrThrow(store, [pinning(sessionGroup(scope), false)], []);
}
