import type { Awaitable, Constructor, Json, JsonSchema } from '../../core/types.js';

/**
 * What one value must be. Every kind of declaration is read into a plan, and both the JSON Schema
 * and the parser are made from it. Plans are shared, so they are copied rather than changed.
 */
export type Plan = PlanBase &
  (
    | { kind: 'any' | 'null' | 'boolean' | 'string' | 'number' | 'integer' | 'date' }
    /** With no values, it accepts nothing. */
    | { kind: 'enum'; values: readonly Scalar[] }
    /** `items` is for what follows `prefix`. */
    | { kind: 'array'; prefix?: readonly Plan[]; items: Plan }
    | {
        kind: 'object';
        fields: readonly Field[];
        /** For undeclared keys, which are refused without it. */
        rest?: Plan;
        /** `rest` is there only because a JSON Schema doesn't mention undeclared keys. */
        silentOnRest?: boolean;
        /** For the undeclared keys that match. They win over `rest`. */
        patterns?: readonly { pattern: RegExp; plan: Plan }[];
        /** Undeclared keys pass but are then dropped, so a wrapper can't be meant as one. */
        dropsRest?: boolean;
        /** The class whose instance the value becomes. */
        type?: Constructor;
      }
    | { kind: 'union'; options: readonly Plan[] }
    | { kind: 'all'; parts: readonly Plan[] }
    | { kind: 'ref'; definition: Definition }
    /** A type that is not known yet. Unless a decorator fills it in, it is a `ConfigError`. */
    | { kind: 'unseen'; reason?: string }
  );

export type PlanOf<K extends Plan['kind']> = Plan & { kind: K };
export type Scalar = string | number | boolean | null;

interface PlanBase {
  checks?: readonly Check[];
  /** The checks that JSON Schema can express. */
  keywords?: JsonSchema;
  /** The others, as sentences for the description. */
  remarks?: readonly string[];
  /** For a value of the wrong type. */
  message?: Message | undefined;
}

/** A named plan, which may refer to itself. */
export interface Definition {
  name: string;
  plan: Plan;
}

/** A test of a value that already has the right type. */
export interface Check {
  test(this: void, value: never): boolean;
  /** It completes "expected …". */
  expected: string;
  message?: Message | undefined;
  /** It is a length limit. It runs first, and a value that breaks it is checked no further. */
  limit?: number | undefined;
}

/** The programmer's own words for a failure. `owner` is the object that holds the field. */
export type Message = (value: unknown, owner: object) => string | undefined;

/** A rule that may look at the other fields, or answer later. It gives the failures. */
export type OwnerRule = (value: unknown, owner: object) => Awaitable<RuleFailure[]>;

export interface RuleFailure {
  /** The item that failed, for a rule on each item. */
  index?: number | undefined;
  value: unknown;
  expected: string;
  message: Message | undefined;
}

export interface Field {
  /** The name that the model uses. */
  key: string;
  /** The name that the tool sees. Missing where the value is only checked. */
  property: string | undefined;
  plan: Plan;
  required: boolean;
  description?: string | undefined;
  /** The default that the schema shows. */
  default?: Json | undefined;
  /** Makes the value of an absent field, where no constructor does. */
  fill?: (() => unknown) | undefined;
  /** `default` is filled in once everything is validated. */
  fillLast?: boolean;
  missingMessage?: Message | undefined;
  transform?: Transform | undefined;
  rules?: readonly OwnerRule[] | undefined;
  /** Unless it holds, the field may be absent, and only `types` is enforced. */
  condition?: { holds(owner: object, value: unknown): boolean; types: Plan } | undefined;
}

export interface Transform {
  apply(value: unknown, input: object): unknown;
  /** It expects dates and nested objects to be instances already. */
  afterConversion: boolean;
}

export const ANY: Plan = { kind: 'any' };
export const ANY_OBJECT: Plan = { kind: 'object', fields: [], rest: ANY };
export const NOTHING: Plan = { kind: 'enum', values: [] };

export function isNothing(plan: Plan): boolean {
  return plan.kind === 'enum' && plan.values.length === 0;
}

export function limitsLength(plan: Plan): boolean {
  return resolved(plan).checks?.some(({ limit }) => limit !== undefined) ?? false;
}

export function isScalar(value: unknown): value is Scalar {
  const type = typeof value;
  return value === null || type === 'string' || type === 'number' || type === 'boolean';
}

/** Gives a fresh copy of a default for each call. */
export function filler(value: Json | undefined): (() => unknown) | undefined {
  if (value === undefined) return undefined;
  return typeof value === 'object' ? () => structuredClone(value) : () => value;
}

/** The plan behind any references. */
export function resolved(plan: Plan): Plan {
  return plan.kind === 'ref' ? resolved(plan.definition.plan) : plan;
}

export type JsonType = 'null' | 'boolean' | 'string' | 'number' | 'array' | 'object';

export function jsonTypeOf(value: unknown): JsonType {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : (typeof value as JsonType);
}

/** Whether some value of this JSON type fits the plan without repair. */
export function takes(plan: Plan, type: JsonType): boolean {
  switch (plan.kind) {
    case 'any':
      return true;
    case 'integer':
      return type === 'number';
    case 'date':
      return type === 'string';
    case 'enum':
      return plan.values.some((value) => jsonTypeOf(value) === type);
    case 'union':
      return plan.options.some((option) => takes(option, type));
    case 'all':
      return plan.parts.every((part) => takes(part, type));
    case 'ref':
      return takes(plan.definition.plan, type);
    default:
      return plan.kind === type;
  }
}

/** How deeply a value that fits can nest: `Infinity` for a recursive or free-form plan. */
export function depthOf(plan: Plan, known = new Map<Definition, number>()): number {
  const deepest = (plans: readonly Plan[]): number =>
    plans.reduce((depth, inner) => Math.max(depth, depthOf(inner, known)), 0);
  switch (plan.kind) {
    case 'any':
      return Infinity;
    case 'array':
      return 1 + deepest([...(plan.prefix ?? []), plan.items]);
    case 'object': {
      // A transform may be given anything.
      const inner = plan.fields.map((field) => (field.transform ? ANY : field.plan));
      const matched = plan.patterns?.map((entry) => entry.plan) ?? [];
      return 1 + deepest([...inner, ...matched, plan.rest ?? NOTHING]);
    }
    case 'union':
      return deepest(plan.options);
    case 'all':
      return deepest(plan.parts);
    case 'ref':
      if (!known.has(plan.definition)) {
        known.set(plan.definition, Infinity);
        known.set(plan.definition, depthOf(plan.definition.plan, known));
      }
      return known.get(plan.definition)!;
    default:
      return 0;
  }
}
