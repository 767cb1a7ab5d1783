import type { NameFilter } from '../catalogue/access.js';
import type { RegisteredTool } from '../catalogue/policy.js';
import type { Registry } from '../catalogue/registry.js';
import type { Search } from '../catalogue/search/search.js';
import type { CallContext, Locals, ToolProgress } from '../core/context.js';
import type { Limits } from '../core/limits.js';
import { guarded } from '../core/listeners.js';
import type { Middleware } from '../core/middleware.js';
import type { Principal, Scope } from '../core/scope.js';
import type { Awaitable, Json } from '../core/types.js';
import type { Suspicion, Terms } from '../effects/approval-records.js';
import type { Lineage } from '../effects/lineage.js';
import type { OnceKey } from '../effects/once-records.js';
import type { Topic } from '../jobs/audit-events.js';
import type { AuditLog } from '../jobs/audit-log.js';
import type { Switches } from '../effects/switches.js';
import type { HeldJob, JobRecord } from '../jobs/job-records.js';
import type { Outcome } from '../jobs/outcome.js';
import type { Denial, Parent } from '../jobs/parent.js';
import type { Lease, Store } from '../store/store.js';
import type { Activity } from './activity.js';
import type { StateQueue } from './state-queue.js';
import type { Transaction } from './transaction.js';
import type { Turns } from './turns.js';

/** A stage answers at once where it can, so that a call pays only for the waiting that it does. */
export type Answer = Outcome | Promise<Outcome>;

export type Next = (call: StageCall) => Answer;

/** One step of a call. It answers by itself, or passes the call on, as a copy if it adds to it. */
export type Stage = (call: StageCall, next: Next) => Answer;

/** Gets each exception that is hidden from the model. */
export type ErrorListener = (
  error: unknown,
  call: { toolCallId: string; name: string; session: string },
) => unknown;

type RefreshPrincipal = (principal: Principal) => Awaitable<Principal | undefined>;

/** What the calls of one manager share. */
export interface Runtime {
  readonly registry: Registry;
  readonly search: Search;
  readonly store: Store;
  readonly limits: Required<Limits>;
  readonly middleware: readonly Middleware[];
  readonly onError: ErrorListener;
  readonly refreshPrincipal: RefreshPrincipal | undefined;
  readonly activity: Activity;
  readonly audit: AuditLog;
  /** The stage that runs a durable tool. It is given, since its children go through the pipeline again. */
  readonly runDurable: Stage;
  readonly background: Background;
  readonly switches: Switches;
  /** The managers whose tools hand work to this one. */
  readonly outer: Set<Runtime>;
}

/** Makes passes over jobs that no caller waits for. */
export interface Background {
  /** It releases `turn` when the pass has ended. */
  start(call: Call, job: JobRecord, turn?: Lease): void;
  /** Says at once how an open job stands, and starts a pass if it could go on. */
  join(call: Call, job: JobRecord): Promise<Outcome>;
}

/** The options of `callTools` and `call`. */
export interface CallOptions extends Scope {
  /** Reaches the tools as `context.locals`. It is never stored, logged or traced. */
  locals?: Locals | undefined;
  /** Name globs. A call to any other tool is `UNKNOWN_TOOL`. */
  only?: readonly string[] | undefined;
  /** Cancels the calls. Each still gets a result. */
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: ToolProgress) => unknown) | undefined;
  /**
   * Asks for any approval that the calls need, and runs none of them, for a framework that must know
   * beforehand. A call that would have run gives `CANCELLED`.
   */
  askOnly?: boolean | undefined;
  /** Says that the model has read a stranger's text that you gave it. The session is marked before the calls run. */
  source?: 'untrusted' | undefined;
}

