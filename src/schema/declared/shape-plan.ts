import { ConfigError } from '../../core/errors.js';
import type { FieldShape, TypeShape } from '../../core/signature.js';
import type { AbstractConstructor } from '../../core/types.js';
import { BOUNDS } from '../plan/checks.js';
import {
  ANY,
  type Definition,
  type Field,
  filler,
  NOTHING,
  type Plan,
  type Scalar,
} from '../plan/plan.js';

/** What reading a type needs from its surroundings. */
export interface TypeScope {
  /** The tool, and the way from it to here. */
  where: string;
  /** The plan of a class. `tag` is the discriminator that it is known by. */
  classPlan(this: void, type: AbstractConstructor, where: string, tag?: Tag): Plan;
  /** The recursive types that have been met. */
  shapes: Map<TypeShape, Definition>;
}

export function scopeAt({ classPlan, shapes }: TypeScope, where: string): TypeScope {
  return { where, classPlan, shapes };
}

export interface Tag {
  key: string;
  value: string;
  keep: boolean;
}

/** The plan of a type as it was written. What can't be expressed is left `unseen`. */
export function shapePlan(
  shape: TypeShape | undefined,
  definitions: Record<string, TypeShape> | undefined,
  scope: TypeScope,
): Plan {
  const inner = (type: TypeShape | undefined): Plan => shapePlan(type, definitions, scope);
  switch (shape?.kind) {
    case undefined:
      return { kind: 'unseen' };
    case 'unknown':
      return ANY;
    case 'literal':
      return { kind: 'enum', values: [shape.value] };
    case 'array':
      return { kind: 'array', items: inner(shape.items) };
    case 'tuple':
      return tuplePlan(shape.items.map(inner), shape.required, shape.rest && inner(shape.rest));
    case 'union':
      return withMemberNames(unionOf(shape.options.map(inner)), shape.options);
    case 'object':
      return {
        kind: 'object',
        fields: shape.fields.map((field) => plainField(field, inner(field.type))),
        rest: shape.rest && inner(shape.rest),
      };
    case 'ref': {
      const target = definitions?.[shape.name];
      if (!target) return { kind: 'unseen', reason: `${shape.name} has no definition` };
      let definition = scope.shapes.get(target);
      if (!definition) {
        definition = { name: shape.name, plan: ANY };
        scope.shapes.set(target, definition);
        definition.plan = inner(target);
      }
      return { kind: 'ref', definition };
    }
    case 'class': {
      const type = reachClass(shape.get);
      return type
        ? scope.classPlan(type, scope.where)
        : {
            kind: 'unseen',
            reason: `the class ${shape.name} is out of reach here (import it without \`type\`)`,
          };
    }
    case 'url':
      return { kind: 'unseen', reason: 'JSON has no URL' };
    case 'schema':
      return { kind: 'unseen', reason: `it needs the rules of ${shape.name}` };
    case 'context':
      throw new ConfigError(
        `${scope.where}: a ToolContext can't be an argument. Take it as a parameter with @Context().`,
      );
    case 'unsupported':
      return { kind: 'unseen', reason: `\`${shape.text}\`: ${shape.reason.replace(/\.$/, '')}` };
    default:
      return { kind: shape!.kind };
  }
}

function reachClass(get: (() => AbstractConstructor) | undefined): AbstractConstructor | undefined {
  try {
    return get?.();
  } catch {
    // Its declaration hasn't run yet.
    return undefined;
  }
}

function plainField(
  { name, optional, description, default: value }: FieldShape,
  plan: Plan,
): Field {
  return {
    key: name,
    property: name,
    plan,
    required: !optional,
    description,
    default: value,
    fill: filler(value),
  };
}

function tuplePlan(prefix: Plan[], required: number, rest: Plan | undefined): Plan {
  return {
    kind: 'array',
    prefix,
    items: rest ?? NOTHING,
    checks: [BOUNDS.minItems(required), ...(rest ? [] : [BOUNDS.maxItems(prefix.length)])],
    keywords: { minItems: required, ...(!rest && { maxItems: prefix.length }) },
  };
}

/** Tells the model what the values of a numeric enum stand for. */
function withMemberNames(plan: Plan, options: readonly TypeShape[]): Plan {
  const names = options.flatMap((option) =>
    option.kind === 'literal' && option.name ? `${option.value} is ${option.name}` : [],
  );
  return names.length > 0 ? { ...plan, remarks: [`${names.join(', ')}.`] } : plan;
}

/** A flat union, with its literals gathered into one enum. */
export function unionOf(plans: readonly Plan[]): Plan {
  const flat = plans.flatMap((plan) => (plan.kind === 'union' ? plan.options : plan));
  if (flat.some((plan) => plan.kind === 'any')) return ANY;
  const isLiteral = (plan: Plan): boolean =>
    plan.kind === 'enum' && !plan.checks && !plan.message && !plan.remarks;
  const literals = new Set<Scalar>(
    flat.flatMap((plan) => (plan.kind === 'enum' && isLiteral(plan) ? plan.values : [])),
  );
  const options = flat.filter((plan) => !isLiteral(plan));
  if (literals.has(true) && literals.has(false)) {
    literals.delete(true);
    literals.delete(false);
    options.unshift({ kind: 'boolean' });
  }
  if (literals.size > 0) options.unshift({ kind: 'enum', values: [...literals] });
  return options.length === 1 ? options[0]! : { kind: 'union', options };
}
