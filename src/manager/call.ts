import type { ToolResult } from '../core/result.js';
import type { Principal } from '../core/scope.js';
import { isThenable } from '../core/types.js';
import type { Place } from '../store/locks.js';
import type { NameFilter } from './access.js';
import type { ApprovalRecord } from './approval-records.js';
import type { BatchHooks, CallOptions, ToolCall } from './options.js';
import type { RegisteredTool } from './registry.js';
import type { Runtime } from './runtime.js';

/** A stage answers at once where it can, so that a call pays only for the waiting that it does. */
export type Answer = ToolResult | Promise<ToolResult>;

/** What the calls of one `callTools` share. */
export interface Batch {
  readonly runtime: Runtime;
  readonly options: CallOptions & BatchHooks;
  readonly filter: NameFilter | undefined;
  /** Set when `decide` runs a stored call. */
  readonly approved: { request: ApprovalRecord; decision: ToolCall['approval'] } | undefined;
}

/** One call on its way through the pipeline. */
export interface Call {
  readonly batch: Batch;
  readonly index: number;
  readonly id: string;
  readonly name: string;
  readonly arguments: unknown;
  readonly session: string;
  readonly principal: Principal | undefined;
  readonly signal: AbortSignal | undefined;
  /** Undefined where the name fits no tool that this batch can see. */
  readonly tool: RegisteredTool | undefined;
  repairs: string[] | undefined;
  /** Its place in the queue for its state, until the transaction takes it over. */
  reservation: { place: Place | undefined } | undefined;
  /** The validated arguments. */
  args: object | undefined;
  idempotencyKey: string | undefined;
}

/** A call that has passed validation. */
export interface ValidCall extends Call {
  readonly tool: RegisteredTool;
  args: object;
}

/** Gives up a call's place in the queue for its state, if it still has one. */
export function cancelReservation({ reservation }: Call): void {
  if (!reservation) return;
  reservation.place?.leave();
  reservation.place = undefined;
}

/** Passes an exception that the model won't see to `onError`. */
export function report({ batch, id, name, session }: Call, error: unknown): void {
  guarded(
    () => batch.runtime.onError(error, { toolCallId: id, name, session }),
    (failure) => console.error('decotool: onError failed:', failure),
  );
}

/** Runs one of the caller's listeners. Its failure is reported, and never fails the call. */
export function notify(call: Call, listener: () => unknown): void {
  guarded(listener, (error) => report(call, error));
}

/** Runs a listener, and hands its exception or rejection to `onFailure`. */
export function guarded(listener: () => unknown, onFailure: (error: unknown) => void): void {
  try {
    const outcome = listener();
    if (isThenable(outcome)) outcome.then(undefined, onFailure);
  } catch (error) {
    onFailure(error);
  }
}
