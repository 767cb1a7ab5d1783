import type { CallContext } from '../core/context.js';
import { TOOL_DEFINITION, type ToolDefinition } from '../core/definition.js';
import type { DurableContext } from '../core/durable.js';
import type { ToolError } from '../core/errors.js';
import type { ModelCalls } from '../core/model-calls.js';
import type { Policy, PolicyCallback, Reconciliation } from '../core/policy.js';
import type { Migration } from '../core/tool.js';
import type { Constructor, JsonSchema } from '../core/types.js';

/** The arguments that a `parameters` option gives: a class's instance, or a Standard Schema's output. */
type ArgsOf<Parameters> = Parameters extends {
  readonly '~standard': { readonly types?: infer Types };
}
  ? NonNullable<Types> extends { readonly output: infer Output }
    ? Output
    : Record<string, unknown>
  : Parameters extends Constructor<infer Instance>
    ? Instance
    : Record<string, unknown>;

/** A class's instance as plain data. */
type FieldsOf<Instance> = {
  [
    Key in keyof Instance as Instance[Key] extends (...args: never) => unknown ? never : Key
  ]: Instance[Key];
};

/** What a caller passes for a `parameters` option, or what a `returns` option leaves of a result. */
type DeclaredBy<Schema, Side extends 'input' | 'output', Otherwise> = Schema extends {
  readonly '~standard': { readonly types?: infer Types };
}
  ? NonNullable<Types> extends Record<Side, infer Value>
    ? Value
    : Otherwise
  : Schema extends Constructor<infer Instance>
    ? FieldsOf<Instance>
    : Otherwise;

type DataOf<Returns, Result> = undefined extends Returns
  ? Exclude<Awaited<Result>, ToolError>
  : DeclaredBy<Returns, 'output', unknown>;

type StateOf<State> = State extends Constructor<infer Instance> ? Instance : State;

/** The options of `defineTool`. */
export interface DefineToolOptions<
  Parameters,
  State,
  Args,
  Result = unknown,
  Returns = object,
> extends Policy<Args> {
  name: string;
  durable?: false | undefined;
  /** The call gives `IN_PROGRESS` as soon as it may start, and its job works on in this process. */
  background?: boolean | undefined;
  /** What the model reads. */
  description: string;
  /** An argument class, a JSON Schema, or a Standard Schema such as Zod's. Default: no arguments. */
  parameters?: Parameters;
  /** A class, a JSON Schema or a Standard Schema. The result is checked, and its other fields are dropped. */
  returns?: Returns | undefined;
  /** The initial value of `context.state`, or its class. Each session gets its own copy. */
  state?: State;
  /** Bring stored state up to date, oldest first. Add one when its shape changes, and never remove one. */
  migrations?: readonly Migration[] | undefined;
  /** Runs before a person is asked, and again just before `run`. It may refuse, or give a preview. */
  check?: (args: Args, context: CallContext & { readonly state: StateOf<State> }) => unknown;
  /** Finds out what became of a `once` call whose outcome is unknown. */
  reconcile?: PolicyCallback<Args, Reconciliation | undefined | void>;
  run(this: void, args: Args, context: CallContext & { readonly state: StateOf<State> }): Result;
}

/** The options of `defineTool` for a durable tool. It has no state, and nothing to reconcile. */
export interface DurableToolOptions<
  Parameters,
  Args,
  Result = unknown,
  Returns = object,
> extends Omit<
  DefineToolOptions<Parameters, undefined, Args, Result, Returns>,
  'durable' | 'state' | 'migrations' | 'reconcile' | 'run'
> {
  /** Makes each call a job, whose `step`s and `call`s are remembered, and undone if it fails. */
  durable: true;
  /** Says that it only passes on calls that a model wrote, each of which is then guarded in its place. */
  byModel?: boolean | undefined;
  /** With `byModel`: which tools the model reaches through this one, and how they are shown. */
  calls?: ModelCalls | undefined;
  run(this: void, args: Args, context: DurableContext): Result;
}

/** Declares a tool without a class. The manager checks it when it is added. */
export function defineTool<
  Parameters extends object | undefined = undefined,
  State extends object | undefined = undefined,
  Result = unknown,
  Returns extends object | undefined = object | undefined,
>(
  options:
    | DefineToolOptions<Parameters, State, ArgsOf<Parameters>, Result, Returns>
    | DurableToolOptions<Parameters, ArgsOf<Parameters>, Result, Returns>,
): ToolDefinition<DeclaredBy<Parameters, 'input', object>, DataOf<Returns, Result>>;
/** Declares a durable tool with a JSON Schema, whose arguments have the type that you give them. */
export function defineTool<
  Args extends object,
  _State extends undefined = undefined,
  Result = unknown,
  Returns extends object | undefined = object | undefined,
>(
  options: DurableToolOptions<JsonSchema & { '~standard'?: never }, Args, Result, Returns>,
): ToolDefinition<Args, DataOf<Returns, Result>>;
// The last overload is the one that `Parameters<typeof defineTool>` reads, so it is a plain tool's.
/** Declares a tool with a JSON Schema, whose arguments have the type that you give them. */
export function defineTool<
  Args extends object,
  State extends object | undefined = undefined,
  Result = unknown,
  Returns extends object | undefined = object | undefined,
>(
  options: DefineToolOptions<JsonSchema & { '~standard'?: never }, State, Args, Result, Returns>,
): ToolDefinition<Args, DataOf<Returns, Result>>;
export function defineTool(options: object): ToolDefinition {
  return { ...options, [TOOL_DEFINITION]: true } as ToolDefinition;
}
