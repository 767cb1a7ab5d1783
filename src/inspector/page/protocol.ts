// What the page and its server say to each other. Both compile this file, so it holds types only.
import type { Issue, RequestView, Schema } from '../../ui/views.js';

/** Whom a call is made as. */
export interface Caller {
  session: string;
  user: string;
  tenant: string;
  roles: string[];
}

export interface ToolView {
  name: string;
  description: string;
  toolset: string | undefined;
  place: string;
  effect: string;
  roles: readonly string[];
  approverRoles: readonly string[] | undefined;
  /** Its policies, in words. A number is a duration, in milliseconds. */
  policy: [name: string, ...words: (string | number)[]][];
  schema: Schema;
  returns: Schema | undefined;
}

/** A tool as one provider is sent it. */
export interface ListingView {
  entry: unknown;
  whyNotStrict: string | undefined;
}

export interface ApprovalView extends RequestView {
  caller: Caller;
}

/** A tool that is switched off. */
export interface DisabledView {
  tool: string;
  by?: string | undefined;
  reason?: string | undefined;
}

export interface QuestionView {
  id: string;
  tool: string;
  question: string;
  schema: Schema;
  /** What the tool gave for the page, as JSON. */
  data: string | undefined;
  /** Why the job refused an earlier answer. */
  refusal: string | undefined;
  caller: Caller;
  expiresAt: number;
}

export type JobAction = 'resume' | 'cancel';

export interface JobView {
  id: string;
  tool: string;
  arguments: string;
  caller: Caller;
  status: 'running' | 'waiting' | 'unknown' | 'finished';
  wakeAt: number | undefined;
  toolIsGone: boolean;
  /** Its latest steps, and how many came before them. */
  steps: { name: string; tool?: string; status: string }[];
  earlierSteps: number;
  result: { code: string; text: string } | undefined;
}

export interface JobsView {
  jobs: JobView[];
  hasMore: boolean;
}

/** A `once` call that may or may not have had its effect. */
export interface UnknownView {
  tool: string;
  key: string;
  caller: Caller;
}

export interface OutcomeView {
  /** `OK`, or the failure's code. */
  code: string;
  success: boolean;
  content: string;
  repairs: string[];
  /** Whether the content was too long, and lost its end. */
  isCut?: boolean;
  /** The failure in words, apart from its issues. */
  message?: string;
  suggestion?: string | undefined;
  issues?: Issue[];
  /** The job that waits, or has failed. */
  jobId?: string | undefined;
  /** The roles of which the caller needs one, and has none. */
  missingRoles?: readonly string[] | undefined;
  /** Images and audio, as `data:` URLs. */
  media?: string[];
  /** The exception behind a failure, which the model never reads. */
  cause?: string | undefined;
  durationMs: number;
}

export interface UsageView {
  inputTokens: number;
  outputTokens: number;
  cachedInputTokens?: number | undefined;
  reasoningTokens?: number | undefined;
}

export interface StateLine {
  /** A gap stands for lines that are left out. */
  kind: 'same' | 'changed' | 'gap';
  text: string;
}

export interface StateView {
  key: string;
  isChanged: boolean;
  /** As indented JSON, of which a very long one loses its end. Both are empty unless the method ran. */
  before: string;
  after: string;
  /** The parts of the two that show what changed. */
  excerpts: [StateLine[], StateLine[]];
}

type Verdict = 'approved' | 'edited and approved' | 'denied' | 'expired';

/** A row of the timeline: a tool's call, or a step, which is a chat's request to the model. */
export interface CallView {
  id: number;
  /** Rises whenever any call changes, so that the page asks only for what is new. */
  revision: number;
  /** The tool's name, or for a step, the model's. */
  tool: string;
  /** For a step, the user's message, if the step is the first to answer it. */
  arguments: string;
  caller: Caller;
  step?: { number: number; usage?: UsageView };
  /** What became of the approval that this call answers. */
  decision?:
    | Verdict
    | `${Verdict | 'replaced'} by someone else`
    | 'voted'
    | 'asked again'
    | 'still pending';
  /** Set where the row is no new call, but something done to a job. */
  jobAction?: JobAction | undefined;
  /** What happens next, where that isn't plain from the result. */
  note?: string | undefined;
  startedAt: number;
  /** When each attempt began, in milliseconds from the start. */
  attempts: number[];
  progress?: string;
  state?: StateView;
  /** Absent while the call runs. */
  outcome?: OutcomeView;
}

export interface MessageView {
  role: 'user' | 'assistant' | 'tool';
  text: string;
  /** Whether it belongs to a late result, so that its calls are earlier ones. */
  isLate?: boolean | undefined;
  calls: { name: string; arguments: string }[];
}

/** One caller's conversation with the agent. */
export interface ChatView {
  model: string;
  messages: MessageView[];
  /** While a run is under way, the reply so far. */
  running: { text: string } | undefined;
  /** How the last run ended, unless it was with an answer. */
  note: { text: string; tone: 'wait' | 'bad' } | undefined;
  canResume: boolean;
}

export interface StatusView {
  project: string;
  /** Rises with each load that succeeds. */
  generation: number;
  /** Rises whenever the tools change, by a load or by themselves. */
  toolsRevision: number;
  /** How long the load that is under way has taken. */
  loadingMs: number | undefined;
  loadError: string | undefined;
  storeError: string | undefined;
  /** Whom the command line said to call as. */
  caller: Caller;
  approvals: ApprovalView[];
  questions: QuestionView[];
  disabled: DisabledView[];
  /** The calls that changed since the revision asked for. */
  calls: CallView[];
  /** Calls with a lower id have been dropped. */
  oldestCall: number;
}
