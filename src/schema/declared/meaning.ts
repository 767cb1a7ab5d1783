import type { JsonSchema } from '../../core/types.js';
import type { Check, Plan, Scalar } from '../plan/plan.js';

export type RuleType = 'string' | 'number' | 'integer' | 'boolean' | 'date' | 'array' | 'object';

/** A check, with its keywords where JSON Schema can express it. */
export interface Constraint extends Check {
  keywords?: JsonSchema | undefined;
  /** The keywords say only part of it, so the description says it too. */
  partial?: boolean;
}

/** What a built-in rule of class-validator asks for. */
export interface Meaning {
  /** The only type that can pass. */
  type?: RuleType;
  /** The rule names the type, so it wins over the annotation. */
  declares?: boolean;
  /** The only values that pass. */
  values?: readonly Scalar[];
  remark?: string | undefined;
  constraints?(plan: Plan): Constraint[];
}

/** A built-in rule as it was used. */
export interface Rule {
  /** The decorator's arguments. */
  args: readonly unknown[];
  /** The library's own test. */
  passes(this: void, value: unknown): boolean;
}
