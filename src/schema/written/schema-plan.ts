import { ConfigError } from '../../core/errors.js';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { defaultOf, resolveReference } from '../dialects/references.js';
import { discriminatorOf } from '../plan/discriminator.js';
import {
  ANY,
  type Definition,
  type Field,
  filler,
  isNothing,
  isScalar,
  jsonTypeOf,
  limitsLength,
  NOTHING,
  type Plan,
  resolved,
} from '../plan/plan.js';
import { checksOf, compilePattern, saysSomethingOf, TYPES, type TypeName } from './keywords.js';
import { DATE_MARK } from './standard-schema.js';

/** The keywords that a plan doesn't enforce. */
const LEFT_TO_AJV = [
  'not',
  'if',
  'contains',
  'propertyNames',
  'patternProperties',
  'dependentRequired',
  'dependentSchemas',
  'unevaluatedProperties',
  'unevaluatedItems',
  '$dynamicRef',
];

export interface SchemaPlan {
  /** It accepts all that the schema accepts, unchanged. */
  plan: Plan;
  /** It also refuses all that the schema refuses. */
  exact: boolean;
}

/** Reads a JSON Schema into a plan. A malformed one is a `ConfigError`. */
export function schemaPlan(schema: JsonSchema, where: string, fillDefaults: boolean): SchemaPlan {
  const planner = new Planner(where, fillDefaults);
  const plan = planner.plan(schema, { pointer: '#', base: schema });
  planner.refuseLoops();
  for (const parts of planner.intersections)
    parts.sort((a, b) => +limitsLength(b) - +limitsLength(a));
  const exact = planner.exact && planner.oneOfs.every(excludeEachOther);
  // Defaults go in on the way, unless a later check would see them.
  for (const field of planner.defaulted) {
    if (exact && !planner.looksInside) field.fill = filler(field.default);
    else field.fillLast = true;
  }
  return { plan, exact };
}

/** Where a subschema is, and the schema that its `#` refers to. */
interface Position {
  pointer: string;
  base: JsonSchema;
}

class Planner {
  exact = true;
  /** A check counts or compares the content of objects. */
  looksInside = false;
  readonly defaulted: Field[] = [];
  readonly intersections: Plan[][] = [];
  readonly oneOfs: Plan[][] = [];
  readonly #definitions = new Map<unknown, Definition>();

  constructor(
    readonly where: string,
    readonly fillDefaults: boolean,
  ) {}

