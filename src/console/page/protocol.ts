// What the console's server sends to its page. The server compiles this file, so it holds types only.
import type { RequestView, Schema } from '../../ui/views.js';

export interface Person {
  id: string;
  tenant?: string | undefined;
}

export interface InboxView {
  me: Person & { roles: readonly string[]; isOperator: boolean; maySwitch: boolean };
  requests: InboxItem[];
  /** How many more are waiting. */
  more: number;
  /** How many of them all wait for the viewer's answer. */
  toDecide: number;
  /** The server's time, since a phone's clock may be wrong. */
  now: number;
}

export interface InboxItem extends RequestView {
  asker: Person | undefined;
  session: string;
  /** The tool whose job made the call. */
  partOf: string | undefined;
  /** What the viewer may do: decide, only deny since it is their own, or only look. */
  may: 'decide' | 'withdraw' | 'look';
}

/** What has become of a request. */
export interface Fate {
  /** `running` is approved with no result yet, and `replaced` has given way to a new request. */
  status: 'pending' | 'running' | 'approved' | 'denied' | 'expired' | 'replaced';
  /** Who has approved it, or who denied it. */
  by: string[];
  reason?: string | undefined;
  /** What was approved, as JSON. After an edit, it isn't what was asked for. */
  arguments?: string | undefined;
  /** Why an approved call didn't succeed, or hasn't yet. */
  failure?: { code: string; message: string } | undefined;
}

export interface DecisionView extends Fate {
  /** Set where the request was already over, so that this answer changed nothing. */
  isLate?: boolean | undefined;
  /** Why the answer wasn't taken, where the request still waits. */
  problem?: string | undefined;
}

export interface SchemaView {
  schema?: Schema | undefined;
}

export interface OutcomesView {
  outcomes: OutcomeView[];
  more: number;
}

export interface OutcomeView {
  id: string;
  /** A key can become unknown again under the same id, so a verdict names the time too. */
  startedAt: number;
  /** One call, one step of a job, a job that stopped part of the way, or one whose code has changed. */
  kind: 'call' | 'step' | 'partly done' | 'changed';
  tool: string;
  step: string | undefined;
  asker: Person | undefined;
  /** As JSON. */
  arguments: string;
  idempotencyKey: string;
  job: { tool: string; steps: StepView[]; earlierSteps: number } | undefined;
  /** Why a partly done job stopped. */
  why: string | undefined;
}

export interface StepView {
  name: string;
  status: 'running' | 'waiting' | 'unknown' | 'succeeded' | 'failed' | 'undone';
}

export interface EntryView {
  id: string;
  at: number;
  event: string;
  tool: string;
  subject?: string | undefined;
  asker: Person | undefined;
  by?: string | undefined;
  /** The rest of the entry, as JSON. */
  details: string;
}

export interface AuditView {
  entries: EntryView[];
  hasMore: boolean;
}

export interface SwitchView {
  tool: string;
  description: string;
  off: { at: number; by?: string | undefined; reason?: string | undefined } | undefined;
}
