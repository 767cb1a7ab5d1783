import type { JsonSchema } from '../../core/types.js';
import { measure } from './references.js';
import { listOf, propertiesOf } from './subschemas.js';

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

/** A shared definition counts at each use, since a grammar is made from all of them. */
function count(schema: JsonSchema): Counts {
  const total = (own: (part: JsonSchema) => number): number =>
    measure(
      schema,
      () => false,
      (part, inner) => inner.reduce((sum, each) => sum + each, own(part)),
    )(schema);
  return {
    'strict tools': 1,
    'optional parameters': total(
      (part) =>
        Object.keys(propertiesOf(part)).filter((key) => !listOf(part.required).includes(key))
          .length,
    ),
    'union parameters': total((part) => Number('anyOf' in part || Array.isArray(part.type))),
  };
}
