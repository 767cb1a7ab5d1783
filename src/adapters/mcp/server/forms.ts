// An elicitation's form is flat: text, numbers, booleans and choices. It only guides the user, since
// the answer is held to the question's own schema.
import type { ElicitRequestFormParams } from '@modelcontextprotocol/server';
import { printable } from '../../../core/text.js';
import { isRecord, type JsonSchema } from '../../../core/types.js';
import type { Question } from '../../../index.js';
import { inlineReferences } from '../../../schema/dialects/inline-references.js';

type Form = ElicitRequestFormParams['requestedSchema'];

const FORMATS: unknown[] = ['email', 'uri', 'date', 'date-time'];

/** There is none where the schema doesn't list the fields that an answer needs, as with a union of objects. */
export function formFor({
  question,
  schema,
  refusal,
}: Question): ElicitRequestFormParams | undefined {
  const { properties = {}, required = [], anyOf, oneOf, allOf } = inlineReferences(schema);
  const fields = Object.entries(properties as Record<string, unknown>);
  const needed = required as string[];
  if (fields.length === 0 && (anyOf ?? oneOf ?? allOf)) return undefined;
  if (!needed.every((name) => Object.hasOwn(properties as object, name))) return undefined;
  const entries = fields.map(([name, field]) => [name, toField(isRecord(field) ? field : {})]);
  return {
    mode: 'form',
    message: printable(refusal ? `${question}\n\nThat answer was refused: ${refusal}` : question),
    requestedSchema: {
      type: 'object',
      properties: Object.fromEntries(entries) as Form['properties'],
      ...(needed.length > 0 && { required: needed }),
    },
  };
}

function toField(given: JsonSchema): object {
  const field = withoutNull(given);
  const { type, items } = field;
  const keep = (kind: string, ...keys: string[]): object =>
    Object.fromEntries(
      keys.flatMap((key) => (typeof field[key] === kind ? [[key, field[key]]] : [])),
    );
  const labels = keep('string', 'title', 'description');

  const one = choicesOf(field, 'oneOf');
  if (one) return { type: 'string', ...labels, ...one, ...keep('string', 'default') };
  if (type === 'string') {
    const format = FORMATS.includes(field.format) && keep('string', 'format');
    const lengths = keep('number', 'minLength', 'maxLength');
    return { type, ...labels, ...format, ...lengths, ...keep('string', 'default') };
  }
  if (type === 'number' || type === 'integer')
    return { type, ...labels, ...keep('number', 'minimum', 'maximum', 'default') };
  if (type === 'boolean') return { type, ...labels, ...keep('boolean', 'default') };
  const many = type === 'array' && isRecord(items) && choicesOf(items, 'anyOf');
  if (many) {
    return {
      type,
      ...labels,
      items: 'enum' in many ? { type: 'string', enum: many.enum } : many,
      ...keep('number', 'minItems', 'maxItems'),
      ...(areTexts(field.default) && { default: field.default }),
    };
  }
  // The repair of an answer reads JSON text where the schema wants another type.
  const { title: _title, description, ...rules } = field;
  const advice = `Write it as JSON that fits ${JSON.stringify(rules)}`;
  return {
    type: 'string',
    ...labels,
    description: [description, advice].filter(Boolean).join(' '),
  };
}

/** A form has no null, so the user gives the other type. */
function withoutNull(field: JsonSchema): JsonSchema {
  const { anyOf, ...rest } = field;
  if (Array.isArray(anyOf)) {
    const others = anyOf.filter((one) => !isRecord(one) || one.type !== 'null');
    if (others.length === 1 && isRecord(others[0])) return { ...others[0], ...rest };
  }
  const types = [field.type].flat().filter((type) => type !== 'null');
  return types.length === 1 ? { ...field, type: types[0] } : field;
}

/** A choice among texts. With titles, it goes under `keyword`. */
function choicesOf(
  field: JsonSchema,
  keyword: 'oneOf' | 'anyOf',
): Record<string, unknown> | undefined {
  const listed = 'const' in field ? [field.const] : field.enum;
  const values = Array.isArray(listed) && listed.filter((value) => value !== null);
  if (areTexts(values))
    return { enum: values, ...(areTexts(field.enumNames) && { enumNames: field.enumNames }) };
  const members = field.oneOf ?? field.anyOf;
  if (!Array.isArray(members) || !areTexts(members.map((one) => isRecord(one) && one.const)))
    return undefined;
  const titled = (members as JsonSchema[]).map((one) => ({
    const: one.const,
    title: one.title ?? one.const,
  }));
  return { [keyword]: titled };
}

function areTexts(list: unknown): list is string[] {
  return Array.isArray(list) && list.length > 0 && list.every((item) => typeof item === 'string');
}
