// What the page and its server say to each other. Both compile this file, so it holds types only.

export type Schema = { [keyword: string]: unknown };

/** Whom a call is made as. */
export interface Caller {
  session: string;
  user: string;
  tenant: string;
  roles: string[];
}

export interface PolicyView {
  effect: string;
  timeoutMs: number;
  retries: number;
  roles: readonly string[] | undefined;
  approval: 'never' | 'sometimes' | 'always';
  once: boolean;
}

export interface ToolView {
  name: string;
  description: string;
  toolset: string | undefined;
  place: string;
  policy: PolicyView;
  stateKey: string | undefined;
  schema: Schema;
}

/** A tool as one provider is sent it. */
export interface ListingView {
  entry: unknown;
  whyNotStrict: string | undefined;
}

export interface ApprovalView {
  id: string;
  tool: string;
  arguments: string;
  caller: Caller;
  expiresAt: number;
}

export interface OutcomeView {
  /** `OK`, or the failure's code. */
  code: string;
  success: boolean;
  content: string;
  repairs: string[];
  /** The exception behind a failure, which the model never reads. */
  cause: string | undefined;
  durationMs: number;
}

export interface CallView {
  id: number;
  /** Rises whenever any call changes, so that the page asks only for what is new. */
  revision: number;
  tool: string;
  arguments: string;
  caller: Caller;
  decision?: 'approved' | 'denied';
  startedAt: number;
  /** When each attempt began, in milliseconds from the start. */
  attempts: number[];
  progress?: string;
  /** The tool's state as indented JSON. */
  state?: { key: string; before: string; after: string };
  /** Absent while the call runs. */
  outcome?: OutcomeView;
}

export interface StatusView {
  project: string;
  /** Rises with each load that succeeds. */
  generation: number;
  loadError: string | undefined;
  storeError: string | undefined;
  /** Whom the command line said to call as. */
  caller: Caller;
  approvals: ApprovalView[];
  /** The calls that changed since the revision asked for. */
  calls: CallView[];
  /** Calls with a lower id have been dropped. */
  oldestCall: number;
}
