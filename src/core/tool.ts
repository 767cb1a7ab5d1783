import type { CallContext } from './context.js';
import type { ModelCalls } from './model-calls.js';
import type { Parameters, Returns } from './parameters.js';
import type { OwnPolicy, PolicyCallback, SharedPolicy, ToolPolicy } from './policy.js';
import type { Constructor } from './types.js';

/**
 * Turns stored state of one version into the next. It gets plain data, with no defaults filled in.
 * Fields that the last migration leaves out get their defaults afterwards.
 */
// oxlint-disable-next-line no-explicit-any -- the old shape has no type any more, and users may give it one
export type Migration = (old: any) => object;

/** The inner state that a tool works on. */
export interface StateSpec {
  readonly key: string;
  /** The class, where the state has one. */
  readonly type: Constructor | undefined;
  /** Whether the key came from a class name, so that a rename would orphan what is stored. */
  readonly keyFromClassName: boolean;
  /** Makes a fresh initial value. */
  readonly create: () => object;
  /** The state's version is their number. */
  readonly migrations: readonly Migration[];
}

/** The call-scoped providers of one attempt. */
export interface CallDependencies {
  /** Settles once they are all made. */
  readonly ready: Promise<void>;
  /** Disposes of those that were. */
  close(): Promise<void>;
}

/** The `ToolError`s that such providers threw. They refuse the caller's locals, rather than the call. */
export const providerRefusals: WeakSet<object> = new WeakSet();

/** What methods, functions and remote tools all become before the manager sees them. */
export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  /** The name of the toolset or remote server that it belongs to. */
  readonly toolset: string | undefined;
  /** How errors name it, such as `CartTools.add_item`. */
  readonly origin: string;
  /** Where it is declared, if its file passed through the loader. */
  readonly location: { readonly file: string; readonly line: number } | undefined;
  readonly parameters: Parameters;
  readonly returns?: Returns | undefined;
  /** Makes the result of what `run` gave, for a tool that has no `returns`. */
  readonly serialise?: ((returned: unknown) => unknown) | undefined;
  /** Its own policy, without its toolset's or the manager's. */
  readonly policy: OwnPolicy<never>;
  /** Its toolset's policy, and the arguments of all the tools that share that. */
  readonly shared?: { policy: SharedPolicy<never>; parameters: readonly Parameters[] };
  /** Runs on every pass, once the arguments are parsed. It refuses the caller by throwing a `ToolError`. */
  readonly authorize?: PolicyCallback<never, unknown> | undefined;
  /** Wraps each step of a durable tool, as its host has wrapped `run`. */
  readonly wrapStep?: (step: ToolSpec['run']) => ToolSpec['run'];
  readonly calls?: ModelCalls | undefined;
  readonly check?: ToolPolicy['check'];
  readonly reconcile?: ToolPolicy['reconcile'];
  readonly state: StateSpec | undefined;
  /** Whether `run` reads its context. None is made otherwise. */
  readonly usesContext: boolean;
  /** Set where `run` needs call-scoped providers. It starts making them, for a `run` with this context and these arguments. */
  readonly open?: ((context: CallContext, args: object) => CallDependencies) | undefined;
  run(args: object, state: object | undefined, context: CallContext | undefined): unknown;
}
