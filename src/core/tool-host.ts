// How a framework that has rules of its own for a method, such as Nest, takes part in its calls.
import type { CallContext } from './context.js';
import type { FieldShape } from './signature.js';
import type { ToolSpec } from './tool.js';
import type { Constructor } from './types.js';

/** The token of a manager's host, in its container. */
export const TOOL_HOST: unique symbol = Symbol.for('decotool.ToolHost');

export interface ToolHost {
  /** Whether a class is a toolset though it has no `@Toolset`. */
  claims?(type: unknown): boolean;
  /** Says how a method is served, or that it can't be a tool. */
  adopt(method: MethodFacts): HostedMethod | 'left out' | undefined;
  /** What to change in a tool of any kind, as it is added. */
  adapt?(spec: ToolSpec): Partial<ToolSpec>;
  /** Runs before the tools are read, and may add some. */
  refresh?(): void;
}

export interface MethodFacts {
  readonly type: Constructor;
  readonly key: string | symbol;
  readonly isStatic: boolean;
  readonly isRead: boolean;
  /** Such as `Orders.cancel`. */
  readonly where: string;
  /** The tool's name. */
  readonly name: string;
  readonly parameters: readonly ParameterFacts[];
  /** Its `@Check` and `@Reconcile` methods, which are given the arguments first. */
  readonly companions: readonly (string | symbol)[];
}

export interface ParameterFacts {
  /** Which of decotool's decorators it has. */
  readonly role: 'args' | 'param' | 'state' | 'context' | undefined;
  readonly source: FieldShape | undefined;
  readonly reflected: unknown;
}

/** A value that the model gives, as the host's decorators declare it. */
export interface HostInput {
  /** Its parameter. Without one, only the host reads the value. */
  readonly index: number | undefined;
  /** The part of a request that it is from. Within one, a name means one value. */
  readonly place: string;
  /** It is all of its place, so its fields are arguments. */
  readonly isWhole: boolean;
  readonly source: FieldShape;
  readonly reflected: unknown;
}

export interface HostedCall {
  readonly args: object;
  /** The validated value of each input. */
  readonly values: readonly unknown[];
  readonly context: CallContext;
}

export interface HostedMethod {
  readonly inputs: readonly HostInput[];
  /** The parameters that the host fills, those of its inputs too. */
  readonly fills: ReadonlySet<number>;
  /** For a tool that has no description of its own. */
  readonly description?: string | undefined;
  authorize?(this: void, call: HostedCall): unknown;
  /** Tells which call a context belongs to, before the toolset's instance is made for it. */
  enter?(args: object, context: CallContext): void;
  run(call: HostedCall, invoke: Invoke): unknown;
  /** Whether `run` has applied the method's `@SerializeOptions` itself. */
  serialises?(): boolean;
}

/** Calls the method, with the values of the parameters that the host fills. */
export type Invoke = (filled: ReadonlyMap<number, unknown>) => unknown;
