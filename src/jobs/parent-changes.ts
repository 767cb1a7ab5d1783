// What an event in a call's life makes of the approval, run or step that waits for it.
import { concealed } from '../core/mask.js';
import { isForStaff } from '../core/result.js';
import {
  decisionId,
  type ApprovalRecord,
  type DecisionRecord,
} from '../effects/approval-records.js';
import { removingRequest } from '../effects/shared-requests.js';
import { storeResult } from '../effects/stored-values.js';
import { toJobRecord, toRecord } from '../store/records.js';
import type { RecordChange } from '../store/store.js';
import type { CallEvent, Subject } from './call-event.js';
import {
  timingRequest,
  waiterOf,
  waking,
  wakingAfter,
  wakingAtExpiry,
  wakingForLateResult,
} from './due.js';
import { factsOf, storeOutcome, type Outcome } from './outcome.js';
import type { ApprovalParent, StepParent } from './parent.js';
import { storingStep } from './step-records.js';

export function parentChanges(call: Subject, event: CallEvent): RecordChange[] {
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
