// The one place where an event in a call's life becomes changes to its records. The changes go into
// a write that the call makes anyway, so a crash can't leave two records at odds.
import {
  claimed,
  madeFor,
  storingKey,
  type ClaimRecord,
  type KeyState,
  type OnceKey,
} from '../effects/once-records.js';
import { storeResult } from '../effects/stored-values.js';
import type { RecordChange } from '../store/store.js';
import { auditChanges } from './audit-changes.js';
import type { CallEvent, Subject } from './call-event.js';
import { working } from './due.js';
import { jobChanges } from './job-changes.js';
import type { JobRecord } from './job-records.js';
import { parentChanges } from './parent-changes.js';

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
