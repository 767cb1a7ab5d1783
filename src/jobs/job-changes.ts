// What an event in a call's life makes of its job.
import { applyMask, concealed, redact } from '../core/mask.js';
import { encodeValue } from '../effects/stored-values.js';
import { OBEYED_WITHIN_MS } from '../effects/switches.js';
import type { RecordChange } from '../store/store.js';
import type { CallEvent, Subject } from './call-event.js';
import { retiming, waiterOf, waking, wakingForLateResult } from './due.js';
import {
  delivering,
  groupOf,
  invitingJoins,
  jobGroup,
  pinning,
  storingJob,
  workOf,
  type JobRecord,
} from './job-records.js';
import { fencingTask } from './legacy.js';
import { newsIn, storeOutcome, type Outcome } from './outcome.js';

/** When a job that has paused is worth a pass, if nothing wakes it sooner. */
function nextLook(
  job: JobRecord,
  { status, wakeAt, forKey }: Outcome,
  tool: Subject['tool'],
): number | undefined {
  const now = Date.now();
  const backingOff = now + Math.min(Math.max((now - job.startedAt) / 10, 1000), 300_000);
  // The switch that has just stopped it may be on again already, and then `enable` has missed it.
  const again = job.outcome?.forKey ? backingOff : Math.min(backingOff, now + OBEYED_WITHIN_MS);
  if (status === 'waiting') return Math.min(wakeAt ?? backingOff, forKey ? again : Infinity);
  // A background tool's whole method is reconciled by a pass.
  if (!tool?.policy.reconcile || job.changed !== undefined) return undefined;
  return job.phase === 'unknown' ? backingOff : now;
}

export function jobChanges(
  { parent, batch, tool }: Subject,
  job: JobRecord,
  event: CallEvent,
): RecordChange[] {
  // A parent takes the result in by itself, and whoever merely resumes the job doesn't end its joining.
  const delivery = parent || batch.resumes ? [] : [delivering(job.id)];
  // A durable job can be joined from its start, and a delegated one from its first pause.
  const isDurable = job.inner === undefined;
  const fence = (isPaused: boolean): RecordChange[] =>
    isDurable || job.joinedBy.length === 0
      ? []
      : [fencingTask(groupOf(job), job.tool, job.args, isPaused)];
  const work = workOf(job);
  // A run, or a job above, that isn't making this pass has to hear how it ended.
  const due = (outcome: Outcome, dueAt?: number): RecordChange[] => {
    if (!work) return [];
    const waiter = parent ? undefined : waiterOf(job);
    // The run may have gone on without it, and ended.
    const isLate = waiter?.type === 'run' && (!outcome.isOpen || newsIn(outcome).length > 0);
    return [
      ...retiming(work, job.dueAt, dueAt),
      ...(isLate ? [wakingForLateResult(waiter.id)] : waking(waiter)),
    ];
  };
  switch (event.type) {
    case 'started':
    case 'taken back': {
      const erase = event.type === 'taken back';
      return [...storingJob(job, erase), ...(isDurable ? invitingJoins(job, erase) : [])];
    }
    case 'paused': {
      const phase = event.outcome.status === 'waiting' ? 'waiting' : 'unknown';
      const { wakeAt } = event.outcome;
      const dueAt = nextLook(job, event.outcome, tool);
      const outcome = storeOutcome(event.outcome);
      const paused = storingJob({ ...job, phase, wakeAt, dueAt, outcome });
      return [
        ...paused,
        ...due(event.outcome, dueAt),
        ...(isDurable ? [] : invitingJoins(job)),
        ...fence(true),
      ];
    }
    case 'ended': {
      const phase = event.isListed ? 'partly done' : 'finished';
      const last = storingJob({
        ...withoutSecrets(batch.runtime.registry.withMask(job)),
        phase,
        outcome: storeOutcome(event.outcome),
        wakeAt: undefined,
        endedAt: Date.now(),
      });
      // A child's job is pruned with the job at its top, which unpins it.
      const pin =
        job.lineage?.step && job.phase !== 'partly done' ? [pinning(jobGroup(job.id), true)] : [];
      return [...last, ...due(event.outcome), ...pin, ...delivery, ...fence(false)];
    }
    case 'collected':
      return delivery;
    default:
      return [];
  }
}

function withoutSecrets(job: JobRecord): JobRecord {
  if (!job.mask) return job;
  const { args, secrets } = applyMask(job.args, job.mask);
  const failure = job.failure && {
    code: job.failure.code,
    message: redact(job.failure.message, secrets),
  };
  return { ...concealed(job), exactArgs: encodeValue(args), failure };
}
