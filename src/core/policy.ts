import type { CallContext } from './context.js';
import type { Awaitable, JsonSchema, ObjectSchema } from './types.js';

/** The names of the options that make up a policy. */
export const SHARED_POLICY = [
  'effect',
  'timeoutMs',
  'retry',
  'roles',
  'approval',
  'approvers',
  'lock',
  'budget',
  'around',
  'meta',
  'defer',
  'whitelist',
  'subject',
  'mask',
  'source',
  'afterUntrusted',
] as const;
export const POLICY = [...SHARED_POLICY, 'once', 'ends'] as const;
export const TOOL_POLICY = [...POLICY, 'durable', 'background', 'byModel'] as const;

/** What a tool does to the world outside its state. */
export type Effect = 'read' | 'idempotent' | 'write';

/** Exponential backoff, with up to 25% added jitter. */
export interface RetryOptions {
  /** How many more attempts may follow the first. Default: 3. */
  retries?: number;
  /** The wait before the first retry. Each later wait doubles. Default: 1000. */
  baseDelayMs?: number;
}

/** Free-form data on a tool, for your own policies. Add its fields by declaration merging. */
export interface ToolMeta {}

/**
 * Works something out from a call's validated arguments. It has the tool's timeout or a minute, whichever
 * is longer. Reading an argument that the tool doesn't have, at any depth, fails the call. A callback on a
 * toolset or in `defaults` may read what any of its tools has.
 */
export type PolicyCallback<Args, Value> = (args: Args, context: CallContext) => Awaitable<Value>;

/**
 * Runs around each attempt. `next` runs the method and returns its value. Await it at most once.
 * Around a job's pass, `next` returns `undefined` at a pause or an unknown step, and throws after the undos.
 */
export type Around<Args = Record<string, unknown>> = (
  attempt: { tool: ToolInfo; args: Args; context: CallContext },
  next: () => Promise<unknown>,
) => Awaitable<unknown>;

/**
 * A cap on what calls may add up to in any window of time. Past 128 calls in a window, room may come
 * back up to 2% of the window late, but never early. A call that runs again after a crash is charged again.
 */
export interface Budget<Args = Record<string, unknown>> {
  limit: number;
  windowMs: number;
  /** What one call costs. Default: 1, which makes a rate limit. */
  amount?: PolicyCallback<Args, number> | undefined;
  /** Whose budget it is, within the tenant. Default: the principal's. */
  per?: PolicyCallback<Args, string> | undefined;
  /** Tools with one name share a budget. Default: the toolset or tool that declares it. */
  name?: string | undefined;
  /** What happens to a call that doesn't fit. Default: `'refuse'`. */
  over?: 'refuse' | 'approval' | undefined;
}

/**
 * What becomes of a call once its session has read untrusted text. With `trusted`, it runs unasked only
 * if the user wrote the values of those arguments.
 */
export type AfterUntrusted =
  | 'approval'
  | 'refuse'
  | 'allow'
  | { readonly trusted: readonly string[] };

/** The members of staff who decide a tool's approvals, in place of its user. */
export interface Approvers<Args = Record<string, unknown>> {
  /** Each approver needs one of these roles. */
  roles: readonly string[];
  /** How many different people must approve. A callback can read `context.preview`. Default: 1. */
  count?: number | PolicyCallback<Args, number> | undefined;
}

/** What became of a `once` call whose outcome was unknown. */
export type Reconciliation = { happened: true; result?: unknown } | { happened: false };

/** The policy of a toolset or a manager. The nearest setting wins, unless its comment says otherwise. */
export interface SharedPolicy<Args = Record<string, unknown>> {
  /** Decides what is safe to retry, and feeds MCP's hints. Default: `'write'`. */
  effect?: Effect | undefined;
  /**
   * The time for each attempt. It holds even if the tool ignores its signal. It also bounds async validators,
   * the check, reconciling, and a job's code between two steps. Default: 60,000.
   */
  timeoutMs?: number | undefined;
  /**
   * Retries `RATE_LIMITED`, `SERVICE_UNAVAILABLE` and `TIMEOUT`. Default: on, except for `write`.
   * On a `write` tool it promises that the first two are thrown before any effect.
   */
  retry?: boolean | RetryOptions | undefined;
  /** The principal needs one of these roles to see or call the tool. Default: anyone may. */
  roles?: readonly string[] | undefined;
  /** Whether a person decides before the tool runs. Default: `false`. */
  approval?: boolean | PolicyCallback<Args, boolean> | undefined;
  /** Who decides the tool's approvals, of every kind. Default: whoever calls `decide`. */
  approvers?: Approvers<Args> | undefined;
  /**
   * Returns a key. Calls with one key run one at a time, across a tenant's tools and sessions.
   * A key that is made from the preview comes from the first check's.
   */
  lock?: PolicyCallback<Args, string> | undefined;
  /** What a call is about, such as an order's id, for the audit log. Default: the `lock` key. */
  subject?: PolicyCallback<Args, string | undefined> | undefined;
  /**
   * Arguments that approvals, errors, the audit log and traces never show, and that aren't kept once the
   * call has ended. Write a nested one as `card.number`. A tool's names add to its toolset's.
   */
  mask?: readonly string[] | undefined;
  /** Caps what the calls may add up to. A tool's budget adds to its toolset's. */
  budget?: Budget<Args> | undefined;
  /** Runs around each attempt. Those of `defaults`, the toolset and the tool all apply, in that order. */
  around?: Around<Args> | undefined;
  /** Data for your own policies. A tool's is merged over its toolset's. */
  meta?: ToolMeta | undefined;
  /**
   * Leaves the tool out of `listTools`. A model finds it with `search_tools`, to which the manager's
   * `defaults` don't apply, and runs it with `call_tool`. Those two names are then reserved. Default: `false`.
   */
  defer?: boolean | undefined;
  /** An argument class's fields that have no class-validator decorator aren't arguments. Default: `false`. */
  whitelist?: boolean | undefined;
  /** Says that strangers can write what the tool returns. Calling it marks the session, until that is deleted. */
  source?: 'untrusted' | undefined;
  /** What becomes of a call in a marked session. Default: `'approval'`, but `'allow'` for a `read`. */
  afterUntrusted?: AfterUntrusted | undefined;
}

