import { isRecord, type JsonSchema } from '../../core/types.js';

const LABELS = new Map([
  ['default', 'Default'],
  ['examples', 'Examples'],
  ['format', 'Format'],
  ['pattern', 'Must match the pattern'],
  ['minimum', 'Minimum'],
  ['maximum', 'Maximum'],
  ['exclusiveMinimum', 'Greater than'],
  ['exclusiveMaximum', 'Less than'],
  ['multipleOf', 'A multiple of'],
  ['minLength', 'Minimum length'],
  ['maxLength', 'Maximum length'],
  ['minItems', 'Minimum items'],
  ['maxItems', 'Maximum items'],
  ['prefixItems', 'The items, in order'],
  ['contains', 'Must contain an item that matches'],
  ['not', 'Must not match'],
  ['anyOf', 'Must match at least one of'],
  ['oneOf', 'Must match exactly one of'],
  ['allOf', 'Must match all of'],
]);

/** Rules that have no label. Any other keyword tells a model nothing, and is dropped. */
const OTHER_RULES =
  /^(?:if|then|else|enum|const|deprecated|propertyNames|patternProperties|dependen\w+|content\w+|(?:min|max)(?:Properties|Contains)|format(?:Exclusive)?M\w+)$/;

/** A keyword and its value. */
export type Rule = [keyword: string, value: unknown];

/** Adds to a schema's description the rules that a provider won't take as keywords. */
export function describeKeywords(schema: JsonSchema, rules: Rule[]): JsonSchema {
  if (rules.length === 0) return schema;
  const sentences = rules.flatMap(asSentence);
  if (sentences.length === 0) return schema;
  const own = typeof schema.description === 'string' ? schema.description.trim() : '';
  if (own) sentences.unshift(/[.!?。]$/.test(own) ? own : `${own}.`);
  return { ...schema, description: sentences.join(' ') };
}

function asSentence([keyword, value]: Rule): string[] {
  if (keyword === 'uniqueItems') return value === true ? ['Items must be unique.'] : [];
  if (keyword === 'additionalProperties')
    return isRecord(value)
      ? [`Takes other keys, whose values match: ${JSON.stringify(value)}.`]
      : [];
  if (keyword === 'pattern') return [`${LABELS.get(keyword)} /${String(value)}/.`];
  const label = LABELS.get(keyword) ?? (OTHER_RULES.test(keyword) ? `JSON Schema ${keyword}` : '');
  return label
    ? [`${label}: ${keyword === 'format' ? String(value) : JSON.stringify(value)}.`]
    : [];
}
