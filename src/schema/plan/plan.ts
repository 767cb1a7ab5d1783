import type {
  AbstractConstructor,
  Awaitable,
  Constructor,
  Json,
  JsonSchema,
} from '../../core/types.js';
import type { Message, Reader } from '../parse/reading.js';

export type { Message };

/**
 * What one value must be. Every kind of declaration is read into a plan, and both the JSON Schema
 * and the parser are made from it. Plans are shared, so they are copied rather than changed.
 */
export type Plan = PlanBase &
  (
    | { kind: 'any' | 'null' | 'boolean' | 'string' | 'number' | 'integer' | 'date' | 'url' }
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
        /** The class's fields that nothing marks as arguments, though others have rules. */
        undecorated?: readonly string[];
        /** The class's fields that are `untyped`. */
        untyped?: readonly string[];
        /** The class whose class-transformer rules decide what a result keeps. */
        shownAs?: AbstractConstructor;
        /** Hears of each undeclared key that is dropped from a result. */
        onDropped?: (key: string) => void;
      }
    | { kind: 'union'; options: readonly Plan[] }
    | { kind: 'all'; parts: readonly Plan[] }
    | { kind: 'ref'; definition: Definition }
    /** A type that is not known yet. Unless a decorator fills it in, it is a `ConfigError`. */
    | { kind: 'unseen'; reason?: string; error?: Error }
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
  /** What a large schema calls it, if it is repeated. */
  name?: string;
  /** The members of its union that JSON can't carry, as they were written. */
  leftOut?: readonly string[];
}

/** A named plan, which may refer to itself. */
export interface Definition {
  name: string;
  plan: Plan;
  /** Where the type is that of a schema, such as Zod's: what is listed for it, and what reads it. */
  written?: { schema: JsonSchema; definitions: Record<string, JsonSchema>; read: Reader };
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
  /** For what its transform makes of text, where only the annotation says that the field is text. */
  parsed?: Plan | undefined;
  /** Its transform makes a value when none is given, so the model may leave it out. */
  supplied?: boolean;
  /** Its type, or its items', can't be seen, so any JSON is taken there. */
  untyped?: boolean;
  /** Takes a result's field from the object that the tool returned. */
  take?: (owner: object) => unknown;
  rules?: readonly OwnerRule[] | undefined;
  /** Unless it holds, the field may be absent, and only `types` is enforced. */
  condition?: { holds(owner: object, value: unknown): boolean; types: Plan } | undefined;
}

export interface Transform {
  /** The field's key in the object that a model gives. */
  key: string;
  apply(value: unknown, input: object): unknown;
  /** It expects dates and nested objects to be instances already. */
  afterConversion: boolean;
  /** It runs for an absent field too, as it does with `@Expose`. */
  whenAbsent: boolean;
}

export const ANY: Plan = { kind: 'any' };
export const ANY_OBJECT: Plan = { kind: 'object', fields: [], rest: ANY };
export const NOTHING: Plan = { kind: 'enum', values: [] };

export function isNothing(plan: Plan): boolean {
  return plan.kind === 'enum' && plan.values.length === 0;
}

export function limitsLength(plan: Plan): boolean {
  return casesOf(plan).some(({ checks }) => checks?.some(({ limit }) => limit !== undefined));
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

/** The plans of its unions' options and its intersections' parts, or else the plan itself. */
export function casesOf(plan: Plan): Plan[] {
  const target = resolved(plan);
  if (target.kind === 'union') return target.options.flatMap(casesOf);
  return target.kind === 'all' ? target.parts.flatMap(casesOf) : [target];
}

export const JSON_TYPES = ['null', 'boolean', 'string', 'number', 'array', 'object'] as const;
export type JsonType = (typeof JSON_TYPES)[number];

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
    case 'url':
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

/** The plans directly inside a plan, and the one that it refers to. */
function innerPlans(plan: Plan): readonly Plan[] {
  switch (plan.kind) {
    case 'array':
      return [...(plan.prefix ?? []), plan.items];
    case 'object':
      return [
        // A transform may be given anything.
        ...plan.fields.flatMap((field) => (field.transform ? [field.plan, ANY] : field.plan)),
        ...(plan.patterns ?? []).map((entry) => entry.plan),
        plan.rest ?? NOTHING,
      ];
    case 'union':
      return plan.options;
    case 'all':
      return plan.parts;
    default:
      return plan.kind === 'ref' ? [plan.definition.plan] : [];
  }
}

/** A plan and every plan that it leads to. */
export function allPlans(plan: Plan): Plan[] {
  const found = new Set([plan]);
  for (const outer of found) for (const inner of innerPlans(outer)) found.add(inner);
  return [...found];
}

/** How deeply a value that fits can nest: `Infinity` for a recursive or free-form plan. */
export function depthOf(plan: Plan, known = new Map<Plan, number>()): number {
  if (plan.kind === 'any' || (plan.kind === 'ref' && plan.definition.written)) return Infinity;
  if (!known.has(plan)) {
    known.set(plan, Infinity);
    const deepest = innerPlans(plan).reduce((most, one) => Math.max(most, depthOf(one, known)), 0);
    known.set(plan, deepest + Number(plan.kind === 'array' || plan.kind === 'object'));
  }
  return known.get(plan)!;
}
