import type { ToolFormat } from '../../core/formats.js';
import type { JsonSchema } from '../../core/types.js';
import { withCharacterClasses } from './character-classes.js';
import { inlineReferences, recursiveReferences } from './inline-references.js';
import { measure } from './references.js';
import { STRICT_DIALECTS, type StrictDialect } from './strict-dialects.js';
import { Inexpressible, strictSchema, TooLarge } from './strict-schema.js';
import {
  allSchemas,
  definitionsOf,
  listOf,
  mapValues,
  propertiesOf,
  without,
} from './subschemas.js';

/** Why a format's strict mode can't express a schema, if it has one and it can't. */
export function whyNotStrict(schema: JsonSchema, format: ToolFormat): string | undefined {
  const strict = strictForm(schema, format);
  return strict instanceof Inexpressible ? strict.message : undefined;
}

/** A schema as a format's strict mode lists it, or the reason that it can't. */
export function strictForm(schema: JsonSchema, format: ToolFormat): JsonSchema | Inexpressible {
  const dialect = STRICT_DIALECTS[format];
  return dialect ? toStrict(withCharacterClasses(inlineReferences(schema)), dialect) : schema;
}

/** The strict form of a schema whose references are inlined, or the reason that it has none. */
export function toStrict(schema: JsonSchema, dialect: StrictDialect): JsonSchema | Inexpressible {
  try {
    const whole = { dialect, root: schema, isRecursive: recursiveReferences(schema) };
    const root = strictSchema(without(schema, ['$defs']), { ...whole, path: '', level: 0 });
    if (root.type !== 'object') throw new Inexpressible('', 'is a union');
    const definitions = mapValues(definitionsOf(schema), (each, path) =>
      strictSchema(each, { ...whole, path, level: 1 }),
    );
    if (Object.keys(definitions).length > 0) root.$defs = definitions;
    checkWhole(root, Object.keys(definitions), dialect);
    if (dialect.limits && root.$defs) checkLevels(root, whole.isRecursive, dialect.limits.levels);
    return root;
  } catch (error) {
    if (error instanceof Inexpressible) return error;
    throw error;
  }
}

function checkWhole(root: JsonSchema, definitions: string[], { limits }: StrictDialect): void {
  const references = new Set<unknown>(definitions.map((name) => `#/$defs/${name}`));
  const schemas = allSchemas(root);
  const stray = schemas.find((schema) => '$ref' in schema && !references.has(schema.$ref));
  if (stray)
    throw new Inexpressible('', `refers to ${String(stray.$ref)}, which is not under $defs`);
  if (!limits) return;

  const names = schemas.flatMap((schema) => Object.keys(propertiesOf(schema)));
  const enums = schemas.map((schema) => listOf(schema.enum));
  const values = enums.flat();
  const constants = schemas.flatMap((schema) => listOf(schema.const));
  const longEnums = enums.filter(({ length }) => length > limits.longEnum.values);
  const sizes: [size: number, limit: number, of: string][] = [
    [names.length, limits.properties, 'properties'],
    [values.length, limits.enumValues, 'enum values'],
    [
      characters([definitions, names, values, constants].flat()),
      limits.characters,
      'characters of names and values',
    ],
    [
      Math.max(...longEnums.map(characters)),
      limits.longEnum.characters,
      `characters in an enum of over ${limits.longEnum.values} values`,
    ],
  ];
  for (const [size, limit, of] of sizes) {
    if (size > limit) throw new TooLarge('', `has more than ${limit} ${of}`);
  }
}

/** A shared definition is nested as deeply as the place that uses it. */
function checkLevels(
  root: JsonSchema,
  isRecursive: (reference: unknown) => boolean,
  most: number,
): void {
  const levels = measure(
    root,
    isRecursive,
    (part, inner) => Math.max(0, ...inner) + Number(part.type === 'object'),
  );
  if (levels(root) > most) throw new TooLarge('', `is nested more than ${most} levels deep`);
}

function characters(values: unknown[]): number {
  return values.reduce<number>((sum, value) => sum + String(value).length, 0);
}
