import { isDeepStrictEqual } from 'node:util';
import { type JsonSchema, setOwn } from '../../core/types.js';
import { freeName, shareRepeats } from '../dialects/share-repeats.js';
import {
  type Definition,
  type Field,
  isNothing,
  jsonTypeOf,
  type Plan,
  type PlanOf,
  resolved,
  type Scalar,
} from './plan.js';

/** The JSON Schema of a plan. What refers to itself goes in `$defs`, as does what a large one repeats. */
export function emitSchema(plan: Plan): JsonSchema {
  const emitter = new Emitter();
  const schema = emitter.emit(
    plan.kind === 'ref' && plan.definition.written ? plan : resolved(plan),
  );
  if (Object.keys(emitter.definitions).length > 0) schema['$defs'] = emitter.definitions;
  return shareRepeats(schema, emitter.typeNames);
}

class Emitter {
  readonly names = new Map<Definition, string>();
  readonly definitions: Record<string, JsonSchema> = {};
  /** What each schema is called in the source, the innermost first. */
  readonly typeNames: [JsonSchema, string][] = [];
  readonly #open = new Set<Definition>();
  readonly #emitted = new Map<Plan, JsonSchema>();

  /** A plan is written once, and its uses share all but the outermost object. */
  emit(plan: Plan): JsonSchema {
    let schema = this.#emitted.get(plan);
    if (!schema) {
      schema = described(Object.assign(this.#type(plan), plan.keywords), plan.remarks?.join(' '));
      this.#emitted.set(plan, schema);
      if (plan.name) this.typeNames.push([schema, plan.name]);
    }
    return { ...schema };
  }

  #type(plan: Plan): JsonSchema {
    switch (plan.kind) {
      case 'any':
      case 'unseen':
        return {};
      case 'date':
        return { type: 'string', format: 'date-time' };
      case 'url':
        return { type: 'string', format: 'uri' };
      case 'enum':
        return enumSchema(plan.values);
      case 'array':
        return this.#array(plan);
      case 'object':
        return this.#object(plan);
      case 'union':
        return { anyOf: plan.options.map((option) => this.emit(option)) };
      case 'all':
        return { allOf: plan.parts.map((part) => this.emit(part)) };
      case 'ref':
        return this.#reference(plan.definition);
      default:
        return { type: plan.kind };
    }
  }

  #array({ prefix, items }: PlanOf<'array'>): JsonSchema {
    const schema: JsonSchema = { type: 'array' };
    const first = prefix?.map((item) => this.emit(item)) ?? [];
    const rest = isNothing(items) ? false : this.emit(items);
    // Draft 7 and strict modes have no `prefixItems`, and a tuple of one type needs only its length.
    const common = rest || first[0];
    if (first.every((item) => isDeepStrictEqual(item, common))) schema['items'] = common ?? false;
    else Object.assign(schema, { prefixItems: first, items: rest });
    return schema;
  }

  #object({ fields, rest }: PlanOf<'object'>): JsonSchema {
    const schema: JsonSchema = { type: 'object' };
    const properties: JsonSchema = {};
    const required: string[] = [];
    for (const field of fields) {
      setOwn(properties, field.key, this.#field(field));
      if (field.required && !field.condition && !field.supplied) required.push(field.key);
    }
    if (fields.length > 0 || !rest) schema['properties'] = properties;
    if (required.length > 0) schema['required'] = required;
    schema['additionalProperties'] = rest ? rest.kind === 'any' || this.emit(rest) : false;
    return schema;
  }

  #field(field: Field): JsonSchema {
    const schema = described(this.emit(field.plan), field.description);
    if (field.default !== undefined) schema['default'] = structuredClone(field.default);
    return schema;
  }

  #reference(definition: Definition): JsonSchema {
    if (definition.written) {
      Object.assign(this.definitions, definition.written.definitions);
      return { ...definition.written.schema };
    }
    if (this.#open.has(definition)) this.#name(definition);
    if (!this.names.has(definition)) {
      this.#open.add(definition);
      const schema = this.emit(definition.plan);
      this.#open.delete(definition);
      this.typeNames.push([{ ...schema }, definition.name]);
      if (!this.names.has(definition)) return schema;
      this.definitions[this.names.get(definition)!] = schema;
    }
    return { $ref: `#/$defs/${this.names.get(definition)}` };
  }

  /** Two classes may share a name. */
  #name(definition: Definition): void {
    if (this.names.has(definition)) return;
    const stem = definition.name.replace(/\W+/g, '_') || 'Type';
    this.names.set(definition, freeName(stem, new Set(this.names.values())));
  }
}

function enumSchema(values: readonly Scalar[]): JsonSchema {
  if (values.length === 0) return { not: {} };
  const type = jsonTypeOf(values[0]);
  if (values.some((value) => jsonTypeOf(value) !== type)) {
    const types = [...new Set(values.map(jsonTypeOf))];
    return { anyOf: types.map((one) => enumSchema(values.filter((v) => jsonTypeOf(v) === one))) };
  }
  if (type === 'null') return { type };
  return { type: values.every(Number.isInteger) ? 'integer' : type, enum: [...values] };
}

/** Puts text before the description that a schema has. */
function described(schema: JsonSchema, text: string | undefined): JsonSchema {
  if (!text) return schema;
  const existing = schema['description'] as string | undefined;
  const stop = /[.!?:。]$/.test(text) ? '' : '.';
  schema['description'] = existing ? `${text}${stop} ${existing}` : text;
  return schema;
}
