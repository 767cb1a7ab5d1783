import { unescape } from 'node:querystring';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { ownValue, reachableSchemas } from './references.js';
import { listOf } from './subschemas.js';

const DRAFT_2020_12 = 'https://json-schema.org/draft/2020-12/schema';
const TEXTS = ['title', 'description', 'format', '$comment'];
const FLAGS = ['deprecated', 'readOnly', 'writeOnly', 'uniqueItems'];
const NEVER_EMPTY = ['allOf', 'anyOf', 'oneOf', 'prefixItems'];
const MAY_NOT_BE_NULL =
  /^(?:(?:min|max|exclusive|additional|pattern).*|multipleOf|required|properties|items)$/;

/**
 * Rewrites, in place, what draft 4 to 2019-09 and OpenAPI 3.0 say differently from 2020-12. A provider
 * refuses a whole request for one such keyword.
 */
export function upgradeTo2020(root: JsonSchema): void {
  const schemas = reachableSchemas(root);
  for (const schema of schemas) {
    if (typeof schema.$ref === 'string') schema.$ref = upgradeReference(schema.$ref, root);
  }
  let changed = false;
  for (const schema of schemas) {
    for (const keyword in schema) {
      const replacement = replacementFor(keyword, schema, root);
      if (!replacement) continue;
      changed = true;
      if (!(keyword in replacement)) delete schema[keyword];
      Object.assign(schema, replacement);
    }
    // It has become `items`, or else it meant nothing.
    if ('additionalItems' in schema) delete schema.additionalItems;
  }
  if (changed && '$schema' in root) root.$schema = DRAFT_2020_12;
}

/** The keywords that take this one's place, or `undefined` if it is fine as it is. */
function replacementFor(
  keyword: string,
  schema: JsonSchema,
  root: JsonSchema,
): JsonSchema | undefined {
  const value = schema[keyword];
  if (saysNothing(keyword, value)) return {};
  switch (keyword) {
    case 'items':
      if (!Array.isArray(value)) return undefined;
      return {
        ...(value.length > 0 && { prefixItems: value }),
        ...(schema.additionalItems != null && { items: schema.additionalItems }),
      };
    case 'exclusiveMinimum':
    case 'exclusiveMaximum': {
      if (typeof value !== 'boolean') return undefined;
      const bound = schema[keyword === 'exclusiveMinimum' ? 'minimum' : 'maximum'];
      return value && bound != null ? { [keyword]: bound } : {};
    }
    case 'nullable':
      return value === true && 'type' in schema
        ? { type: [...new Set([...listOf(schema.type), 'null'])] }
        : {};
    case 'required':
    case 'type':
      return Array.isArray(value) && new Set(value).size < value.length
        ? { [keyword]: [...new Set(value)] }
        : undefined;
    case 'examples':
      return Array.isArray(value) ? undefined : { examples: [value] };
    case 'dependencies':
      return isRecord(value) ? splitDependencies(value, schema) : undefined;
    case '$id':
      return typeof value === 'string' && value.startsWith('#') ? anchorFor(value) : undefined;
    case '$recursiveAnchor':
      return value === true ? { $dynamicAnchor: 'recursive' } : {};
    case '$recursiveRef':
      return root.$recursiveAnchor === true || root.$dynamicAnchor === 'recursive'
        ? { $dynamicRef: '#recursive' }
        : { $ref: '#' };
    default:
      return undefined;
  }
}

/** Generators write these, and validators pass over them, but the meta-schema refuses them. */
function saysNothing(keyword: string, value: unknown): boolean {
  if (TEXTS.includes(keyword)) return typeof value !== 'string';
  if (FLAGS.includes(keyword)) return typeof value !== 'boolean';
  if (NEVER_EMPTY.includes(keyword)) return listOf(value ?? []).length === 0;
  if (value === null) return MAY_NOT_BE_NULL.test(keyword);
  return keyword === 'required' && typeof value === 'boolean';
}

function splitDependencies(dependencies: JsonSchema, schema: JsonSchema): JsonSchema {
  const split: JsonSchema = {};
  for (const [name, dependency] of Object.entries(dependencies)) {
    const keyword = Array.isArray(dependency) ? 'dependentRequired' : 'dependentSchemas';
    split[keyword] = { ...((split[keyword] ?? schema[keyword]) as object), [name]: dependency };
  }
  return split;
}

/** Some generators give every subschema its own pointer as an `$id`, which names nothing new. */
function anchorFor(id: string): JsonSchema {
  return /^#[A-Za-z_][\w.-]*$/.test(id) ? { $anchor: id.slice(1) } : {};
}

/** A pointer may lead through a keyword that is renamed. */
function upgradeReference(reference: string, root: JsonSchema): string {
  if (!reference.startsWith('#/')) return reference;
  let at: unknown = root;
  return reference.replace(/(?<=\/)[^/]*/g, (step) => {
    const holder = at;
    at = ownValue(holder, unescape(step));
    if (step === 'items' && Array.isArray(at)) return 'prefixItems';
    return step === 'additionalItems' && Array.isArray(ownValue(holder, 'items')) ? 'items' : step;
  });
}
