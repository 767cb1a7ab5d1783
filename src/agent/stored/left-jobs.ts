// The jobs that a conversation has gone on without. Each stays listed until the model has its result.
import { fromRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import type { ModelToolCall } from '../model.js';

export const LEFT_KEY = 'left';

export interface LeftJob {
  /** A job's id, or that of a request which is for staff. */
  readonly jobId: string;
  /** Where a request has led to this one: the id in the call's first result. */
  readonly origin?: string | undefined;
  /** As the model made it. Its turn may be in a summary by the time that the result comes. */
  readonly call: ModelToolCall;
  /** The `newsIn` that the model has had. */
  readonly told: readonly string[];
}

export async function readLeftJobs(store: Store, group: string): Promise<readonly LeftJob[]> {
  const record = await store.read({ kind: 'conversation', group, key: LEFT_KEY });
  return fromRecord<{ jobs: LeftJob[] }>(record)?.jobs ?? [];
}
