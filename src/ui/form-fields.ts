// Lays a value out as the fields of its schema. The root field's `value` is what the form holds.
import { isObject, parseExactly, sameJson } from './json-text.js';
import { choicesOf, hasProperties, isList, listOf, shapeOf, titleOf } from './schema-shape.js';
import type { Schema } from './views.js';

/** What the value alone doesn't tell, by field key: a union's kind, or '' for an included group. */
export type Picks = Record<string, string | undefined>;

export interface Field {
  name: string;
  /** As a validation error writes it: `items[2].sku`. */
  path: string;
  /** Starts with the path. A union and its value share a path, but not a key. */
  key: string;
  schema: Schema;
  required: boolean;
  nullable: boolean;
  isGroup: boolean;
  control: 'choice' | 'string' | 'number' | 'json' | 'union' | 'object' | 'list' | 'none';
  /** `undefined` if the argument is left out. */
  value: unknown;
  children: Field[];
  /** The titles of a union's kinds, and the chosen one. */
  kinds?: string[];
  kind?: string;
}

interface Position {
  root: Schema;
  picks: Picks;
  depth: number;
  path: string;
  required: boolean;
}

type Content = Pick<Field, 'control' | 'value'> & Partial<Field>;

/** Deeper values are typed as JSON, which also ends a schema that requires itself. */
const DEEPEST = 8;
const PLAIN_KEY = /^[\p{L}_$][\p{L}\p{N}_$-]*$/u;

export function rootField(name: string, root: Schema, value: unknown, picks: Picks): Field {
  return fieldOf(name, root, value, { root, picks, depth: 0, path: '', required: true });
}

function fieldOf(name: string, raw: unknown, value: unknown, at: Position): Field {
  const { schema, nullable, variants } = shapeOf(raw, at.root);
  const { path, required } = at;
  const key = `${path} ${at.depth}`;
  // An object with no fields is typed as JSON, unless it takes no keys. A tool's `properties: {}` takes none.
  const takesKeys = schema.additionalProperties ?? !(at.depth === 0 && schema.properties);
  const isObjectOfFields = hasProperties(schema) || !(takesKeys || schema.patternProperties);
  const isGroup = variants.length > 0 || isObjectOfFields || isList(schema);
  const inside = { ...at, depth: at.depth + 1, required: true };

  function content(): Content {
    if (nullable && value === null) return { control: 'none', value };
    // A group that is left out isn't laid out: it may be recursive.
    if (isGroup && !required && value === undefined && at.picks[key] === undefined)
      return { control: 'none', value };
    const given = value ?? undefined;
    const choices = choicesOf(schema);
    if (choices) {
      // A required value with one choice, such as a union's tag, needn't be picked.
      const isOnly = required && choices.length === 1;
      return { control: 'choice', value: choices.find((one) => isOnly || sameJson(one, value)) };
    }
    const type = variants.length === 0 && schema.type;
    if (type === 'string')
      return { control: 'string', value: given === undefined ? given : textOf(given) };
    if (type === 'number' || type === 'integer')
      return { control: 'number', value: readNumber(textOf(given)) };
    if (!isGroup || at.depth >= DEEPEST) return { control: 'json', value };
    if (variants.length > 0) return union(name, variants, given, at.picks[key], inside);
    return isList(schema) ? list(name, schema, given, inside) : object(schema, given, inside);
  }
  return { name, path, key, schema, required, nullable, isGroup, children: [], ...content() };
}

function object(schema: Schema, value: unknown, at: Position): Content {
  const given = new Map(isObject(value) ? Object.entries(value) : []);
  const children = Object.entries((schema.properties ?? {}) as Schema).map(([name, property]) => {
    const required = listOf(schema.required).includes(name);
    const step = PLAIN_KEY.test(name) ? `${at.path && '.'}${name}` : `[${JSON.stringify(name)}]`;
    return fieldOf(name, property, given.get(name), { ...at, path: at.path + step, required });
  });
  const entries = children.map((child) => [child.name, child.value]);
  return { control: 'object', children, value: Object.fromEntries(entries) };
}

/** An item that is left blank is sent as null, so that the others keep their places. */
function list(name: string, schema: Schema, value: unknown, at: Position): Content {
  const children = listOf(value).map((item, index) =>
    fieldOf(`${name}[${index}]`, schema.items, item, { ...at, path: `${at.path}[${index}]` }),
  );
  return { control: 'list', children, value: children.map((child) => child.value) };
}

function union(
  name: string,
  variants: Schema[],
  value: unknown,
  picked: string | undefined,
  at: Position,
): Content {
  const kinds = variants.map((variant, index) => `${index + 1}. ${titleOf(variant)}`);
  const as = (index: number): Content => {
    const variant = { ...variants[index], description: undefined };
    const child = fieldOf(`${name} value`, variant, value, at);
    return { control: 'union', children: [child], value: child.value, kinds, kind: kinds[index]! };
  };
  // An edit to the tool may have changed the picked kind's title, or its number.
  const index = picked ? [kinds.indexOf(picked), parseInt(picked) - 1].find((i) => i in kinds) : -1;
  if (index !== undefined && index >= 0) return as(index);
  if (value === undefined) return as(0);
  const holders = [...kinds.keys()].map(as).filter((one) => sameJson(one.value, value));
  // A number's box holds any text, but text is more likely meant for another kind.
  return holders.find(({ children }) => children![0]!.control !== 'number') ?? holders[0] ?? as(0);
}

/** The picks once an item has left a list: those of later items move up with them. */
export function withoutItem(picks: Picks, listPath: string, removed: number): Picks {
  const start = `${listPath}[`;
  const entries = Object.entries(picks).flatMap(([key, pick]) => {
    const index = key.startsWith(start) ? parseInt(key.slice(start.length)) : -1;
    if (index === removed) return [];
    const rest = key.slice(key.indexOf(']', start.length));
    return [[index > removed ? `${start}${index - 1}${rest}` : key, pick] as const];
  });
  return Object.fromEntries(entries);
}

/** What isn't a number goes as a string, so that the tool's own validation answers it. */
export function readNumber(text: string): unknown {
  return /^\s*(-?\d|$)/.test(text) ? readJson(text) : text;
}

/** Text that isn't JSON yet is read as a string. */
export function readJson(text: string): unknown {
  if (text.trim() === '') return undefined;
  const value = parseExactly(text);
  return value === undefined ? text : value;
}

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}
