// One pass over the job of a background tool that isn't durable. Its whole method is its one step.
import { isUnrepeatable } from '../../catalogue/policy.js';
import type { Reconciliation } from '../../core/policy.js';
import { aboutJob, logging, reconciled } from '../../jobs/audit-events.js';
import { storingJob, type JobRecord } from '../../jobs/job-records.js';
import { restoreOutcome, storeOutcome, type Outcome } from '../../jobs/outcome.js';
import { readSteps, stepId, storingStep, type StepRecord } from '../../jobs/step-records.js';
import { claimOf } from '../../jobs/transition.js';
import { report, type Next, type Runtime, type Stage } from '../../pipeline/call.js';
import { checkResult } from '../../pipeline/check-result.js';
import { jobInterrupted, jobUnknown } from '../../pipeline/job-outcomes.js';
import { endPass, type JobCall } from '../../pipeline/job.js';
import { askTool, type Asker } from '../../pipeline/reconcile.js';
import { failed, succeeded } from '../../pipeline/results.js';
import { redacted } from '../../pipeline/secrets.js';
import { saveOrThrow } from '../../store/save.js';
import type { Lease, RecordChange } from '../../store/store.js';
import { StepLog } from './step-log.js';

export const runWhole: Stage = async (given, next) => {
  const call = given as JobCall;
  const { store } = call.batch.runtime;
  try {
    const log = new StepLog(call, call.job.isResumed ? await readSteps(store, call.job.id) : []);
    const [earlier] = log.steps.values();
    if (log.steps.size > 1 || (earlier && earlier.kind !== 'method'))
      return await endPass(
        { ...call, job: { ...call.job, record: { ...call.job.record, changed: '' } } },
        jobUnknown(call, call.job.id, 'the tool has changed since the task began'),
      );
    return await (earlier ? goOn(log, earlier, next) : run(log, next, false));
  } catch (cause) {
    report(call, cause);
    return jobInterrupted(call, call.job.id, { cause });
  }
};

async function goOn(log: StepLog, step: StepRecord, next: Next): Promise<Outcome> {
  const { call } = log;
  if (step.phase === 'finished') {
    const { result } = restoreOutcome(call, step.outcome!);
    return happened(log, step, result.success ? result.data : undefined);
  }
  if (step.phase === 'running' && step.effect !== 'write' && !isUnrepeatable(call.tool.policy))
    return run(log, next, step.effect !== 'read');
  const { batch, job } = call;
  const found = await reconcileWhole(batch.runtime, job.record, step, job.lease, call);
  if (!found) return endPass(call, neverFinished(call));
  const entry = logging(batch.runtime, aboutJob(job.record), reconciled(found));
  if (found.happened) return happened(log, step, found.result, entry);
  await log.write([storingStep(job.id, step, true), ...entry]);
  return run(log, next, false);
}

/** `inDoubt` says that an earlier run may have had an effect. */
async function run(log: StepLog, next: Next, inDoubt: boolean): Promise<Outcome> {
  const { call } = log;
  const { id, record, lost, isResumed } = call.job;
  const { policy } = call.tool;
  const named = { name: call.name, kind: 'method' } as const;
  const step: StepRecord = {
    ...named,
    id: stepId(id, named),
    effect: isUnrepeatable(policy) ? 'write' : policy.effect,
    hasUndo: false,
    startedAt: Date.now(),
    gapMs: 0,
    position: 0,
    phase: 'running',
  };
  const erasing = [storingStep(id, step, true)];
  if (log.cancellation && !inDoubt) {
    const { code, reason } = log.cancellation;
    const result = failed(call, {
      code,
      message: `The task was stopped unfinished. ${redacted(call, reason)}`,
    });
    return endPass(call, { status: 'failed', result }, { more: erasing });
  }
  await log.save(step, storingJob({ ...record, phase: 'running', wakeAt: undefined }));
  // Like any step, it isn't cut short by its caller, since its outcome would then be unknown.
  const outcome = await next({ ...call, signal: lost });
  if (lost.aborted) return jobInterrupted(call, id, { cause: lost.reason });
  if (outcome.status === 'refused') {
    if (inDoubt) return jobInterrupted(call, id, outcome.result);
    if (isResumed) return endPass(call, { ...outcome, status: 'failed' }, { more: erasing });
    await log.write(erasing);
    return outcome;
  }
  if (outcome.status !== 'unknown') return finish(log, step, outcome);
  if (step.effect === 'read') return finish(log, step, { ...outcome, status: 'failed' });
  const unknown = storingStep(id, { ...step, phase: 'unknown', endedAt: Date.now() });
  // This run's outcome is news, even if an earlier one's was unknown too.
  const job = { ...call.job, record: { ...record, outcome: undefined } };
  return endPass({ ...call, job }, neverFinished(call), { more: [unknown] });
}

async function happened(
  log: StepLog,
  step: StepRecord,
  data: unknown,
  more: RecordChange[] = [],
): Promise<Outcome> {
  const { call } = log;
  const result = data === undefined ? succeeded(call, data) : await checkResult(call, data);
  return finish(log, step, { status: 'done', result }, more);
}

/** The job's record has the result, so the step keeps only whether it failed. */
function finish(
  { call }: StepLog,
  step: StepRecord,
  outcome: Outcome,
  more: RecordChange[] = [],
): Promise<Outcome> {
  const result = outcome.result.success ? succeeded(call, undefined) : outcome.result;
  const ended = storeOutcome({ status: outcome.status, result });
  const finished: StepRecord = { ...step, phase: 'finished', order: 0, outcome: ended };
  return endPass(call, outcome, { more: [storingStep(call.job.id, finished), ...more] });
}

function neverFinished(call: JobCall): Outcome {
  return jobUnknown(call, call.job.id, 'the task started, but never finished');
}

/** What the tool says became of a method that never finished, if that can be relied on yet. */
export async function reconcileWhole(
  runtime: Runtime,
  job: JobRecord,
  step: StepRecord,
  lease: Lease,
  asker: Asker,
): Promise<Reconciliation | undefined> {
  const beganAt = Date.now();
  const { endedAt = beganAt } = step;
  if (step.endedAt === undefined) {
    const unknown = storingStep(job.id, { ...step, phase: 'unknown', endedAt });
    await saveOrThrow(runtime.store, [unknown], [lease]);
  }
  if (!job.once || !runtime.registry.get(job.tool)?.policy.reconcile) return undefined;
  const claim = { ...claimOf(job), ...(job.preview !== undefined && { preview: job.preview }) };
  const found = await askTool(runtime, job.once.group, claim, asker);
  // Until then, the request may still be on its way to the service that says it hasn't seen it.
  return found?.happened || beganAt >= endedAt + runtime.limits.settleMs ? found : undefined;
}
