import type { ToolFormat } from '../../core/formats.js';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { withCharacterClasses } from './character-classes.js';
import { inlineReferences } from './inline-references.js';
import { STRICT_DIALECTS, type StrictDialect } from './strict-dialects.js';
import { Inexpressible, strictSchema } from './strict-schema.js';
import { allSchemas, listOf, mapValues, propertiesOf, without } from './subschemas.js';

/** Why a format's strict mode can't express a schema, if it has one and it can't. */
export function whyNotStrict(schema: JsonSchema, format: ToolFormat): string | undefined {
  const dialect = STRICT_DIALECTS[format];
  const strict = dialect && toStrict(withCharacterClasses(inlineReferences(schema)), dialect);
  return strict instanceof Inexpressible ? strict.message : undefined;
}

/** The strict form of a schema whose references are inlined, or the reason that it has none. */
export function toStrict(schema: JsonSchema, dialect: StrictDialect): JsonSchema | Inexpressible {
  try {
    const root = strictSchema(without(schema, ['$defs']), { dialect, path: '', level: 0 });
    if (root.type !== 'object') throw new Inexpressible('', 'is a union');
    const definitions = mapValues(isRecord(schema.$defs) ? schema.$defs : {}, (each, path) =>
      strictSchema(each, { dialect, path, level: 1 }),
    );
    if (Object.keys(definitions).length > 0) root.$defs = definitions;
    checkWhole(root, Object.keys(definitions), dialect);
    return root;
  } catch (error) {
    if (error instanceof Inexpressible) return error;
    throw error;
  }
}

function checkWhole(root: JsonSchema, definitions: string[], { limits }: StrictDialect): void {
  const references = new Set<unknown>(definitions.map((name) => `#/$defs/${name}`));
  let properties = 0;
  let enumValues = 0;
  for (const schema of allSchemas(root)) {
    if ('$ref' in schema && !references.has(schema.$ref)) {
      throw new Inexpressible('', `refers to ${String(schema.$ref)}, which is not under $defs`);
    }
    properties += Object.keys(propertiesOf(schema)).length;
    enumValues += listOf(schema.enum).length;
  }
  if (properties > limits.properties) {
    throw new Inexpressible('', `has more than ${limits.properties} properties`);
  }
  if (enumValues > limits.enumValues) {
    throw new Inexpressible('', `has more than ${limits.enumValues} enum values`);
  }
}