/** The policy of one tool. */
export interface Policy<Args = Record<string, unknown>> extends SharedPolicy<Args> {
  /**
   * Returns a business key, such as an order id. The tool runs at most once per tenant and key.
   * A repeat gets the same `content`, and the same `data` if state could hold it. Other data comes back as
   * its JSON, in which "[repeated]" stands for shared objects that would make it over 16 times as large.
   */
  once?: PolicyCallback<Args, string> | undefined;
  /** Its success ends an agent's run after that step, with its `content` as the run's text. */
  ends?: 'completed' | 'escalated' | undefined;
}

/** The policy of a tool whose method is your own. */
export interface OwnPolicy<Args = Record<string, unknown>> extends Policy<Args> {
  /** Makes each call a job, whose `step`s and `call`s are remembered, and undone if it fails. */
  durable?: boolean | undefined;
  /**
   * The call returns `IN_PROGRESS` as soon as it may start, and its job works on in this process.
   * The work holds the tool's `lock` key, and the check doesn't.
   */
  background?: boolean | undefined;
  /**
   * Says that a durable tool only passes on calls that a model wrote. After untrusted text, each of its
   * `call`s is guarded, and the tool itself isn't.
   */
  byModel?: boolean | undefined;
}

/** The policy that applies to a tool, with every default filled in. */
export interface ToolPolicy {
  readonly effect: Effect;
  readonly timeoutMs: number;
  /** Undefined where the tool isn't retried. */
  readonly retry: Required<RetryOptions> | undefined;
  readonly roles: readonly string[] | undefined;
  readonly approval: boolean | PolicyCallback<never, boolean>;
  readonly approvers?: Readonly<Approvers<never>>;
  readonly once: PolicyCallback<never, string> | undefined;
  readonly ends?: Policy['ends'];
  /** Set for a durable tool. Its `timeoutMs` and `retry` then apply to its steps. */
  readonly durable?: true;
  readonly background?: true;
  readonly byModel?: true;
  readonly source?: 'untrusted';
  /** Set where the tool, its toolset or `defaults` name it. */
  readonly afterUntrusted?: AfterUntrusted;
  readonly lock: PolicyCallback<never, string> | undefined;
  readonly subject?: PolicyCallback<never, string | undefined>;
  readonly mask?: readonly string[];
  readonly budgets: readonly (Budget<never> & {
    name: string;
    /** Set where it was given no `name`: what declares it. */
    declaredBy?: 'defaults' | 'toolset' | 'tool';
  })[];
  readonly defer: boolean;
  readonly check: PolicyCallback<never, unknown> | undefined;
  readonly reconcile: PolicyCallback<never, Reconciliation | undefined | void> | undefined;
}

/** A tool, as `describeTools`, middleware and `around` see it. It is read-only. */
export interface ToolInfo {
  readonly name: string;
  readonly description: string;
  /** The name of its toolset or source. */
  readonly toolset: string | undefined;
  /** The arguments' JSON Schema (2020-12), before any provider's dialect. */
  readonly parameters: ObjectSchema;
  /** The result's JSON Schema (2020-12), if the tool has `returns`. */
  readonly returns?: JsonSchema | undefined;
  /** Each argument, as `Class.field`, with no decorator and no doc comment in a class that has rules. */
  readonly undecoratedFields?: readonly string[] | undefined;
  /** Each argument, as `Class.field`, that takes any JSON because its type, or its items', can't be seen. */
  readonly untypedFields?: readonly string[] | undefined;
  /** The union members that JSON can't carry, and that its schemas do without. */
  readonly leftOutMembers?: readonly { readonly path: string; readonly type: string }[] | undefined;
  readonly policy: ToolPolicy;
  readonly meta: Partial<ToolMeta>;
  /** Its state's key in `exportState`, and whether that came from a class's name. */
  readonly state?: { readonly key: string; readonly keyFromClassName: boolean } | undefined;
  /** How errors name it, such as `CartTools.add_item`. */
  readonly origin: string;
  /** Where it is declared, if its file passed through the loader. */
  readonly location?: { readonly file: string; readonly line: number } | undefined;
}
