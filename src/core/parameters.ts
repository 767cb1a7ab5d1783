import type { Limits } from './limits.js';
import type { JsonSchema, ObjectSchema } from './types.js';

export type ArgumentLimits = Pick<Limits, 'argumentBytes' | 'argumentDepth'>;

/** Arguments that a tool may run with. `value` shares nothing with the input or another call. */
export interface Accepted {
  ok: true;
  value: object;
  repairs: string[] | undefined;
}

/** Arguments that are refused, in words that let a model fix them. */
export interface Refused {
  ok: false;
  code: 'INVALID_JSON' | 'VALIDATION_ERROR' | 'LIMIT_EXCEEDED';
  message: string;
  suggestion?: string;
  /** What was repaired before the rest was refused. */
  repairs?: string[] | undefined;
}

export type Parsed = Accepted | Refused;

/** The names that the validated arguments, or an object inside them, can have. */
export interface ArgumentNames {
  readonly declared: readonly string[];
  /** Whether the declaration allows other names too. */
  readonly open: boolean;
  field(name: string): ArgumentNames;
  items(): ArgumentNames;
}

/** A tool's schema and its parser, which come from one reading of its declaration. */
export interface Parameters {
  /** Plain JSON Schema (2020-12), before any provider's dialect. */
  readonly schema: ObjectSchema;
  /**
   * Parses, repairs and validates JSON text or a value. It returns a promise only where an async
   * rule ran, and it throws only what a user's rule, transform or constructor threw.
   */
  parse(input: unknown, limits: ArgumentLimits): Parsed | Promise<Parsed>;
  names(): ArgumentNames;
  /** Each `Class.field` that has no decorator and no doc comment, in a class that has rules. */
  undecoratedFields(): string[];
  /** Each `Class.field` whose type, or whose items' type, can't be seen. */
  untypedFields(): string[];
  leftOutMembers(): LeftOutMember[];
}

/** A member of a union that JSON can't carry, such as the `RegExp` of `string | RegExp`. */
export interface LeftOutMember {
  /** Where the union is, such as `filter.name`. A result's paths start with `result`. */
  readonly path: string;
  readonly type: string;
}

/** A result with only its declared fields, or a line for each way in which it doesn't fit. */
export type CheckedResult = { ok: true; value: unknown } | { ok: false; issues: string[] };

/** What a tool's `returns` option declares. */
export interface Returns {
  /** Plain JSON Schema (2020-12). */
  readonly schema: JsonSchema;
  leftOutMembers(): LeftOutMember[];
  check(result: unknown): CheckedResult | Promise<CheckedResult>;
}
