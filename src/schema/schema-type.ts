import { isRecord, type JsonSchema } from '../core/types.js';
import { inlineReferences } from './dialects/inline-references.js';
import { isLarge } from './dialects/share-repeats.js';

const SCALARS: Record<string, string> = {
  string: 'string',
  number: 'number',
  integer: 'number',
  boolean: 'boolean',
  null: 'null',
};
/** A call may pass these objects for text, and a result may hold them. */
const FORMATS: Record<string, string> = { 'date-time': 'Date', uri: 'URL' };
const RULES = ['format', 'pattern', 'minimum', 'maximum', 'maxLength', 'maxItems', 'default'];

/** Writes JSON Schemas as TypeScript. What a type can't say, such as a minimum, is left out. */
export class SchemaTypes {
  /** The declarations that the types written so far refer to. */
  readonly aliases: string[] = [];
  readonly #names = new Set<string>();

  /** `hint` starts the names of the aliases for its references. `'json'` is for code that only ever holds JSON. */
  typeOf(given: JsonSchema, hint: string, side: 'args' | 'data' | 'json'): string {
    const isJson = side === 'json';
    // This gives each part that a large schema repeats a definition, and so an alias.
    const root = isLarge(given) ? inlineReferences(given) : given;
    const modifier = side === 'args' ? 'readonly ' : '';
    const references = new Map<string, string>();

    const referenceTo = (pointer: string): string => {
      let name = references.get(pointer);
      if (name) return name;
      name = this.#freeName(`${hint} ${pointer.split('/').at(-1)}`);
      references.set(pointer, name);
      const type = write(schemaAt(root, pointer), '');
      // TypeScript refuses an alias that is directly a member of itself.
      const isCircular = new RegExp(`(^|[|&] \\(?)${name}(?![\\w[])`).test(type.split('{')[0]!);
      this.aliases.push(`type ${name} = ${isCircular ? 'unknown' : type};`);
      return name;
    };

    const write = (schema: unknown, pad: string): string => {
      if (!isRecord(schema)) return schema === false ? 'never' : 'unknown';
      const each = (list: unknown) =>
        (Array.isArray(list) ? list : []).map((one) => write(one, pad));
      const parts = [
        typeof schema.$ref === 'string' ? referenceTo(schema.$ref) : 'unknown',
        own(schema, pad),
        ...[schema.anyOf, schema.oneOf].map((list) => (list ? either(each(list)) : 'unknown')),
        ...each(schema.allOf),
      ].filter((part) => part !== 'unknown');
      return parts.length > 1
        ? parts.map((part) => `(${part})`).join(' & ')
        : (parts[0] ?? 'unknown');
    };

    const own = (schema: JsonSchema, pad: string): string => {
      const values = 'const' in schema ? [schema.const] : schema.enum;
      if (Array.isArray(values)) return either(values.map((value) => JSON.stringify(value)));
      const implied = schema.properties ? 'object' : schema.items ? 'array' : 'unknown';
      return either(
        [schema.type ?? implied].flat().flatMap((type) => {
          if (type === 'object') return object(schema, pad);
          if (type === 'array') return array(schema, pad);
          const rich = type === 'string' && !isJson ? FORMATS[schema.format as string] : undefined;
          return [
            SCALARS[type as string] ?? 'unknown',
            ...(typeof rich === 'string' ? [rich] : []),
          ];
        }),
      );
    };

    const array = ({ prefixItems, items, minItems = 0 }: JsonSchema, pad: string): string => {
      const item = write(items, pad);
      const list = /^\w+$/.test(item) ? `${item}[]` : `(${item})[]`;
      if (!Array.isArray(prefixItems)) return `${modifier}${list}`;
      const first = prefixItems.map((one, at) =>
        at < (minItems as number) ? write(one, pad) : `(${write(one, pad)})?`,
      );
      return `${modifier}[${[...first, ...(items === false ? [] : [`...${list}`])].join(', ')}]`;
    };

    const object = (schema: JsonSchema, pad: string): string => {
      const { properties = {}, required = [], additionalProperties: rest } = schema;
      const inner = `${pad}  `;
      const lines = Object.entries(properties as Record<string, JsonSchema>).map(
        ([name, field]) => {
          const isRequired = (required as string[]).includes(name);
          const type = write(field, inner);
          const member = isRequired
            ? `: ${type}`
            : `?: ${isJson ? type : either([type, 'undefined'])}`;
          return `${docComment(isJson ? withRules(field) : field.description, inner)}${inner}${keyFor(name)}${member};\n`;
        },
      );
      const isOpen = schema.patternProperties || (rest ?? lines.length === 0) !== false;
      // An index signature would have to cover the named fields too.
      const others = lines.length > 0 || schema.patternProperties ? 'unknown' : write(rest, inner);
      if (isOpen || lines.length === 0) lines.push(`${inner}[key: string]: ${others};\n`);
      return `{\n${lines.join('')}${pad}}`;
    };

    return write(root, '      ');
  }

  #freeName(words: string): string {
    const parts = words.match(/[a-z\d]+/gi) ?? [];
    const wanted = `_${parts.map((part) => part[0]!.toUpperCase() + part.slice(1)).join('')}`;
    let name = wanted;
    for (let suffix = 2; this.#names.has(name); suffix++) name = `${wanted}${suffix}`;
    this.#names.add(name);
    return name;
  }
}

/** A model that writes code sees no schema, so a field's comment says what its type can't. */
function withRules(field: JsonSchema): string {
  const rules = RULES.filter((rule) => field[rule] !== undefined).map(
    (rule) => `@${rule} ${JSON.stringify(field[rule])}`,
  );
  const description = typeof field.description === 'string' ? field.description : [];
  return [description, field.type === 'integer' ? '@integer' : [], rules].flat().join(' ');
}

export function keyFor(name: string): string {
  return /^[a-z_$][\w$]*$/i.test(name) ? name : JSON.stringify(name);
}

export function docComment(text: unknown, pad: string): string {
  if (typeof text !== 'string' || !text) return '';
  return `${pad}/** ${text.replaceAll('*/', '*\\/').replace(/\r\n?|\n/g, `\n${pad} * `)} */\n`;
}

function either(types: string[]): string {
  return types.includes('unknown') ? 'unknown' : [...new Set(types)].join(' | ') || 'never';
}

/** What a reference within the schema points to. Any other kind is of unknown type. */
function schemaAt(root: JsonSchema, pointer: string): unknown {
  const [start, ...keys] = pointer.split('/');
  if (start !== '#') return undefined;
  return keys
    .map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<unknown>((at, key) => (at as Record<string, unknown> | undefined)?.[key], root);
}
