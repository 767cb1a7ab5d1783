import type { CallContext } from './context.js';
import type { ToolDefinition } from './definition.js';
import type { Effect } from './policy.js';
import type { DefinitionTypes, ToolArgs, ToolData, ToolName } from './tool-types.js';
import type { Awaitable, OutputSchema } from './types.js';

/** What the function of a step, or of an undo, is given. */
export interface StepContext {
  /** A key for the service that it calls. It differs for each job and step, and is the same for every try. */
  readonly idempotencyKey: string;
  /** Aborts when the step times out, or the job loses its lock. */
  readonly signal: AbortSignal;
}

/**
 * Takes back what a step or a child call did. It may run more than once, and may use `call`. If that
 * call needs approval, the job waits, and nothing withdraws the request.
 */
export type Undo<Value> = (value: Value, context: StepContext) => unknown;

/** The options of `step`. */
export interface StepSettings<Value = unknown> {
  /** A `'write'` runs at most once. The others are retried, and run again after a crash. Default: `'write'`. */
  effect?: Effect | undefined;
  /** Runs if the job later fails or is cancelled. */
  undo?: Undo<Value> | undefined;
}

/** The options of a job's `call`. */
export interface ChildSettings<Value = unknown> {
  /** Runs if the job later fails or is cancelled. */
  undo?: Undo<Value> | undefined;
  /** Says that a model wrote the call. The job's `only` and the guard on untrusted text apply, and it returns what a model would read. */
  byModel?: boolean | undefined;
}

/** What follows the tool in a job's `call`. The arguments may be left out if none is required. */
export type ChildArguments<Args, Data> = {} extends Args
  ? [args?: Args, settings?: ChildSettings<Data>]
  : [args: Args, settings?: ChildSettings<Data>];

/** A job's `call`. It returns the tool's `data`, or throws its failure as a `ToolError`. */
export interface ChildCall {
  (
    name: string,
    tool: string | ToolDefinition,
    args: object | string | undefined,
    settings: ChildSettings & { byModel: true },
  ): Promise<unknown>;
  <Definition extends ToolDefinition>(
    name: string,
    tool: Definition,
    ...rest: ChildArguments<
      DefinitionTypes<Definition>['args'],
      DefinitionTypes<Definition>['data']
    >
  ): Promise<DefinitionTypes<Definition>['data']>;
  <Name extends string>(
    name: string,
    tool: ToolName<Name>,
    ...rest: ChildArguments<ToolArgs<NoInfer<Name>>, ToolData<NoInfer<Name>>>
  ): Promise<ToolData<Name>>;
}

/** The options of a job's `ask`. */
export interface AskOptions<Answer = unknown> {
  /** What the user reads. */
  question: string;
  /** Validates and types the answer. */
  schema: OutputSchema<Answer>;
  /** Anything else that the page needs, such as the choices to draw. It is stored as JSON. */
  data?: unknown;
}

/**
 * The context of a tool with `durable: true`. After a pause or a crash its method runs again from
 * the top, so put every effect in a `step` or a `call`, each with a name of its own.
 */
export interface DurableContext extends CallContext {
  /** Runs a function, and remembers its value or its `ToolError`. The value may be whatever state can hold. */
  readonly step: <Value>(
    name: string,
    run: (context: StepContext) => Awaitable<Value>,
    settings?: StepSettings<NoInfer<Value>>,
  ) => Promise<Value>;
  /**
   * Calls another tool, with all its policies, and remembers the result. If that call waits, the job does.
   * In a race, and in the order of undoing, an approved call has finished when a pass takes in its result.
   */
  readonly call: ChildCall;
  /** Waits for the user's answer, and holds no process. If the question expires, it throws `CANCELLED`. */
  readonly ask: <Answer = Record<string, unknown>>(
    name: string,
    options: AskOptions<Answer>,
  ) => Promise<Answer>;
  /**
   * Waits for a time, counted from the pass that first reaches it, and holds no process. With 0 or less, it
   * doesn't pause. After a race with `ask`, the method has half a second to reach its next step or its end,
   * and a question that lost stays open until the method ends.
   */
  readonly sleep: (name: string, ms: number) => Promise<void>;
  /**
   * Says that the method is at work elsewhere, such as in a thread, and may yet ask for a step. Until
   * `work` settles, the job doesn't pause or time out. Nothing is remembered, so every pass does the work.
   */
  readonly busy: <Value>(work: Promise<Value>) => Promise<Value>;
  /** Whether an earlier pass made steps that this one has yet to reach. It must not decide which steps are made. */
  readonly isReplaying: () => boolean;
  /** When the job started. It is the same in every pass. */
  readonly startedAt: Date;
}