/** What the calls of one `callTools` share. */
export interface Batch {
  readonly runtime: Runtime;
  readonly options: CallOptions;
  readonly filter: NameFilter | undefined;
  /** Set where a job makes the calls. */
  readonly lineage?: Lineage | undefined;
  /** The id of the job that its one call takes further, where no caller asks for the result. */
  readonly resumes?: string | undefined;
  /** Set where a background job is above the calls, so that `close()` stops their jobs too. */
  readonly isInBackground?: boolean | undefined;
  /** The call that these work for, a durable or a delegated job's, unless they go on without it. */
  readonly above?: Call | undefined;
  /** Names the model's reply that the calls came from, under the guard on untrusted text. */
  readonly reply?: string | undefined;
  /** Set where a run's calls must keep their order around one that waits. */
  turns?: Turns | undefined;
  /** What a person has denied since the user's message, in a run. */
  readonly denials?: readonly Denial[] | undefined;
  /** By their `lock` keys, the jobs above the calls that hold one. */
  readonly lockHolders?: ReadonlyMap<string, string> | undefined;
}

/** One call, as it enters the pipeline. */
export interface Call {
  readonly batch: Batch;
  readonly id: string;
  readonly name: string;
  readonly arguments: unknown;
  readonly session: string;
  readonly principal: Principal | undefined;
  readonly locals: Locals;
  readonly signal: AbortSignal | undefined;
  /** Undefined where the name fits no tool that this batch can see. */
  readonly tool: RegisteredTool | undefined;
  readonly repairs: string[] | undefined;
  /** `call_tool`, if the model made the call through it. The result goes back under that name. */
  readonly outerName: string | undefined;
  /** Its place in its batch. */
  readonly position: number;
  readonly parent: Parent | undefined;
  /** Whether an earlier run may have had an effect, so that no refusal can say that nothing ran. */
  readonly inDoubt: boolean;
  /** Its place in the queue for its state. */
  readonly queue: StateQueue | undefined;
  /** The validated arguments, from parse.ts on. */
  readonly args: object | undefined;
}

/** A call in the stages, with what they have added. */
export interface StageCall extends Call {
  readonly tool: RegisteredTool;
  readonly args: object;
  /** From untrusted.ts: why a person must approve the call. */
  readonly suspicion?: Suspicion | undefined;
  /** From once.ts. */
  readonly once?: OnceKey | undefined;
  /** From job.ts. */
  readonly job?: HeldJob | undefined;
  /** From join.ts: the session of work that has had its approval and its charge, but has no job. */
  readonly adopts?: string | undefined;
  /** From check.ts: what the latest check gave, and what the one before it did. */
  readonly preview?: Json | undefined;
  readonly earlierPreview?: Json | undefined;
  /** From locks.ts, or from order.ts, which needs it sooner. */
  readonly lockKey?: string | undefined;
  /** From locks.ts. */
  readonly transaction?: Transaction;
  /** From reserve.ts: what an approved call runs with, and what says whether a retry may go ahead. */
  readonly terms?: Terms | undefined;
  readonly beforeRetry?: (() => Promise<boolean>) | undefined;
  /** From topic.ts, where the call is logged. */
  readonly topic?: Topic | undefined;
  /** From a durable tool's pass, which runs the method and bounds it step by step. */
  readonly runMethod?:
    | ((method: () => unknown, context: CallContext) => Promise<unknown>)
    | undefined;
  /** From retry.ts. Default: 1. */
  readonly attempt?: number;
}

/** Passes an exception that the model won't see to `onError`. */
export function report(
  {
    batch,
    id,
    name,
    session,
  }: Pick<Call, 'id' | 'name' | 'session'> & { batch: Pick<Batch, 'runtime'> },
  error: unknown,
): void {
  guarded(
    () => batch.runtime.onError(error, { toolCallId: id, name, session }),
    (failure) => console.error('decotool: onError failed:', failure),
  );
}

/** Runs one of the caller's listeners. Its failure is reported, and never fails the call. */
export function notify(call: Call, listener: () => unknown): void {
  guarded(listener, (error) => report(call, error));
}
