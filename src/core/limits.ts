/** Bounds on what a model or a tool can make the manager do. */
export interface Limits {
  /** The size of one call's arguments. Default: 1 MiB. */
  argumentBytes: number;
  /** How deeply arguments may nest. Default: 64. */
  argumentDepth: number;
  /** The calls of a batch beyond this number are refused. Default: 256. */
  callsPerBatch: number;
  /** How many calls of a batch run at once. Default: 32. */
  concurrency: number;
  /** `content` is cut beyond this length, with a notice. Default: 100,000. */
  resultChars: number;
  /** The size of one state as JSON. Default: 8 MiB. */
  stateBytes: number;
  /** How long an approval waits for a decision, and a question for an answer. Default: 24 hours. */
  approvalMs: number;
  /** How long a request may still be in flight after its attempt. Default: 5 minutes. */
  settleMs: number;
  /** How many steps, calls, questions and sleeps one job may have. Default: 10,000. */
  jobSteps?: number;
  /** How long one `sleep` may be. Default: 366 days. */
  sleepMs?: number;
}

export const DEFAULT_LIMITS: Readonly<Required<Limits>> = {
  argumentBytes: 1024 * 1024,
  argumentDepth: 64,
  callsPerBatch: 256,
  concurrency: 32,
  resultChars: 100_000,
  stateBytes: 8 * 1024 * 1024,
  approvalMs: 24 * 60 * 60 * 1000,
  settleMs: 5 * 60 * 1000,
  jobSteps: 10_000,
  sleepMs: 366 * 24 * 60 * 60 * 1000,
};

/** Node fires a timer with a longer delay at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The longest group or key that a store must take. */
export const LONGEST_ID = 255;

/** The latest time that a `Date` can hold. */
export const LATEST_DATE = 8.64e15;
