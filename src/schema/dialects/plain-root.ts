import type { JsonSchema } from '../../core/types.js';
import { describeKeywords, type Rule } from './describe-keywords.js';
import { conditionalProperties, mergeAllOf, unionOf } from './merge-all-of.js';
import { propertiesOf, without } from './subschemas.js';

const REFUSED_AT_ROOT = ['anyOf', 'oneOf', 'allOf', 'not', 'enum', 'const'];

/**
 * OpenAI and Anthropic refuse a whole request for one tool with a union at its root, strict or
 * not. This lists every branch's properties and states the union in the description.
 */
export function withPlainRoot(schema: JsonSchema): JsonSchema {
  if (!Object.keys(schema).some((keyword) => REFUSED_AT_ROOT.includes(keyword))) return schema;
  const merged = mergeAllOf(schema);
  const added = [...conditionalProperties(merged)].map(([name, each]) => [name, unionOf(each)]);
  const properties = { ...propertiesOf(merged), ...Object.fromEntries(added) };
  const rules = REFUSED_AT_ROOT.filter((keyword) => keyword in merged).map((keyword): Rule => [
    keyword,
    merged[keyword],
  ]);
  return describeKeywords({ ...without(merged, REFUSED_AT_ROOT), properties }, rules);
}
