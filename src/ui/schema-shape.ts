import { isObject } from './json-text.js';
import type { Schema } from './views.js';

/** A schema as a form needs it: references followed, and `null` set apart from the other choices. */
export interface Shape {
  schema: Schema;
  nullable: boolean;
  /** The alternatives, where there are several. */
  variants: Schema[];
}

const MOST_HOPS = 16;

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function shapeOf(raw: unknown, root: Schema): Shape {
  const schema = resolve(raw, root);
  const { anyOf, oneOf, ...own } = schema;
  const options = Array.isArray(own.type)
    ? own.type.map((type: unknown) => ({ type }))
    : listOf(anyOf ?? oneOf);
  if (options.length === 0) return { schema, nullable: false, variants: [] };

  const all = options.map((option) => merge(own, resolve(option, root)));
  const variants = all.filter(({ type }) => type !== 'null');
  const nullable = variants.length < all.length;
  if (variants.length === 1) return { schema: variants[0]!, nullable, variants: [] };
  if (variants.length > 0 && variants.every(choicesOf)) {
    const choices = new Set(variants.flatMap(choicesOf));
    return { schema: { ...own, enum: [...choices] }, nullable, variants: [] };
  }
  return { schema, nullable, variants };
}

export function choicesOf(schema: Schema): unknown[] | undefined {
  if ('const' in schema) return [schema.const];
  if (Array.isArray(schema.enum)) return schema.enum as unknown[];
  return schema.type === 'boolean' ? [true, false] : undefined;
}

const RULES = {
  minimum: '≥',
  exclusiveMinimum: '>',
  maximum: '≤',
  exclusiveMaximum: '<',
  multipleOf: 'multiple of',
  minLength: 'length ≥',
  maxLength: 'length ≤',
  minItems: 'items ≥',
  maxItems: 'items ≤',
  format: 'format',
  pattern: 'matches',
};

/** The type and its rules, in a line. */
export function summaryOf(schema: Schema): string {
  const rules = Object.entries(RULES)
    .filter(([keyword]) => keyword in schema)
    .map(([keyword, words]) => `${words} ${String(schema[keyword])}`);
  return [[schema.type ?? []].flat().map(String).join(' or '), ...rules]
    .filter(Boolean)
    .join(' · ');
}

function resolve(raw: unknown, root: Schema, hops = 0): Schema {
  if (!isObject(raw) || hops > MOST_HOPS) return {};
  const { $ref, allOf, ...own } = raw;
  const parts = [...(typeof $ref === 'string' ? [follow($ref, root)] : []), ...listOf(allOf)];
  return [...parts.map((part) => resolve(part, root, hops + 1)), own].reduce(merge);
}

/** The server leaves no reference but `#/$defs/name`, for a type that is recursive or much repeated. */
function follow(reference: string, { $defs }: Schema): unknown {
  return isObject($defs) ? $defs[reference.slice('#/$defs/'.length)] : undefined;
}

function merge(a: Schema, b: Schema): Schema {
  const merged: Schema = { ...a, ...b, required: [...listOf(a.required), ...listOf(b.required)] };
  if (isObject(a.properties) && isObject(b.properties)) {
    merged.properties = { ...a.properties, ...b.properties };
  }
  return merged;
}

/** Names one of a union's alternatives. */
export function titleOf(variant: Schema): string {
  if (typeof variant.title === 'string') return variant.title;
  if (!hasProperties(variant)) return summaryOf(variant) || 'any';
  const keys = Object.entries(variant.properties as Schema).map(([key, property]) => {
    const choices = isObject(property) ? choicesOf(property) : undefined;
    return choices?.length === 1 ? `${key}: ${JSON.stringify(choices[0])}` : key;
  });
  return `{ ${keys.join(', ')} }`;
}

export function hasProperties({ properties }: Schema): boolean {
  return isObject(properties) && Object.keys(properties).length > 0;
}

export function isList(schema: Schema): boolean {
  return schema.type === 'array' && !schema.prefixItems;
}
