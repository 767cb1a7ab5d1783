import { checkFormat, type ToolFormat } from '../core/formats.js';
import type { Effect } from '../core/policy.js';
import { isRecord, type JsonSchema, type ObjectSchema } from '../core/types.js';
import { withCharacterClasses } from '../schema/dialects/character-classes.js';
import { inlineReferences } from '../schema/dialects/inline-references.js';
import { withPlainRoot } from '../schema/dialects/plain-root.js';
import { toStrict } from '../schema/dialects/strict.js';
import { STRICT_DIALECTS } from '../schema/dialects/strict-dialects.js';
import { Inexpressible } from '../schema/dialects/strict-schema.js';
import { listOf, mapSubschemas, someSchema } from '../schema/dialects/subschemas.js';

export type { ToolFormat };

/** The JSON Schema of a tool's arguments, as a provider is sent it. */
export type ListedSchema = {
  type: 'object';
  properties?: Record<string, JsonSchema>;
  required?: string[];
  [keyword: string]: unknown;
};

/** How each format lists one tool. */
export interface ToolEntries {
  openai: {
    type: 'function';
    function: { name: string; description: string; parameters: ListedSchema; strict?: boolean };
  };
  'openai-responses': {
    type: 'function';
    name: string;
    description: string;
    parameters: ListedSchema;
    strict: boolean;
  };
  anthropic: { name: string; description: string; input_schema: ListedSchema; strict?: boolean };
  gemini: { name: string; description: string; parametersJsonSchema: ListedSchema };
  mcp: {
    name: string;
    description: string;
    inputSchema: ListedSchema;
    /** For a tool whose `returns` is an object, since clients before 2026 take no other. */
    outputSchema?: ListedSchema;
    annotations: { readOnlyHint: boolean; idempotentHint: boolean; destructiveHint: boolean };
  };
}

interface ListedTool {
  name: string;
  description: string;
  schema: ObjectSchema;
  returns?: JsonSchema | undefined;
  effect: Effect;
}

/**
 * What a listed schema was made from, where its root had to be rewritten. A model is given listed
 * schemas, and in strict mode a rewritten root would rule out calls that the tool accepts.
 */
const beforeLoosening = new WeakMap<JsonSchema, JsonSchema>();

const ENTRIES: { [F in ToolFormat]: (tool: ListedTool, strict: boolean) => ToolEntries[F] } = {
  openai({ name, description, schema }, strict) {
    const { listed, isStrict } = inDialect(schema, 'openai', strict);
    return {
      type: 'function',
      function: { name, description, parameters: listed, ...(strict && { strict: isStrict }) },
    };
  },
  'openai-responses'({ name, description, schema }, strict) {
    const { listed, isStrict } = inDialect(schema, 'openai-responses', strict);
    // Responses tries strict mode unless it is told not to.
    return { type: 'function', name, description, parameters: listed, strict: isStrict };
  },
  anthropic({ name, description, schema }, strict) {
    const { listed, isStrict } = inDialect(schema, 'anthropic', strict);
    return { name, description, input_schema: listed, ...(strict && { strict: isStrict }) };
  },
  gemini: ({ name, description, schema }) => ({
    name,
    description,
    parametersJsonSchema: asListed(portable(schema)),
  }),
  mcp: ({ name, description, schema, returns, effect }) => ({
    name,
    description,
    inputSchema: asListed(mcpSchema(schema)),
    ...(returns && isAlwaysObject(returns) && { outputSchema: asListed(mcpSchema(returns)) }),
    annotations: {
      readOnlyHint: effect === 'read',
      idempotentHint: effect !== 'write',
      // An idempotent tool may still delete or overwrite.
      destructiveHint: effect !== 'read',
    },
  }),
};

/** A tool as one format lists it. The entry may share parts of the tool's schemas, which it never changes. */
export function listEntry<F extends ToolFormat>(
  tool: ListedTool,
  format: F,
  strict: boolean,
): ToolEntries[F] {
  checkFormat(format);
  return ENTRIES[format](tool, strict);
}

function inDialect(
  source: JsonSchema,
  format: ToolFormat,
  strict: boolean,
): { listed: ListedSchema; isStrict: boolean } {
  const dialect = strict && STRICT_DIALECTS[format];
  const schema = (dialect && beforeLoosening.get(source)) || portable(source);
  const converted = dialect && toStrict(schema, dialect);
  if (converted && !(converted instanceof Inexpressible)) {
    return { listed: asListed(converted), isStrict: true };
  }
  const plain = withPlainRoot(schema);
  const root = plain.properties ? plain : { ...plain, properties: {} };
  const listed = asListed(someSchema(root, lacksItems) ? withItems(root) : root);
  if (root !== schema) beforeLoosening.set(listed, schema);
  return { listed, isStrict: false };
}

function portable(schema: JsonSchema): JsonSchema {
  return withCharacterClasses(inlineReferences(schema));
}

/** MCP's conformance suite has a schema that names its dialect keep that name and its `$defs`. */
function mcpSchema(schema: JsonSchema): JsonSchema {
  const inlined = inlineReferences(schema);
  if (!('$schema' in schema)) return withCharacterClasses(inlined);
  const definitions = [schema.$defs, inlined.$defs].filter(isRecord).flatMap(Object.entries);
  return withCharacterClasses({
    $schema: schema.$schema,
    ...inlined,
    ...(definitions.length > 0 && { $defs: Object.fromEntries(definitions) }),
  });
}

function isAlwaysObject(schema: JsonSchema): boolean {
  const { type, anyOf, oneOf, allOf } = inlineReferences(schema);
  if (type !== undefined) return type === 'object';
  const options = listOf(anyOf ?? oneOf);
  const isObject = (part: unknown): boolean => isRecord(part) && isAlwaysObject(part);
  return listOf(allOf).some(isObject) || (options.length > 0 && options.every(isObject));
}

/** OpenAI refuses an array with no `items`, strict or not. */
function withItems(schema: JsonSchema): JsonSchema {
  const result = mapSubschemas(schema, withItems);
  return lacksItems(result) ? { ...result, items: {} } : result;
}

function lacksItems({ type, items }: JsonSchema): boolean {
  return items === undefined && (Array.isArray(type) ? type.includes('array') : type === 'array');
}

function asListed(schema: JsonSchema): ListedSchema {
  return schema.type === 'object' ? (schema as ListedSchema) : { ...schema, type: 'object' };
}
