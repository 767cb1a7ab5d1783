// The jobs that a conversation has gone on without. Each stays listed until the model has its result.
import { isForStaff } from '../../core/result.js';
import { fromRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import type { ModelToolCall } from '../model.js';

export const LEFT_KEY = 'left';

export interface LeftJob {
  /** A job's id, or that of a request which is for staff. */
  readonly jobId: string;
  /** Set for a request. Its id doesn't say so if it is from before its tool had `approvers`. */
  readonly isRequest?: true | undefined;
  /** Where a request has led to this one: the id in the call's first result. */
  readonly origin?: string | undefined;
  /** As the model made it. Its turn may be in a summary by the time that the result comes. */
  readonly call: ModelToolCall;
  /** The `newsIn` that the model has had. */
  readonly told: readonly string[];
}

export function isRequest(entry: LeftJob): boolean {
  return entry.isRequest ?? isForStaff(entry.jobId);
}

export async function readLeftJobs(store: Store, group: string): Promise<readonly LeftJob[]> {
  const record = await store.read({ kind: 'conversation', group, key: LEFT_KEY });
  return fromRecord<{ jobs: LeftJob[] }>(record)?.jobs ?? [];
}
