import type { JsonSchema } from '../../core/types.js';
import { allSchemas, listOf, propertiesOf } from './subschemas.js';

/** What Anthropic takes in one request, over all of its strict tools. */
const LIMITS = { 'strict tools': 20, 'optional parameters': 24, 'union parameters': 16 };

type Counts = typeof LIMITS;
const COUNTED = Object.keys(LIMITS) as (keyof Counts)[];

const counted = new WeakMap<JsonSchema, Counts>();

/**
 * Gives a function that is called with each strict schema of one request, in order. It names the
 * limit that the schema would pass. If there is none, it counts the schema in.
 */
export function anthropicRequestLimits(): (schema: JsonSchema) => string | undefined {
  const room = { ...LIMITS };
  return (schema) => {
    const counts = counted.get(schema) ?? count(schema);
    counted.set(schema, counts);
    const passed = COUNTED.find((what) => counts[what] > room[what]);
    if (passed) return `${LIMITS[passed]} ${passed}`;
    for (const what of COUNTED) room[what] -= counts[what];
    return undefined;
  };
}

function count(schema: JsonSchema): Counts {
  const parts = allSchemas(schema);
  const optional = parts.flatMap((part) =>
    Object.keys(propertiesOf(part)).filter((key) => !listOf(part.required).includes(key)),
  );
  const unions = parts.filter((part) => 'anyOf' in part || Array.isArray(part.type));
  return {
    'strict tools': 1,
    'optional parameters': optional.length,
    'union parameters': unions.length,
  };
}
