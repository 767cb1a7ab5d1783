import { isDeepStrictEqual } from 'node:util';
import type { Parameters, Parsed } from '../core/parameters.js';
import { isThenable, type ObjectSchema } from '../core/types.js';
import { parserOf } from './parse/parser.js';
import { argumentNames } from './plan/argument-names.js';
import { ANY, type Plan } from './plan/plan.js';

/** Several declarations that share one object of arguments. */
export interface Merged {
  readonly parameters: Parameters;
  /** Each part's own value, from what `parameters` has parsed or a stored copy of that. */
  split(args: object): readonly object[];
}

const PLAIN_KEYWORDS = [
  'type',
  'properties',
  'required',
  'description',
  'title',
  '$schema',
  '$defs',
];

/** Holds the fields of instances. Like them it can't be stored as it is, so a job parses it again. */
class Arguments {}

/** Puts the parts' fields side by side. It returns `undefined` if they can't be told apart again. */
export function mergeParameters(parts: readonly Parameters[]): Merged | undefined {
  if (parts.length === 1) return { parameters: parts[0]!, split: (args) => [args] };
  const schemas = parts.map(({ schema }) => schema);
  const keys = schemas.map(({ properties = {} }) => Object.keys(properties as object));
  const definitions = schemas.flatMap((schema) =>
    Object.entries((schema['$defs'] ?? {}) as object),
  );
  const $defs = Object.fromEntries(definitions);
  const clashes =
    new Set(keys.flat()).size < keys.flat().length ||
    definitions.some(([name, schema]) => !isDeepStrictEqual(schema, $defs[name]));
  if (clashes || !schemas.every(isPlain)) return undefined;

  const fields = keys.flat().map((key) => ({ key, property: key, plan: ANY, required: false }));
  const outline: Plan = { kind: 'object', fields };
  const readOutline = parserOf(outline);
  const values = new WeakMap<object, object[]>();
  const required = schemas.flatMap((schema) => schema.required ?? []);

  function join(outcomes: Parsed[], earlier: string[] = []): Parsed {
    const repairs = [...earlier, ...outcomes.flatMap((outcome) => outcome.repairs ?? [])];
    const [refused, ...others] = outcomes.filter((outcome) => !outcome.ok);
    if (refused) {
      const more = others.map(({ message }) => message.replace(/^.*/, ''));
      return {
        ...refused,
        message: refused.message + more.join(''),
        ...(repairs.length > 0 && { repairs }),
      };
    }
    const accepted = outcomes.filter((outcome) => outcome.ok);
    const own = accepted.map(({ value }) => value);
    // An instance's other fields, such as those with no rule, must not hide another part's argument.
    const declared = own.map((value, at) => pick(value, parts[at]!.names().declared));
    const value = Object.assign(
      own.every(isPlainObject) ? {} : new Arguments(),
      ...declared,
    ) as object;
    values.set(value, own);
    return { ok: true, value, repairs: repairs.length > 0 ? repairs : undefined };
  }

  return {
    split: (args) => values.get(args) ?? parts.map((part) => pick(args, part.names().declared)),
    parameters: {
      schema: {
        type: 'object',
        properties: Object.assign({}, ...schemas.map(({ properties }) => properties)) as never,
        ...(required.length > 0 && { required }),
        additionalProperties: false,
        ...(definitions.length > 0 && { $defs }),
      },
      parse(input, limits) {
        const all = readOutline(input, limits) as Parsed;
        if (!all.ok) return all;
        const outcomes = parts.map((part, at) => part.parse(pick(all.value, keys[at]!), limits));
        if (!outcomes.some(isThenable)) return join(outcomes as Parsed[], all.repairs);
        return Promise.all(outcomes.map(async (outcome) => outcome)).then((settled) =>
          join(settled, all.repairs),
        );
      },
      names() {
        const each = parts.map((part) => part.names());
        const none = argumentNames([outline]);
        return {
          declared: each.flatMap(({ declared }) => declared),
          open: false,
          field: (name) =>
            (each.find(({ declared }) => declared.includes(name)) ?? none).field(name),
          items: () => none.items(),
        };
      },
      undecoratedFields: () => parts.flatMap((part) => part.undecoratedFields()),
      untypedFields: () => parts.flatMap((part) => part.untypedFields()),
      leftOutMembers: () => parts.flatMap((part) => part.leftOutMembers()),
    },
  };
}

/** Whether a schema is only a list of fields, none of which refers to the whole. */
function isPlain({ additionalProperties, ...schema }: ObjectSchema): boolean {
  return (
    !additionalProperties &&
    Object.keys(schema).every((keyword) => PLAIN_KEYWORDS.includes(keyword)) &&
    !/"\$ref":"#(?!\/\$defs\/)/.test(JSON.stringify(schema))
  );
}

function isPlainObject(value: object): boolean {
  return Object.getPrototypeOf(value) === Object.prototype;
}

function pick(value: object, keys: readonly string[]): object {
  return Object.fromEntries(Object.entries(value).filter(([key]) => keys.includes(key)));
}
