// The one place where an event in a call's life becomes changes to its records. The changes go into
// a write that the call makes anyway, so a crash can't leave two records at odds.
import { applyMask, concealed, redact } from '../core/mask.js';
import { isForStaff } from '../core/result.js';
import type { Principal } from '../core/scope.js';
import {
  decisionId,
  type ApprovalRecord,
  type DecisionRecord,
  type Terms,
} from '../effects/approval-records.js';
import type { Lineage } from '../effects/lineage.js';
import {
  claimed,
  madeFor,
  storingKey,
  type ClaimRecord,
  type KeyState,
  type OnceKey,
} from '../effects/once-records.js';
import { removingRequest } from '../effects/shared-requests.js';
import { encodeValue, storeResult } from '../effects/stored-values.js';
import { OBEYED_WITHIN_MS } from '../effects/switches.js';
import { toJobRecord, toRecord } from '../store/records.js';
import type { RecordChange } from '../store/store.js';
import {
  aboutJob,
  aboutRequest,
  decided,
  ended,
  isRepeatedVote,
  logging,
  reconciled,
  type Finding,
  type Happening,
  type Keeper,
  type Topic,
} from './audit-events.js';
import {
  retiming,
  timingRequest,
  waiterOf,
  waking,
  wakingAfter,
  wakingAtExpiry,
  wakingForLateResult,
  working,
} from './due.js';
import {
  delivering,
  groupOf,
  invitingJoins,
  jobGroup,
  pinning,
  storingJob,
  workOf,
  type HeldJob,
  type JobRecord,
} from './job-records.js';
import { fencingTask } from './legacy.js';
import { factsOf, newsIn, storeOutcome, type Outcome } from './outcome.js';
import type { ApprovalParent, Parent, StepParent } from './parent.js';
import { storingStep } from './step-records.js';

/** What the records need to know of a call. */
export interface Subject {
  readonly name: string;
  readonly tool?:
    | {
        readonly policy: {
          readonly reconcile?: unknown;
          readonly durable?: true;
          readonly approvers?: unknown;
        };
      }
    | undefined;
  readonly principal: Principal | undefined;
  readonly parent: Parent | undefined;
  readonly batch: {
    readonly runtime: Keeper;
    readonly resumes?: string | undefined;
    readonly lineage?: Lineage | undefined;
  };
  readonly job?: HeldJob | undefined;
  readonly once?: OnceKey | undefined;
  readonly terms?: Terms | undefined;
  readonly topic?: Topic | undefined;
}

export type CallEvent =
  /** Its method is about to start. A job has an outcome from then on, which says that it is open. */
  | {
      type: 'started';
      claim: ClaimRecord | undefined;
      isWrite: boolean;
      outcome?: Outcome | undefined;
    }
  /** Its method didn't start after all. It has an outcome if `started` was surely stored. */
  | { type: 'taken back'; outcome?: Outcome }
  /** It asks a person, and hasn't started. */
  | { type: 'requested'; outcome: Outcome }
  /** A pass over its job has ended, and the job hasn't. */
  | { type: 'paused'; outcome: Outcome }
  /** Its method has returned or has failed with no effect, or its job has ended, perhaps by a person's verdict. */
  | { type: 'ended'; outcome: Outcome; isListed?: boolean | undefined; verdict?: Finding }
  /** It gets the result of a job that had ended already. */
  | { type: 'collected' }
  /** Its result has been through the middleware. */
  | { type: 'answered'; outcome: Outcome };

export function transition(call: Subject, event: CallEvent): RecordChange[] {
  const key = call.once && keyAfter(call, call.once, event);
  const job = call.job?.record;
  return [
    ...(key ? storingKey(call.once!.group, key, !!(job ?? call.batch.lineage?.step)) : []),
    ...(key && call.tool?.policy.reconcile
      ? [working({ type: 'key', id: call.once!.group, tool: call.name }, !!key.claim)]
      : []),
    ...(job ? jobChanges(call, job, event) : []),
    ...parentChanges(call, event),
    ...auditChanges(call, event),
  ];
}

