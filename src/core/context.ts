import type { Principal } from './scope.js';

/**
 * What the caller passes to one call's tool, such as a user's token. It is never stored, logged or
 * traced. Add its fields by declaration merging.
 */
export interface Locals {}

/** Locals for a call that was given none. */
export const NO_LOCALS = Object.freeze({}) as Locals;

/** How far a running tool has come. */
export interface ProgressUpdate {
  /** What is happening, for a person to read. */
  message?: string | undefined;
  /** How much is done. */
  progress?: number | undefined;
  /** How much there is in all. */
  total?: number | undefined;
}

/** A progress update, with the call that it came from. */
export interface ToolProgress extends ProgressUpdate {
  toolCallId: string;
  /** The tool's name. */
  name: string;
}

/** What a tool may know about the call that it serves. The model can't see or set any of it. */
export interface ToolContext {
  /** The id that the model gave the call. Models reuse ids, so never use it as a key. */
  readonly callId: string;
  /** The tool's name. */
  readonly tool: string;
  /** The session's name. */
  readonly session: string;
  /** The user, if the caller named one. */
  readonly principal: Principal | undefined;
  /** Aborts on a timeout, a cancellation or a lost lease. */
  readonly signal: AbortSignal;
  /** Which try this is, counting from 1. */
  readonly attempt: number;
  /**
   * A key for downstream services: the same for every attempt, and for every call with one `once` key.
   * Each job, and each call that a job makes, has a key of its own, even with `once`.
   */
  readonly idempotencyKey: string;
  /** Reports progress to the caller. A string is short for `{ message }`. */
  readonly progress: (update: ProgressUpdate | string) => void;
  /** The caller's `locals`. Default: `{}`. */
  readonly locals?: Locals;
  /** What the tool's check gave, if it has one. */
  // oxlint-disable-next-line no-explicit-any -- a decorator can't carry the check's type
  readonly preview?: any;
  /** Set where a person approved the call: the approval's id, and the ids of all who approved. */
  readonly approval?: { readonly id: string; readonly by: readonly string[] } | undefined;
  /** The tool's state, in the tool, its check and `around`. */
  readonly state?: unknown;
}

/** A `ToolContext` that the manager made, which always has `locals`. */
export interface CallContext extends ToolContext {
  readonly locals: Locals;
}
