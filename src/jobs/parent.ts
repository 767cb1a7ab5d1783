// A call's parent is the stored thing that waits for its outcome, and asks about it after a crash.
import type { DecisionRecord } from '../effects/approval-records.js';
import type { Lease, RecordChange } from '../store/store.js';
import type { Outcome } from './outcome.js';
import type { StepRecord } from './step-records.js';

export type Parent = ApprovalParent | RunParent | StepParent;

interface AnyParent {
  /** Names the call, and stays the same when it is replayed. */
  readonly key: string;
  /** Fences the call's writes, so that a process which has lost the parent can't add to it. */
  readonly lease: Lease;
  /** Set where a crash may have cut an earlier run of this call short. */
  readonly earlier?: Earlier | undefined;
}

/** What is known of an earlier run of a call. */
export interface Earlier {
  /** What it committed, if it got that far. */
  readonly outcome: Outcome | undefined;
  /** False where it may not run again, whatever its tool says today. */
  readonly mayRun: boolean;
}

/** A person's yes. */
export interface ApprovalParent extends AnyParent {
  readonly kind: 'approval';
  readonly group: string;
  readonly decision: DecisionRecord;
  /** Set where the person changed the arguments, and that is yet to be stored. */
  readonly edit?: Edit | undefined;
}

export interface Edit {
  /** The arguments as the person wrote them, if they can be read. */
  readonly args: object | undefined;
  /** The same as a model would write them, for the tool's parser. */
  readonly input: unknown;
}

/** A run of a loop that stores each of its calls. */
export interface RunParent extends AnyParent {
  readonly kind: 'run';
  /** The group of its session, if a worker may resume it. */
  readonly resumable?: string | undefined;
  /** The changes that store an outcome with the run, or that erase the stored one. */
  keeping(outcome: Outcome | undefined): RecordChange[];
}

export interface Denial {
  /** The fingerprints of the calls that it answers. */
  readonly prints: readonly string[];
  readonly message: string;
}

/** A step of a durable tool's job. */
export interface StepParent extends AnyParent {
  readonly kind: 'step';
  readonly jobId: string;
  readonly step: StepRecord;
}

export function approvalOf({ parent }: { parent: Parent | undefined }): ApprovalParent | undefined {
  return parent?.kind === 'approval' ? parent : undefined;
}

/** The group of the session whose run waits for a call, if a worker may resume that run. */
export function runAbove({ parent }: { parent: Parent | undefined }): string | undefined {
  if (parent?.kind === 'approval') return parent.decision.request.run;
  return parent?.kind === 'run' ? parent.resumable : undefined;
}

/** Whether an abort leaves the call's job open, for its parent to take further or to cancel. */
export function outlivesAbort({ parent }: { parent: Parent | undefined }): boolean {
  return parent !== undefined && parent.kind !== 'approval';
}