/** The event's entries in the audit log. */
export function auditChanges(call: Subject, event: CallEvent): RecordChange[] {
  const { runtime } = call.batch;
  const job = call.job?.record;
  const approval = call.parent?.kind === 'approval' ? call.parent : undefined;
  const log = (happening: Happening): RecordChange[] => {
    const topic = job
      ? aboutJob(job)
      : (call.topic ?? (approval && aboutRequest(approval.decision.request)));
    return topic ? logging(runtime, topic, happening) : [];
  };
  const decision = (): RecordChange[] => {
    if (!approval || approval.earlier) return [];
    const { request } = approval.decision;
    const happening = decided(approval.decision);
    if (approval.edit && event.type === 'requested') {
      const reason = `It was edited, and replaced by the request ${event.outcome.approvalIds![0]}.`;
      return logging(runtime, aboutRequest(request), { ...happening, event: 'denied', reason });
    }
    if (isRepeatedVote(approval.decision)) return [];
    return logging(
      runtime,
      aboutRequest({ ...request, ...(approval.edit && call.terms) }),
      happening,
    );
  };
  switch (event.type) {
    case 'started':
      return [...decision(), ...log({ event: 'started' })];
    case 'requested':
      return decision();
    case 'taken back':
      return event.outcome ? log(ended(event.outcome)) : [];
    case 'ended':
      return log(event.verdict ? reconciled(event.verdict) : ended(event.outcome));
    case 'paused': {
      // A durable tool's unknown step has an entry of its own.
      const isWhole = job!.changed !== undefined || !call.tool?.policy.durable;
      const isNew = event.outcome.status === 'unknown' && job!.outcome?.status !== 'unknown';
      return isWhole && isNew ? log(ended(event.outcome)) : [];
    }
    case 'answered': {
      const { status, result, isRepeat, isTakenBack } = event.outcome;
      if (!approval || isTakenBack || (call.terms && !isRepeat)) return [];
      // The stages that log an ending were never reached.
      const isStopped =
        status === 'refused' || (status === 'unknown' && !approval.earlier?.outcome);
      const hasEnding = approval.decision.approve && isStopped && !result.success;
      return [...decision(), ...(hasEnding ? log(ended(event.outcome)) : [])];
    }
    default:
      return [];
  }
}

/** What the event makes of the call's key, if it changes it. */
function keyAfter(
  { name, principal, job, batch }: Subject,
  once: OnceKey,
  event: CallEvent,
): KeyState | undefined {
  if (event.type === 'started') return job ? { heldBy: [job.id] } : claimed(event.claim!);
  if (event.type === 'taken back') return {};
  if (event.type !== 'ended') return undefined;
  const { status, result } = event.outcome;
  if (status === 'unknown') return claimed(claimOf(job!.record!));
  if (status !== 'done' || once.isImplicit) return {};
  const step = batch.lineage?.step;
  const receipt = {
    tool: name,
    key: once.key,
    ...madeFor(principal),
    ...once.fingerprints,
    result: storeResult(result),
    ...(step && { step: step.id }),
  };
  // It is held for as long as a job could undo it, or needs a person.
  return { receipt, heldBy: [...(step?.undoers ?? []), ...(event.isListed ? [job!.id] : [])] };
}

/** The claim of a job that has ended with an unknown outcome. */
export function claimOf(job: JobRecord): ClaimRecord {
  const {
    tool,
    once,
    input,
    args,
    session,
    principal,
    startedAt,
    charged,
    lineage,
    subject,
    mask,
  } = job;
  const call = {
    tool,
    key: once?.key ?? job.id,
    input,
    args,
    session,
    principal,
    startedAt,
    charged,
  };
  return {
    ...call,
    ...once?.fingerprints,
    ...(lineage && { lineage }),
    ...(subject && { subject }),
    ...(mask && { mask }),
  };
}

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

