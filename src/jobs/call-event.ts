// An event in a call's life, and what its records need to know of the call.
import type { Principal } from '../core/scope.js';
import type { Terms } from '../effects/approval-records.js';
import type { Lineage } from '../effects/lineage.js';
import type { ClaimRecord, OnceKey } from '../effects/once-records.js';
import type { Finding, Keeper, Topic } from './audit-events.js';
import type { HeldJob } from './job-records.js';
import type { Outcome } from './outcome.js';
import type { Parent } from './parent.js';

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
