// The one place where an event in a call's life becomes changes to its records. The changes go into
// a write that the call makes anyway, so a crash can't leave two records at odds.
import type { Principal } from '../core/scope.js';
import { decisionId, type DecisionRecord, type Terms } from '../effects/approval-records.js';
import { claiming, settling, type ClaimRecord, type OnceKey } from '../effects/once-records.js';
import { removingRequest } from '../effects/shared-requests.js';
import { storeResult } from '../effects/stored-values.js';
import { toRecord } from '../store/records.js';
import type { RecordChange } from '../store/store.js';
import type { Outcome } from './outcome.js';
import type { ApprovalParent, Parent } from './parent.js';

/** What the records need to know of a call. */
export interface Subject {
  readonly name: string;
  readonly principal: Principal | undefined;
  readonly parent: Parent | undefined;
  readonly once?: OnceKey | undefined;
  readonly terms?: Terms | undefined;
}

export type CallEvent =
  /** Its method is about to start. */
  | { type: 'started'; claim: ClaimRecord | undefined; isWrite: boolean }
  /** Its method didn't start after all. */
  | { type: 'taken back' }
  /** It asks a person, and hasn't started. */
  | { type: 'requested'; outcome: Outcome }
  /** Its method has returned, or has failed with no effect. */
  | { type: 'ended'; outcome: Outcome }
  /** Its result has been through the middleware. */
  | { type: 'answered'; outcome: Outcome };

export function transition(call: Subject, event: CallEvent): RecordChange[] {
  return [...keyChanges(call, event), ...parentChanges(call, event)];
}

function keyChanges({ name, principal, once }: Subject, event: CallEvent): RecordChange[] {
  if (!once || event.type === 'requested' || event.type === 'answered') return [];
  if (event.type === 'started') return [claiming(once.group, event.claim)];
  if (event.type === 'taken back' || event.outcome.status !== 'done')
    return [claiming(once.group, undefined)];
  return settling(once.group, {
    tool: name,
    key: once.key,
    principalId: principal?.id ?? null,
    ...once.fingerprints,
    result: storeResult(event.outcome.result),
  });
}

function parentChanges(call: Subject, event: CallEvent): RecordChange[] {
  const { parent } = call;
  if (!parent) return [];
  if (parent.kind === 'approval') return decisionChanges(parent, call.terms, event);
  if ('outcome' in event) return parent.keeping(event.outcome);
  // Where middleware tries again, the key must answer for that try, and not the first one's result.
  return call.once && event.type === 'started' ? parent.keeping(undefined) : [];
}

/** A request stays pending until its method is about to start. Then the decision replaces it. */
function decisionChanges(
  { group, decision, edit, earlier }: ApprovalParent,
  terms: Terms | undefined,
  event: CallEvent,
): RecordChange[] {
  const { request } = decision;
  const ran = edit && terms ? { ...request, ...terms } : request;
  const storing = (more: Partial<DecisionRecord> | undefined): RecordChange => ({
    ...decisionId(group, request.id),
    value: more && toRecord({ ...decision, request: ran, ...more }),
  });
  if (event.type === 'started') {
    if (earlier) return [];
    return [...removingRequest(group, request), storing(event.isWrite ? { isWrite: true } : {})];
  }
  if (event.type === 'taken back')
    return earlier ? [] : [...removingRequest(group, request, true), storing(undefined)];

  const { result, isRepeat } = event.outcome;
  if (event.type === 'ended') return [storing({ committed: storeResult(result) })];
  const isPending = !earlier && (event.type === 'requested' || isRepeat || !terms);
  return [
    ...(isPending ? removingRequest(group, request) : []),
    storing({
      result: storeResult(result),
      ...(result.repairs && { repairs: [...result.repairs] }),
    }),
  ];
}
