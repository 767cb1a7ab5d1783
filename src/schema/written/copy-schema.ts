import { ConfigError, messageOf } from '../../core/errors.js';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { upgradeTo2020 } from '../dialects/upgrade.js';

const SHAPING = ['type', 'properties', '$ref', 'allOf', 'anyOf', 'oneOf'];
const HOLDS_AN_OBJECT =
  /^(?:\$|x-|dependen|(?:additional|pattern|unevaluated)Properties$|(?:definitions|propertyNames|not|if|then|else|const|default)$)/;

/** A copy in draft 2020-12, so that later changes to the original can't part the schema from its parser. */
export function copySchema(written: JsonSchema, where: string): JsonSchema {
  refuseBareProperties(written, where);
  const schema = copyOf(written, where);
  upgradeTo2020(schema);
  return schema;
}

function copyOf(written: JsonSchema, where: string): JsonSchema {
  try {
    return JSON.parse(JSON.stringify(written, refuseLibrarySchema)) as JsonSchema;
  } catch (error) {
    throw new ConfigError(
      `${where}: its JSON Schema isn't JSON (${messageOf(error)}). Write plain JSON, with $ref for recursion.`,
      { cause: error },
    );
  }
}

/** `{ city: { type: 'string' } }` is a legal schema, but one that would let anything through. */
function refuseBareProperties(written: JsonSchema, where: string): void {
  if (SHAPING.some((keyword) => keyword in written)) return;
  const stray = Object.keys(written).find(
    (key) => isRecord(written[key]) && !HOLDS_AN_OBJECT.test(key),
  );
  if (stray === undefined) return;
  throw new ConfigError(
    `${where}: what it was given isn't a schema: \`${stray}\` is no JSON Schema keyword. ` +
      "Put the fields in { type: 'object', properties: { … } }, or in z.object({ … }).",
  );
}

/** A Zod schema inside a JSON Schema would lose its rules. One that Zod converted is plain data. */
function refuseLibrarySchema(key: string, value: unknown): unknown {
  if (
    isRecord(value) &&
    '~standard' in value &&
    Object.getPrototypeOf(value) !== Object.prototype
  ) {
    throw new Error(`\`${key}\` is a schema of Zod's or another library's`);
  }
  return value;
}
