import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { checkScope } from '../core/scope.js';
import type {
  Agent,
  AgentRun,
  Approval,
  CallOptions,
  Provider,
  Question,
  Scope,
  ToolManager,
  ToolResult,
} from '../index.js';

// A symbol from the global registry, so that a second copy of the package is recognised too.
const EVAL_TASK = Symbol.for('decotool.EvalTask');
const OPTIONS = [
  'name',
  'messages',
  'principal',
  'locals',
  'only',
  'providers',
  'approve',
  'answer',
  'check',
];

/** A conversation for `decotool eval` to hold with the agent, and what must be true after it. */
export interface EvalTask extends Pick<CallOptions, 'principal' | 'locals' | 'only'> {
  /** Unique among the tasks. Saved results are compared by it. */
  name: string;
  /** What the user says, in order. Each message is sent when the one before has been answered. */
  messages: readonly Parameters<Agent['run']>[0][];
  /** Replace the configuration's providers of the same tokens. */
  providers?: readonly Provider[] | undefined;
  /** How each request for approval is answered. Default: `false`, which denies it. One answer stands for all of a request's `approvers`. */
  approve?: EvalDecision | ((approval: Approval) => EvalDecision | Promise<EvalDecision>);
  /** Gives the user's answer to a tool's question. Without one, the question's job is cancelled. */
  answer?: ((question: Question) => object | undefined | Promise<object | undefined>) | undefined;
  /** Fails the trial by throwing, as an assertion does, or by giving `false`. */
  check: (trial: EvalTrial) => boolean | void | Promise<boolean | void>;
}

/** `true` approves and `false` denies. An object is passed to `tools.decide` as it is. */
export type EvalDecision = boolean | Parameters<ToolManager['decide']>[1];

/** What one trial of a task did, and what it left behind. It waits for background work, but not for a sleep. */
export interface EvalTrial {
  /** The agent's last answer. */
  text: string;
  /** How each message's run ended, and each run that a late result began. */
  runs: readonly AgentRun[];
  /** Every call, in the order that they were made. */
  calls: readonly EvalCall[];
  /** Every request for approval. */
  approvals: readonly Approval[];
  /** Every question that a tool asked. It is absent if there were none. */
  questions?: readonly Question[];
  /** The trial's manager, which is still open. */
  tools: ToolManager;
  /** The trial's session and principal, as in `tools.exportState(scope)`. */
  scope: Scope;
  /** Gives a service that the trial's tools used, by its token. */
  get: <T>(token: string | symbol | (abstract new (...args: never[]) => T)) => T;
}

/** One call of a trial. */
export interface EvalCall {
  name: string;
  /** The arguments as the model wrote them. They are `{}` if they weren't a JSON object. */
  args: Record<string, unknown>;
  /** For a call that needed approval and didn't get it, this is `APPROVAL_REQUIRED`. */
  result: ToolResult;
}

/** Declares a task for `decotool eval`. Export it, alone or in a list, from a file in `evals/`. */
export function defineEval(task: EvalTask): EvalTask {
  const where = typeof task?.name === 'string' ? `defineEval('${task.name}')` : 'defineEval';
  checkOptions(task, OPTIONS, where);
  const need = (holds: boolean, problem: string): void => {
    if (!holds) throw new ConfigError(`${where}: ${problem}`);
  };
  const { name, messages, principal, providers = [], approve = false, check } = task;
  need(isText(name), "`name` must be text, such as 'cancels a pending order'.");
  need(
    Array.isArray(messages) &&
      messages.length > 0 &&
      messages.every((message) => isText(message) || Array.isArray(message)),
    "`messages` must be a list of what the user says, such as ['Where is my order?'].",
  );
  need(Array.isArray(providers), '`providers` must be a list, as in the configuration.');
  need(
    ['boolean', 'function'].includes(typeof approve) ||
      typeof (approve as { approve?: unknown } | null)?.approve === 'boolean',
    '`approve` must be true, false, { approve, reason }, or a function that gives one of them.',
  );
  need(
    task.answer === undefined || typeof task.answer === 'function',
    "`answer` must be a function, such as (question) => ({ day: 'Friday' }).",
  );
  need(typeof check === 'function', '`check` must be a function: ({ calls, text }) => { … }.');
  checkScope({ principal });
  return Object.defineProperty({ ...task }, EVAL_TASK, { value: true });
}

export function isEvalTask(value: unknown): value is EvalTask {
  return typeof value === 'object' && value !== null && EVAL_TASK in value;
}

function isText(value: unknown): boolean {
  return typeof value === 'string' && value.trim() !== '';
}
