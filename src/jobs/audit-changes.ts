// What an event in a call's life adds to the audit log.
import type { RecordChange } from '../store/store.js';
import {
  aboutJob,
  aboutRequest,
  decided,
  ended,
  isRepeatedVote,
  logging,
  reconciled,
  type Happening,
} from './audit-events.js';
import type { CallEvent, Subject } from './call-event.js';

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
