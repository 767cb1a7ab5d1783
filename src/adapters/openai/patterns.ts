import type { JsonSchema, ObjectSchema } from '../../core/types.js';
import { describeKeywords } from '../../schema/dialects/describe-keywords.js';
import { mapSubschemas } from '../../schema/dialects/subschemas.js';

/** What llama.cpp can make a grammar of: anchored at both ends, and with no Unicode property. */
const PLAIN_PATTERN = /^\^(?!.*\\[pP]\{).*\$$/s;

/** Moves patterns into their descriptions: all, or all but the plain ones. The manager still enforces them. */
export function withoutPatterns(schema: ObjectSchema, keepPlain: boolean): ObjectSchema {
  const visit = (each: JsonSchema): JsonSchema => {
    const mapped = mapSubschemas(each, visit);
    const { pattern, ...rest } = mapped;
    if (typeof pattern !== 'string' || (keepPlain && PLAIN_PATTERN.test(pattern))) return mapped;
    return describeKeywords(rest, [['pattern', pattern]]);
  };
  return visit(schema) as ObjectSchema;
}
