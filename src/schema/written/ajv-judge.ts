import { createRequire } from 'node:module';
import type { Ajv, ErrorObject, Options, ValidateFunction } from 'ajv';
import { ConfigError, messageOf } from '../../core/errors.js';
import type { JsonSchema } from '../../core/types.js';
import { type Judge, planVerdict } from '../parse/parser.js';
import type { Key } from '../parse/reading.js';
import { MAX_ISSUES, pathText, refusal, shown } from '../parse/refusal.js';
import { allDiffer, isMultiple } from '../plan/checks.js';
import { listed } from '../plan/expectation.js';
import { knownFormats } from '../plan/formats.js';
import { lenientRegExp } from './keywords.js';

/** Has Ajv confirm what the plan accepted, for a schema with keywords that a plan doesn't enforce. */
export function ajvJudge(schema: JsonSchema, where: string): Judge {
  const validate = compile(schema, where);
  return (value, reading) => {
    if (reading.issues > 0 || validate(value)) return planVerdict(value, reading);
    const errors = validate.errors ?? [];
    validate.errors = null;
    // The last error is the outermost, and says what the others are about.
    const lines = errors.slice(-MAX_ISSUES).map((error) => errorLine(error, value));
    return refusal([...new Set(lines)], errors.length > MAX_ISSUES);
  };
}

function compile(schema: JsonSchema, where: string): ValidateFunction {
  const { $schema, $async: _async, ...rest } = schema;
  const AjvClass = createRequire(import.meta.url)(entryFor($schema, rest)) as new (
    options: Options,
  ) => Ajv;
  // One instance a schema, since two tools' schemas may share an `$id`. It stops at the first
  // error, since collecting them all takes unbounded memory.
  const ajv = new AjvClass({
    strict: false,
    meta: false,
    validateSchema: false,
    logger: false,
    ownProperties: true,
    verbose: true,
    formats: knownFormats() as Options['formats'],
    code: { regExp: Object.assign((source: string) => lenientRegExp(source), { code: 'RegExp' }) },
  });
  // Ajv's own are quadratic, and refuse 19.99 as a multiple of 0.01.
  ajv.removeKeyword('uniqueItems').addKeyword({
    keyword: 'uniqueItems',
    type: 'array',
    validate: (unique: unknown, items: unknown[]) => unique !== true || allDiffer(items),
  });
  ajv.removeKeyword('multipleOf').addKeyword({
    keyword: 'multipleOf',
    type: 'number',
    validate: (step: number, value: number) => isMultiple(value, step),
  });
  ajv.removeKeyword('id');
  try {
    return ajv.compile(rest);
  } catch (error) {
    throw new ConfigError(`${where}: its JSON Schema can't be used: ${messageOf(error)}.`, {
      cause: error,
    });
  }
}

/** 2019-09 reads draft 7's tuples too. */
function entryFor(dialect: unknown, schema: JsonSchema): string {
  const older = /draft-0\d|2019-09/.test(String(dialect));
  const text = JSON.stringify(schema);
  const olderTuples = text.includes('"items":[') || (older && !text.includes('"prefixItems":'));
  return olderTuples ? 'ajv/dist/2019.js' : 'ajv/dist/2020.js';
}

function errorLine(error: ErrorObject, root: object): string {
  const path = pathOf(error.instancePath, root);
  const params = error.params as Record<string, unknown>;
  const at = (key: unknown): string => pathText([...path, String(key)]);
  if (params['missingProperty'] !== undefined) {
    const cause =
      params['property'] === undefined ? '' : ` when ${listed([params['property']])} is given`;
    return `${at(params['missingProperty'])}: required${cause} but missing`;
  }
  const undeclared = params['additionalProperty'] ?? params['unevaluatedProperty'];
  if (undeclared !== undefined) return `${at(undeclared)}: unknown key`;
  return `${pathText(path)}: ${demandOf(error)}, got ${shown(error.data)}`;
}

function demandOf({ keyword, schema, message }: ErrorObject): string {
  switch (keyword) {
    case 'enum':
      return `expected one of ${listed(schema as unknown[])}`;
    case 'const':
      return `expected ${listed([schema])}`;
    case 'not':
      return `must not fit ${listed([schema])}`;
    case 'contains':
      return `${message} (${listed([schema])})`;
    case 'oneOf':
      return `must fit exactly one of ${listed(schema as unknown[])}`;
    case 'uniqueItems':
      return 'expected no repeated items';
    case 'multipleOf':
      return `expected a multiple of ${listed([schema])}`;
    default:
      return message ?? `must satisfy ${keyword}`;
  }
}

function pathOf(pointer: string, root: unknown): Key[] {
  let at = root;
  return pointer
    .split('/')
    .slice(1)
    .map((step) => {
      const key = Array.isArray(at)
        ? Number(step)
        : step.replaceAll('~1', '/').replaceAll('~0', '~');
      at = (at as Record<Key, unknown> | undefined)?.[key];
      return key;
    });
}