  plan(schema: unknown, outer: Position): Plan {
    if (typeof schema === 'boolean') return schema ? ANY : NOTHING;
    if (!isRecord(schema)) this.#fail(outer.pointer, 'must be a schema: an object, true or false');
    const { $id, $ref } = schema;
    const position = typeof $id === 'string' ? { ...outer, base: schema } : outer;
    if (LEFT_TO_AJV.some((keyword) => keyword in schema)) this.exact = false;

    const parts = [this.#own(schema, position), ...this.#list(schema, 'allOf', position)];
    if (typeof $ref === 'string') parts.push(this.#reference($ref, position));
    for (const keyword of ['anyOf', 'oneOf']) {
      const options = this.#list(schema, keyword, position);
      if (options.length > 0) parts.push({ kind: 'union', options });
      if (options.length > 1 && keyword === 'oneOf') this.oneOfs.push(options);
    }
    const telling = parts.filter((part) => part !== ANY);
    if (telling.length <= 1) return telling[0] ?? ANY;
    // One part's repair could undo what another part has checked.
    this.exact = false;
    this.intersections.push(telling);
    return { kind: 'all', parts: telling };
  }

  /** A reference that comes back to itself without going into the value would never end. */
  refuseLoops(): void {
    const cleared = new Set<Definition>();
    const follow = (plan: Plan, open: Definition[]): void => {
      if (plan.kind === 'union') for (const option of plan.options) follow(option, open);
      if (plan.kind === 'all') for (const part of plan.parts) follow(part, open);
      if (plan.kind !== 'ref' || cleared.has(plan.definition)) return;
      if (open.includes(plan.definition)) this.#fail(plan.definition.name, 'only refers to itself');
      follow(plan.definition.plan, [...open, plan.definition]);
      cleared.add(plan.definition);
    };
    for (const definition of this.#definitions.values()) follow({ kind: 'ref', definition }, []);
  }

  #own(schema: JsonSchema, position: Position): Plan {
    if (DATE_MARK in schema) return { kind: 'date' };
    const declared = this.#types(schema, position);
    const values = 'const' in schema ? [schema['const']] : schema['enum'];
    if (values !== undefined) {
      if (!Array.isArray(values)) this.#fail(`${position.pointer}/enum`, 'must be an array');
      const plain = values.every(isScalar);
      if (!plain || ('const' in schema && 'enum' in schema)) this.exact = false;
      if (plain) {
        const fitting = values.filter((value) => this.#fits(value, schema, declared, position));
        return { kind: 'enum', values: fitting };
      }
    }
    if (!declared && !TYPES.some((type) => saysSomethingOf(schema, type))) return ANY;
    const types = declared ?? TYPES.filter((type) => type !== 'integer');
    const options = types.map((type) => this.#typed(type, schema, position));
    return options.length === 1 ? options[0]! : { kind: 'union', options };
  }

  #types({ type }: JsonSchema, position: Position): TypeName[] | undefined {
    if (type === undefined) return undefined;
    const types = [type].flat() as TypeName[];
    const unknown = types.findIndex((name) => !TYPES.includes(name));
    if (unknown !== -1) {
      const problem = `is ${JSON.stringify(types[unknown])}. Use one of ${TYPES.join(', ')}`;
      this.#fail(`${position.pointer}/type`, problem);
    }
    return types;
  }

  #fits(
    value: unknown,
    schema: JsonSchema,
    types: TypeName[] | undefined,
    position: Position,
  ): boolean {
    const type = jsonTypeOf(value);
    const typed =
      !types || types.includes(type) || (Number.isInteger(value) && types.includes('integer'));
    const checks = checksOf(schema, type, this.#failAt(position));
    return typed && checks.every((check) => check.test(value as never));
  }

  #typed(type: TypeName, schema: JsonSchema, position: Position): Plan {
    const found = checksOf(schema, type, this.#failAt(position));
    const checks = found.length > 0 ? found : undefined;
    if (checks && (type === 'object' || schema['uniqueItems'])) this.looksInside = true;
    if (type === 'object') return { ...this.#object(schema, position), checks };
    if (type !== 'array') return { kind: type, checks };
    const items = this.plan(schema['items'] ?? true, inside(position, 'items'));
    return { kind: 'array', prefix: this.#list(schema, 'prefixItems', position), items, checks };
  }

  #object(schema: JsonSchema, position: Position): Plan {
    const properties = this.#map(schema, 'properties', position);
    const names = schema['required'] ?? [];
    if (!Array.isArray(names) || names.some((name) => typeof name !== 'string')) {
      this.#fail(`${position.pointer}/required`, 'must be an array of names');
    }
    const required = new Set<string>(names);
    const rest = this.plan(
      schema['additionalProperties'] ?? true,
      inside(position, 'additionalProperties'),
    );
    const patterns = Object.entries(this.#map(schema, 'patternProperties', position)).map(
      ([source, inner]) => ({
        pattern: compilePattern(source, 'patternProperties', this.#failAt(position)),
        plan: this.plan(inner, inside(position, `patternProperties/${source}`)),
      }),
    );

    const fields = Object.entries(properties).map(([key, inner]): Field => {
      const plan = this.plan(inner, inside(position, `properties/${key}`));
      const value = this.fillDefaults ? defaultOf(inner, position.base) : undefined;
      return {
        key,
        property: key,
        plan,
        required: required.has(key),
        default: value,
      };
    });
    this.defaulted.push(...fields.filter((field) => field.default !== undefined));
    for (const key of required) {
      if (Object.hasOwn(properties, key)) continue;
      const plan = patterns.find(({ pattern }) => pattern.test(key))?.plan ?? rest;
      fields.push({ key, property: key, plan, required: true });
    }
    return {
      kind: 'object',
      fields,
      patterns,
      rest: isNothing(rest) ? undefined : rest,
      silentOnRest: schema['additionalProperties'] === undefined,
    };
  }

  #reference(ref: string, { pointer, base }: Position): Plan {
    const target = resolveReference(ref, base);
    if (target === undefined) {
      if (ref.startsWith('#/')) this.#fail(`${pointer}/$ref`, `is ${ref}, which isn't there`);
      this.exact = false;
      return ANY;
    }
    let definition = this.#definitions.get(target);
    if (!definition) {
      definition = { name: ref, plan: ANY };
      this.#definitions.set(target, definition);
      definition.plan = this.plan(target, { pointer: ref, base });
    }
    return { kind: 'ref', definition };
  }

  #list(schema: JsonSchema, keyword: string, position: Position): Plan[] {
    const list = schema[keyword] ?? [];
    if (!Array.isArray(list)) this.#fail(`${position.pointer}/${keyword}`, 'must be an array');
    return list.map((inner, index) => this.plan(inner, inside(position, `${keyword}/${index}`)));
  }

  #map(schema: JsonSchema, keyword: string, position: Position): JsonSchema {
    const map = schema[keyword] ?? {};
    if (!isRecord(map)) this.#fail(`${position.pointer}/${keyword}`, 'must be an object');
    return map;
  }

  #failAt(position: Position): (keyword: string, problem: string) => never {
    return (keyword, problem) => this.#fail(`${position.pointer}/${keyword}`, problem);
  }

  #fail(pointer: string, problem: string): never {
    throw new ConfigError(`${this.where}: in its JSON Schema, ${pointer} ${problem}.`);
  }
}

function inside(position: Position, step: string): Position {
  return { pointer: `${position.pointer}/${step}`, base: position.base };
}

function excludeEachOther(options: Plan[]): boolean {
  const objects = options.every((option) => resolved(option).kind === 'object');
  return objects && discriminatorOf(options)?.isExact === true;
}