function jobChanges(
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

function parentChanges(call: Subject, event: CallEvent): RecordChange[] {
  const { parent } = call;
  if (!parent || event.type === 'collected') return [];
  if (parent.kind === 'approval') return decisionChanges(parent, call, event);
  if (parent.kind === 'step') return stepChanges(parent, call.once?.group, event);
  if (event.type !== 'taken back' && event.outcome) return parent.keeping(event.outcome);
  // Where middleware tries again, the key must answer for that try, and not the first one's result.
  return call.once || call.job ? parent.keeping(undefined) : [];
}

function stepChanges(
  { jobId, step, earlier }: StepParent,
  key: string | undefined,
  event: Exclude<CallEvent, { type: 'collected' }>,
): RecordChange[] {
  if (event.type === 'taken back') return [storingStep(jobId, step, !earlier)];
  const outcome = event.outcome && storeOutcome(event.outcome);
  if (!outcome && !key && step.effect === 'read') return [];
  return [
    storingStep(jobId, {
      ...step,
      key,
      outcome,
      phase: event.type === 'requested' ? 'waiting' : 'running',
    }),
  ];
}

/** Whether earlier releases must refuse to decide a request. They can't run a job's child, or count votes. */
export function isFenced({ lineage, approvers }: ApprovalRecord): boolean {
  return !!(lineage?.step ?? approvers);
}

/** What stands in a decision's place until there is one. Earlier releases refuse it. */
export function undecided(group: string, request: ApprovalRecord): RecordChange {
  const value = isFenced(request) ? toJobRecord(null) : undefined;
  return { ...decisionId(group, request.id), value };
}

/** A request stays pending until its method is about to start. Then the decision replaces it. */
function decisionChanges(
  { group, decision, edit, earlier }: ApprovalParent,
  { terms, once, batch, tool }: Subject,
  event: Exclude<CallEvent, { type: 'collected' }>,
): RecordChange[] {
  const { request } = decision;
  const ran = edit && terms ? { ...request, ...terms } : request;
  const storing = (more: Partial<DecisionRecord>): RecordChange => ({
    ...decisionId(group, request.id),
    value: (isFenced(request) ? toJobRecord : toRecord)({ ...decision, request: ran, ...more }),
  });
  // A run may have gone on without a request that is for staff, and ended. It may also only share the request.
  const isLate = (isForStaff(request.id) || !!tool?.policy.approvers) && !request.lineage;
  const waiter = waiterOf(isLate ? { run: request.run ?? group } : request);
  const lock = decisionId(group, request.id);
  const running = (isRunning: boolean): RecordChange[] =>
    wakingAfter(waiter, lock, decision.decidedAt, isRunning, isLate ? 'late' : 'event');
  const committing = (outcome: Outcome): RecordChange =>
    storing({
      request: concealed(ran),
      committed: storeResult(outcome.result),
      facts: factsOf(outcome),
    });
  if (event.type === 'started') {
    const started = event.outcome
      ? committing(event.outcome)
      : storing({
          ...(event.isWrite && { isWrite: true }),
          ...(once && request.lineage?.step && { facts: { key: once.group } }),
        });
    return [...(earlier ? [] : removingRequest(group, request)), started, ...running(true)];
  }
  if (event.type === 'taken back')
    return earlier
      ? [storing({})]
      : [...removingRequest(group, request, true), undecided(group, request), ...running(false)];

  const { result, isRepeat } = event.outcome;
  if (event.type === 'ended' || event.type === 'paused') return [committing(event.outcome)];
  const isPending = !earlier && (event.type === 'requested' || isRepeat || !terms);
  return [
    ...(isPending ? removingRequest(group, request) : []),
    ...running(false),
    ...(isLate ? [wakingForLateResult(waiter!.id, lock)] : waking(waiter)),
    ...wakingAtExpiry(request, false),
    ...(request.mask || batch.runtime.audit.covers(request.lineage)
      ? [timingRequest(request, false)]
      : []),
    storing({
      request: concealed(ran),
      result: storeResult(result),
      facts: factsOf(event.outcome),
      ...(result.repairs && { repairs: [...result.repairs] }),
    }),
  ];
}
