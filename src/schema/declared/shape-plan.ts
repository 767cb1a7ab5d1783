import { ConfigError } from '../../core/errors.js';
import type { FieldShape, TypeShape } from '../../core/signature.js';
import type { AbstractConstructor } from '../../core/types.js';
import { BOUNDS, lenientRegExp, patternCheck } from '../plan/checks.js';
import {
  ANY,
  type Definition,
  type Field,
  filler,
  NOTHING,
  type Plan,
  type Scalar,
} from '../plan/plan.js';
import { schemaDefinition } from '../written/read-schema.js';

/** What a class is read as: arguments, only those of them that have rules, or a result. */
export type ClassUse = 'arguments' | 'whitelist' | 'result';

/** What reading a type needs from its surroundings. */
export interface TypeScope {
  /** The tool, and the way from it to here. */
  where: string;
  use: ClassUse;
  /** The plan of a class. `tag` is the discriminator that it is known by. `use` overrides the scope's. */
  classPlan(this: void, type: AbstractConstructor, where: string, tag?: Tag, use?: ClassUse): Plan;
  /** The plans of the signatures' definitions that have been met. */
  shapes: Map<TypeShape, Plan>;
}

export function scopeAt({ use, classPlan, shapes }: TypeScope, where: string): TypeScope {
  return { where, use, classPlan, shapes };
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
    case 'string':
      if (!shape.pattern) return { kind: 'string' };
      return {
        kind: 'string',
        checks: [patternCheck(lenientRegExp(shape.pattern))],
        keywords: { pattern: shape.pattern },
      };
    case 'literal':
      return { kind: 'enum', values: [shape.value] };
    case 'array':
      return { kind: 'array', items: inner(shape.items) };
    case 'tuple':
      return tuplePlan(shape.items.map(inner), shape.required, shape.rest && inner(shape.rest));
    case 'union':
      return unionPlan(shape.options, inner);
    case 'object':
      return {
        kind: 'object',
        fields: shape.fields.map((field) => plainField(field, inner(field.type))),
        rest: shape.rest && inner(shape.rest),
        ...(shape.keys && keyRule(shape.keys, shape.fields)),
      };
    case 'ref':
    case 'shared': {
      const { kind, name } = shape;
      const target = definitions?.[name];
      if (!target) return { kind: 'unseen', reason: `${name} has no definition` };
      const known = scope.shapes.get(target);
      if (known) return known;
      if (kind === 'shared') {
        scope.shapes.set(target, { ...inner(target), name });
      } else {
        const definition: Definition = { name, plan: ANY };
        scope.shapes.set(target, { kind, definition });
        definition.plan = inner(target);
      }
      return scope.shapes.get(target)!;
    }
    case 'class': {
      const type = reach(shape.get);
      return type
        ? scope.classPlan(type, scope.where)
        : {
            kind: 'unseen',
            reason: `the class ${shape.name} is out of reach here (import it without \`type\`)`,
          };
    }
    case 'schema':
      return schemaTypePlan(shape, scope);
    case 'context':
      throw new ConfigError(
        `${scope.where}: a ToolContext can't be an argument. Take it as a parameter with @Context().`,
      );
    case 'unsupported':
      return { kind: 'unseen', reason: `\`${shape.text}\`: ${shape.reason.replace(/\.$/, '')}` };
    case 'omitted':
      return NOTHING;
    default:
      return { kind: shape!.kind };
  }
}

function unionPlan(options: readonly TypeShape[], read: (shape: TypeShape) => Plan): Plan {
  const plan = withMemberNames(unionOf(options.map(read)), options);
  const leftOut = options.flatMap((option) => (option.kind === 'omitted' ? option.text : []));
  return leftOut.length > 0 ? { ...plan, leftOut } : plan;
}

/** A field's decorators may stand in for a schema that can't be used, so its error waits for them. */
function schemaTypePlan(shape: TypeShape & { kind: 'schema' }, { use, where }: TypeScope): Plan {
  try {
    const schema = reachSchema(shape, where);
    return {
      kind: 'ref',
      definition: schemaDefinition(schema, shape.name, use === 'result' ? use : 'part', where),
    };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return { kind: 'unseen', error };
  }
}

/** The type alone would lose the schema's rules, so a schema that is out of reach is an error. */
export function reachSchema({ name, get }: TypeShape & { kind: 'schema' }, where: string): object {
  const schema = reach(get);
  if (schema) return schema;
  throw new ConfigError(
    `${where}: its type comes from the schema ${name}, which is out of reach here, so its rules would be lost. ` +
      `Export ${name}, import it without \`type\`, and write @Args(${name}) or z.infer<typeof ${name}>.`,
  );
}

function reach<T>(get: (() => T) | undefined): T | undefined {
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

/** The keys of `Record<number, T>` and the like. */
function keyRule(
  source: string,
  fields: FieldShape[],
): Pick<Plan, 'checks' | 'keywords' | 'remarks'> {
  const pattern = lenientRegExp(source);
  const fits = (key: string): boolean =>
    pattern.test(key) || fields.some(({ name }) => name === key);
  const expected = `${fields.length > 0 ? 'other ' : ''}keys matching /${source}/`;
  return {
    checks: [{ test: (value: object) => Object.keys(value).every(fits), expected }],
    ...(fields.length > 0
      ? { remarks: [`Takes ${expected}.`] }
      : { keywords: { propertyNames: { pattern: source } } }),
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
