// Google's package rewrites a schema in a subset of OpenAPI, and drops every other keyword.
import { isRecord, type JsonSchema } from '../../../core/types.js';
import { describeKeywords, type Rule } from '../../../schema/dialects/describe-keywords.js';
import {
  definitionsOf,
  listOf,
  mapSubschemas,
  mapValues,
  propertiesOf,
  without,
} from '../../../schema/dialects/subschemas.js';

const KEPT_SUBSCHEMAS = new Set(['properties', 'items', 'allOf', 'anyOf', 'oneOf', '$defs']);
const KEPT = new Set([...KEPT_SUBSCHEMAS, 'format', 'minLength', 'enum', 'const']);
const LISTED_TYPES = ['string', 'number', 'boolean'];

/** The schema, with each rule that the package drops repeated in a description. */
export function forGooglePackage(root: JsonSchema): JsonSchema {
  const visit = (source: JsonSchema): JsonSchema => {
    const schema = mapSubschemas(withoutBooleans(source), (child, keyword) =>
      KEPT_SUBSCHEMAS.has(keyword) ? visit(child) : child,
    );
    const described = describeKeywords(schema, droppedRules(schema));
    return withOneDescription(withPlainValues(described), root);
  };
  return visit(root);
}

function droppedRules(schema: JsonSchema): Rule[] {
  return Object.entries(schema).filter(([keyword]) => !KEPT.has(keyword));
}

/** The package takes the schemas `true` and `false` for the type `boolean`. */
function withoutBooleans(schema: JsonSchema): JsonSchema {
  const result = schema.items === true ? { ...schema, items: {} } : schema;
  const declared = propertiesOf(schema);
  if (Object.values(declared).every(isRecord)) return result;
  const forbidden = Object.keys(declared).filter((name) => declared[name] === false);
  const properties = mapValues(without(declared, forbidden), (each) => (each === true ? {} : each));
  return { ...result, properties };
}

/** The package refuses the whole request for listed values that aren't all of one plain type. */
function withPlainValues(schema: JsonSchema): JsonSchema {
  const values = 'const' in schema ? [schema.const] : listOf(schema.enum);
  const types = [...new Set(values.filter((value) => value !== null).map((value) => typeof value))];
  const arePlain = types.every((type) => LISTED_TYPES.includes(type));
  if (arePlain && types.length <= 1) return schema;
  const rest = describeKeywords(without(schema, ['enum', 'const']), [['enum', values]]);
  return arePlain ? { type: types, ...rest } : rest;
}

/** The package merges a schema with its definition, or its one branch beside null, and keeps one description. */
function withOneDescription(schema: JsonSchema, root: JsonSchema): JsonSchema {
  if (typeof schema.description !== 'string') return schema;
  const target = definitionsOf(root)[String(schema.$ref).replace('#/$defs/', '')];
  if (isRecord(target)) return describeKeywords(schema, droppedRules(target));

  const branches = listOf(schema.anyOf).filter(isRecord);
  const [branch, ...others] = branches.filter(({ type }) => type !== 'null');
  if (!branch || others.length > 0 || branches.length < 2) return schema;
  const description = [schema.description, branch.description].filter(Boolean).join(' ');
  const merged = withOneDescription({ ...branch, description }, root);
  return { ...schema, anyOf: branches.map((each) => (each === branch ? merged : each)) };
}
