import type { ToolResult } from '../core/result.js';
import type { ApprovalRecord } from '../effects/approval-records.js';
import type { Lease, RecordChange } from '../store/store.js';
import type { StageCall } from './call.js';

/**
 * The stored record of a call that someone will ask about after a crash: an agent's conversation,
 * or an approval's decision. Its changes go into the call's own writes, so the two never disagree.
 */
export interface Journal {
  /** Names the call, and stays the same when it is replayed. */
  readonly key: string;
  /** Fences the call's writes, so that a process which has lost the record can't add to it. */
  readonly lease: Lease;
  readonly approved?: Approved | undefined;
  /** Set where a crash may have cut an earlier run of this call short. */
  readonly replay?: Replay | undefined;
  /** Set where a sub-agent goes on after a pause. Its call has had any approval that it needs. */
  readonly continues?: boolean;
  /** What to write just before the method starts, and what takes that back if it doesn't. */
  starting?(call: StageCall): { changes: RecordChange[]; undo: RecordChange[] };
  /** What to write with the call's commit, or with its request for approval. */
  committing(result: ToolResult): RecordChange[];
  /** What the pipeline has found out so far. */
  readonly notes: Notes;
}

/** A person's yes. */
export interface Approved {
  readonly request: ApprovalRecord;
  readonly by: string | undefined;
  readonly reason: string | undefined;
  /** The arguments, where the person changed them and they are yet to be stored. */
  readonly edit?: object | string | undefined;
}

export interface Replay {
  /** What the earlier run committed, if it got that far. */
  readonly committed: ToolResult | undefined;
  /** False where it may not run again, whatever its tool says today. */
  readonly mayRun: boolean;
}

export interface Notes {
  /** The method has been called. */
  started?: boolean;
  /** The `once` key has shown what became of any earlier run. */
  keyConsulted?: boolean;
  /** The call as it was validated, if its key's receipt answered it. */
  repeat?: StageCall;
  /** What the stages gave, before middleware saw it. */
  answer?: Promise<ToolResult>;
}
