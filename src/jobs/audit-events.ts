// Which entries of the audit log an event in a call's life makes.
import type { Draft } from '../audit/entries.js';
import type { Registry } from '../catalogue/registry.js';
import { concealed, type Mask } from '../core/mask.js';
import { isSamePerson } from '../core/scope.js';
import type { Json } from '../core/types.js';
import {
  principalOf,
  type ApprovalRecord,
  type DecisionRecord,
} from '../effects/approval-records.js';
import type { Lineage } from '../effects/lineage.js';
import type { RecordChange } from '../store/store.js';
import type { AuditLog } from './audit-log.js';
import type { JobRecord } from './job-records.js';
import type { Outcome } from './outcome.js';
import type { StepRecord } from './step-records.js';

/** The call that an entry is about. A claim is one as it is. */
export interface Topic {
  readonly tool: string;
  readonly subject?: string | undefined;
  readonly session: string;
  readonly principal: Json;
  /** As they run. `mask` is yet to be applied. */
  readonly args: Json;
  readonly preview?: Json | undefined;
  readonly mask?: Mask;
  readonly lineage?: Lineage | undefined;
  readonly approvalId?: string | undefined;
  readonly jobId?: string | undefined;
}

/** The manager whose call it is. */
export interface Keeper {
  readonly audit: AuditLog;
  readonly registry: Registry;
}

export type Happening = Pick<Draft, 'event' | 'by' | 'reason' | 'code' | 'step' | 'happened'>;

/** The changes that add an entry to a write, if the call is one that is logged. */
export function logging(
  { audit, registry }: Keeper,
  topic: Topic,
  happening: Happening,
): RecordChange[] {
  const { tool, subject, session, lineage, approvalId } = topic;
  if (!audit.covers(lineage) || registry.get(tool)?.policy.effect === 'read') return [];
  const { args, preview } = concealed(registry.withMask(topic));
  const call = { tool, subject, session, principal: principalOf(topic), args, preview };
  const ids = { approvalId, jobId: lineage?.root ?? topic.jobId };
  return audit.recording({ ...call, ...ids, ...happening }, lineage);
}

export function aboutRequest(request: ApprovalRecord): Topic {
  return { ...request, approvalId: request.id };
}

export function aboutJob(job: JobRecord): Topic {
  return { ...job, jobId: job.id, approvalId: job.approval?.id };
}

/** A child is a call of its own. Any other step is part of its job's. */
export function aboutStep(job: JobRecord, { tool, args = {}, outcome }: StepRecord): Topic {
  if (tool === undefined) return aboutJob(job);
  const { session, principal, lineage, id } = job;
  const subject = outcome?.subject ?? job.subject;
  return { tool, subject, session, principal, args, lineage, jobId: id };
}

export function decided({ request, approve, by, reason, decidedAt }: DecisionRecord): Happening {
  if (!approve && request.expiresAt <= decidedAt) return { event: 'expired' };
  return { event: approve ? 'approved' : 'denied', by, reason };
}

export function isRepeatedVote({ request, votes }: DecisionRecord): boolean {
  return !!votes?.every((vote) => request.votes?.some((earlier) => isSamePerson(earlier, vote)));
}

/** A method that returned has succeeded, even if its result couldn't be used. The code then says why. */
export function ended({ status, result, isPartial }: Outcome): Happening {
  const code = result.success ? undefined : result.error.code;
  if (status === 'unknown') return { event: 'unknown', code };
  return { event: status === 'done' && !isPartial ? 'succeeded' : 'failed', code };
}

export type Finding = Pick<Draft, 'happened' | 'by' | 'reason'>;

export function reconciled({ happened, by, reason }: Finding): Happening {
  return { event: 'reconciled', happened, by, reason };
}
