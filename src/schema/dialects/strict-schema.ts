import { isRecord, type JsonSchema } from '../../core/types.js';
import { jsonTypeOf } from '../plan/plan.js';
import { describeKeywords, type Rule } from './describe-keywords.js';
import { conditionalProperties, mergeAllOf, unionOf } from './merge-all-of.js';
import { acceptsNull, orNull } from './nullable.js';
import type { StrictDialect } from './strict-dialects.js';
import { ANNOTATIONS, listOf, mapValues, propertiesOf, without } from './subschemas.js';

/** Thrown where strict mode would keep a model from making a call that the tool accepts. */
export class Inexpressible extends Error {
  constructor(path: string, problem: string) {
    super(`${path ? `\`${path}\`` : 'the argument object'} ${problem}`);
  }
}

/** Thrown where the schema is past one of strict mode's size limits. */
export class TooLarge extends Inexpressible {}

interface Position {
  dialect: StrictDialect;
  /** The whole schema, which references point into. */
  root: JsonSchema;
  isRecursive: (reference: unknown) => boolean;
  path: string;
  /** How many objects enclose it. */
  level: number;
}

/** Rewrites a schema for strict mode. A rule that the dialect lacks goes into the description. */
export function strictSchema(source: unknown, position: Position): JsonSchema {
  if (!isRecord(source)) throw new Inexpressible(position.path, 'has no type');
  const schema = mergeAllOf(source);
  const { shape, used } = shapeOf(schema, position);
  const branches = used.includes('type') ? listOf(shape.anyOf).filter(isRecord) : [];
  const labels: JsonSchema = {};
  const rules: Rule[] = [];
  for (const keyword in schema) {
    if (keyword === 'title' || keyword === 'description') labels[keyword] = schema[keyword];
    else if (keyword in shape || used.includes(keyword)) continue;
    else if (!branches.some((branch) => keyword in branch)) rules.push([keyword, schema[keyword]]);
  }
  const described = describeKeywords(labels, rules);
  // A reference may have no keywords beside it.
  const wrap = '$ref' in shape && Object.keys(described).length > 0;
  return Object.assign(wrap ? { anyOf: [shape] } : shape, described);
}

/** The schema's structure, and the keywords that it stands for beyond those that it has. */
function shapeOf(schema: JsonSchema, position: Position): { shape: JsonSchema; used: string[] } {
  if ('$ref' in schema) return { shape: referenceShape(schema, position), used: [] };
  if ('enum' in schema || 'const' in schema) {
    return { shape: literalShape(schema, position), used: [] };
  }
  const union = ['anyOf', 'oneOf'].find((keyword) => keyword in schema);
  const types = typesOf(schema);
  if (union && !hasOwnStructure(schema, types)) {
    const shared = without(schema, [union, ...ANNOTATIONS]);
    const anyOf = listOf(schema[union])
      .filter((branch) => branch !== false)
      .map((branch) => strictSchema({ allOf: [branch, shared] }, position));
    return { shape: { anyOf }, used: [union, ...Object.keys(shared)] };
  }

  const shapes = types.map((type) => typedShape(type, schema, position));
  const [first] = shapes;
  if (!first) throw new Inexpressible(position.path, 'has no type');
  if (shapes.length === 1) return { shape: first, used: [] };
  return { shape: { anyOf: shapes }, used: ['type'] };
}

function typesOf(schema: JsonSchema): string[] {
  if ('type' in schema) return listOf(schema.type).map(String);
  if ('properties' in schema) return ['object'];
  return 'items' in schema ? ['array'] : [];
}

/** Whether a union beside these types only adds rules, such as "one of these keys is required". */
function hasOwnStructure(schema: JsonSchema, types: string[]): boolean {
  if (types.includes('object')) {
    return 'properties' in schema && conditionalProperties(schema).size === 0;
  }
  return types.includes('array') ? 'items' in schema : types.length > 0;
}

function referenceShape(schema: JsonSchema, { dialect, path, isRecursive }: Position): JsonSchema {
  if (!dialect.recursion && isRecursive(schema.$ref)) throw new Inexpressible(path, 'is recursive');
  if ('properties' in schema)
    throw new Inexpressible(
      path,
      `extends a ${isRecursive(schema.$ref) ? 'recursive' : 'shared'} type`,
    );
  return { $ref: schema.$ref };
}

function literalShape(schema: JsonSchema, { dialect, path }: Position): JsonSchema {
  const declared = listOf(schema.type);
  const values = ('const' in schema ? [schema.const] : listOf(schema.enum)).filter(
    (value) =>
      declared.length === 0 ||
      declared.includes(jsonTypeOf(value)) ||
      (declared.includes('integer') && Number.isInteger(value)),
  );
  if (values.length === 0) throw new Inexpressible(path, 'lists no value of its own type');
  const types = [...new Set(values.map(jsonTypeOf))].map((type) =>
    type === 'number' && values.every((value) => typeof value !== type || Number.isInteger(value))
      ? 'integer'
      : type,
  );
  if (types.includes('object') || types.includes('array')) {
    throw new Inexpressible(path, 'lists objects or arrays as its values');
  }
  if (values.some((value) => typeof value === 'string' && dialect.refusedInValues?.test(value))) {
    throw new Inexpressible(path, 'lists a value with a line break or a double quote');
  }
  const literals = 'const' in schema ? { const: schema.const } : { enum: values };
  if (!dialect.typesLiterals) return literals;
  return { type: types.length === 1 ? types[0] : types, ...literals };
}

function typedShape(type: string, schema: JsonSchema, position: Position): JsonSchema {
  if (type === 'object') return objectShape(schema, position);
  const shape: JsonSchema = { type };
  for (const keyword in schema) {
    if (position.dialect.takes(type, keyword, schema[keyword])) shape[keyword] = schema[keyword];
  }
  if (type !== 'array') return shape;

  // A tuple becomes a list of any of its items. Their order goes into the description.
  const tuple = listOf(schema.prefixItems);
  const items = [...tuple, ...listOf(schema.items)].filter((item) => item !== false);
  const inner = { ...position, path: `${position.path}[]` };
  return { ...shape, items: strictSchema(items.length > 0 ? unionOf(items) : true, inner) };
}

function objectShape(schema: JsonSchema, position: Position): JsonSchema {
  const { dialect, path } = position;
  checkObject(schema, position);
  const required = listOf(schema.required);
  const declared = propertiesOf(schema);
  const forbidden = Object.keys(declared).filter((name) => declared[name] === false);
  const properties = mapValues(without(declared, forbidden), (source, name) => {
    const inner = { ...position, path: path ? `${path}.${name}` : name, level: position.level + 1 };
    const strict = strictSchema(source, inner);
    if (!dialect.requiresEveryKey || required.includes(name)) return strict;
    if (!acceptsNull(strict, position.root)) return orNull(strict);
    // With a default, leaving the key out is the same as sending that.
    if (isRecord(source) && 'default' in source) return strict;
    throw new Inexpressible(inner.path, "may be absent or null, and strict mode can't say absent");
  });
  return {
    type: 'object',
    properties,
    required: dialect.requiresEveryKey ? Object.keys(properties) : required,
    additionalProperties: false,
  };
}

function checkObject(schema: JsonSchema, { dialect, path, level }: Position): void {
  if (dialect.limits && level >= dialect.limits.levels) {
    throw new TooLarge(path, `is nested more than ${dialect.limits.levels} levels deep`);
  }
  const properties = propertiesOf(schema);
  const others = schema.additionalProperties ?? schema.unevaluatedProperties;
  // At the root, `properties: {}` is how a tool says that it takes no arguments.
  const listsKeys = level === 0 ? 'properties' in schema : Object.keys(properties).length > 0;
  if ('patternProperties' in schema || (others === undefined ? !listsKeys : others !== false)) {
    throw new Inexpressible(path, 'takes keys that it does not list');
  }
  const [conditional] = conditionalProperties(schema).keys();
  if (conditional !== undefined) {
    throw new Inexpressible(path, `has \`${conditional}\` only in some of its forms`);
  }
  const missing = listOf(schema.required)
    .map(String)
    .find((key) => !Object.hasOwn(properties, key));
  if (missing !== undefined) {
    throw new Inexpressible(path, `requires \`${missing}\` without declaring it`);
  }
}
