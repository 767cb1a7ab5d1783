// The one place where an event in a call's life becomes changes to its records. The changes go into
// a write that the call makes anyway, so a crash can't leave two records at odds.
import type { Principal } from '../core/scope.js';
import { decisionId, type DecisionRecord, type Terms } from '../effects/approval-records.js';
import {
  storingKey,
  type ClaimRecord,
  type KeyState,
  type OnceKey,
} from '../effects/once-records.js';
import { removingRequest } from '../effects/shared-requests.js';
import { storeResult } from '../effects/stored-values.js';
import { toRecord } from '../store/records.js';
import type { RecordChange } from '../store/store.js';
import {
  delivering,
  groupOf,
  invitingJoins,
  storingJob,
  type HeldJob,
  type JobRecord,
} from './job-records.js';
import { fencingTask } from './legacy.js';
import { factsOf, storeOutcome, type Outcome } from './outcome.js';
import type { ApprovalParent, Parent } from './parent.js';

/** What the records need to know of a call. */
export interface Subject {
  readonly name: string;
  readonly principal: Principal | undefined;
  readonly parent: Parent | undefined;
  readonly batch: { readonly resumes?: string | undefined };
  readonly job?: HeldJob | undefined;
  readonly once?: OnceKey | undefined;
  readonly terms?: Terms | undefined;
}

export type CallEvent =
  /** Its method is about to start. A job has an outcome from then on, which says that it is open. */
  | {
      type: 'started';
      claim: ClaimRecord | undefined;
      isWrite: boolean;
      outcome?: Outcome | undefined;
    }
  /** Its method didn't start after all. */
  | { type: 'taken back' }
  /** It asks a person, and hasn't started. */
  | { type: 'requested'; outcome: Outcome }
  /** A pass over its job has ended, and the job hasn't. */
  | { type: 'paused'; outcome: Outcome }
  /** Its method has returned or has failed with no effect, or its job has ended. */
  | { type: 'ended'; outcome: Outcome }
  /** It gets the result of a job that had ended already. */
  | { type: 'collected' }
  /** Its result has been through the middleware. */
  | { type: 'answered'; outcome: Outcome };

export function transition(call: Subject, event: CallEvent): RecordChange[] {
  const key = call.once && keyAfter(call, call.once, event);
  const job = call.job?.record;
  return [
    ...(key ? storingKey(call.once!.group, key, !!job) : []),
    ...(job ? jobChanges(call, job, event) : []),
    ...parentChanges(call, event),
  ];
}

/** What the event makes of the call's key, if it changes it. */
function keyAfter(
  { name, principal, job }: Subject,
  once: OnceKey,
  event: CallEvent,
): KeyState | undefined {
  if (event.type === 'started') return job ? { heldBy: job.id } : { claim: event.claim };
  if (event.type === 'taken back') return {};
  if (event.type !== 'ended') return undefined;
  const { status, result } = event.outcome;
  if (status === 'unknown') return { claim: claimOf(job!.record!) };
  if (status !== 'done') return {};
  const principalId = principal?.id ?? null;
  return {
    receipt: {
      tool: name,
      key: once.key,
      principalId,
      ...once.fingerprints,
      result: storeResult(result),
    },
  };
}

/** The claim of a job that has ended, or has been lost, with an unknown outcome. */
export function claimOf(job: JobRecord): ClaimRecord {
  const { tool, once, input, args, session, principal, startedAt, charged, lineage } = job;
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
  return { ...call, ...once?.fingerprints, ...(lineage && { lineage }) };
}

function jobChanges({ parent, batch }: Subject, job: JobRecord, event: CallEvent): RecordChange[] {
  // A parent takes the result in by itself, and whoever merely resumes the job doesn't end its joining.
  const delivery = parent || batch.resumes ? [] : [delivering(job.id)];
  const fence = (isPaused: boolean): RecordChange =>
    fencingTask(groupOf(job), job.tool, job.args, isPaused);
  switch (event.type) {
    case 'started':
    case 'taken back':
      return storingJob(job, event.type === 'taken back');
    case 'paused': {
      const phase = event.outcome.status === 'waiting' ? 'waiting' : 'unknown';
      const changes = storingJob({ ...job, phase, outcome: storeOutcome(event.outcome) });
      return job.joinedBy.length > 0 ? [...changes, ...invitingJoins(job), fence(true)] : changes;
    }
    case 'ended': {
      const outcome = storeOutcome(event.outcome);
      const changes = [
        ...storingJob({ ...job, phase: 'finished', outcome, endedAt: Date.now() }),
        ...delivery,
      ];
      return job.joinedBy.length > 0 ? [...changes, fence(false)] : changes;
    }
    case 'collected':
      return delivery;
    default:
      return [];
  }
}

function parentChanges(call: Subject, event: CallEvent): RecordChange[] {
  const { parent } = call;
  if (!parent || event.type === 'collected') return [];
  if (parent.kind === 'approval') return decisionChanges(parent, call.terms, event);
  if (event.type !== 'taken back' && event.outcome) return parent.keeping(event.outcome);
  // Where middleware tries again, the key must answer for that try, and not the first one's result.
  return call.once || call.job ? parent.keeping(undefined) : [];
}

/** A request stays pending until its method is about to start. Then the decision replaces it. */
function decisionChanges(
  { group, decision, edit, earlier }: ApprovalParent,
  terms: Terms | undefined,
  event: Exclude<CallEvent, { type: 'collected' }>,
): RecordChange[] {
  const { request } = decision;
  const ran = edit && terms ? { ...request, ...terms } : request;
  const storing = (more: Partial<DecisionRecord> | undefined): RecordChange => ({
    ...decisionId(group, request.id),
    value: more && toRecord({ ...decision, request: ran, ...more }),
  });
  const committing = (outcome: Outcome): RecordChange =>
    storing({ committed: storeResult(outcome.result), facts: factsOf(outcome) });
  if (event.type === 'started') {
    const started = event.outcome
      ? committing(event.outcome)
      : storing(event.isWrite ? { isWrite: true } : {});
    return [...(earlier ? [] : removingRequest(group, request)), started];
  }
  if (event.type === 'taken back')
    return earlier ? [storing({})] : [...removingRequest(group, request, true), storing(undefined)];

  const { result, isRepeat } = event.outcome;
  if (event.type === 'ended' || event.type === 'paused') return [committing(event.outcome)];
  const isPending = !earlier && (event.type === 'requested' || isRepeat || !terms);
  return [
    ...(isPending ? removingRequest(group, request) : []),
    storing({
      result: storeResult(result),
      facts: factsOf(event.outcome),
      ...(result.repairs && { repairs: [...result.repairs] }),
    }),
  ];
}
