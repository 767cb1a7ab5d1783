import type { Ajv, ErrorObject, Options, ValidateFunction } from 'ajv';
import { ConfigError, messageOf } from '../../core/errors.js';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { ownValue, pointerKeys } from '../dialects/references.js';
import { loadAjv } from '../on-demand.cjs';
import { type FinalCheck, planOutcome } from '../parse/parser.js';
import type { Key } from '../parse/reading.js';
import { MAX_ISSUES, pathText, refusal, shown } from '../parse/refusal.js';
import { allDiffer, isMultiple, lenientRegExp } from '../plan/checks.js';
import { listed } from '../plan/expectation.js';
import { knownFormats } from '../plan/formats.js';

type Result = Pick<ValidateFunction, 'errors' | 'evaluated'> & { valid: boolean };
/** For one call: what each of Ajv's functions said of each object. */
type Results = Map<ValidateFunction, Map<unknown, Result>>;

/** Has Ajv confirm what the plan accepted, for a schema with keywords that a plan doesn't enforce. */
export function ajvCheck(schema: JsonSchema, where: string): FinalCheck {
  const results: Results = new Map();
  const validate = compile(schema, where, results);
  return (value, reading) => {
    try {
      if (reading.issues > 0 || validate(value)) return planOutcome(value, reading);
    } finally {
      results.clear();
    }
    const errors = validate.errors ?? [];
    validate.errors = null;
    // The last error is the outermost, and says what the others are about.
    const lines = errors.slice(-MAX_ISSUES).map((error) => errorLine(error, value));
    return refusal([...new Set(lines)], errors.length > MAX_ISSUES);
  };
}

function compile(schema: JsonSchema, where: string, results: Results): ValidateFunction {
  const { $schema: _dialect, $async: _async, ...rest } = schema;
  const AjvClass = loadAjv() as new (options: Options) => Ajv;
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
    code: {
      regExp: Object.assign((source: string) => lenientRegExp(source), { code: 'RegExp' }),
      // Ajv makes a function for each definition that recurs, and its source calls the instance `self`.
      process: (source) =>
        source.replace(
          /return function (validate\d+)(\(.*)$/s,
          'const $1 = self.memoise(function$2); return $1;',
        ),
    },
  });
  Object.assign(ajv, { memoise: (validate: ValidateFunction) => memoise(validate, results) });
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
    JSON.stringify(rest, refuseCommentEnd);
    return ajv.compile(rest);
  } catch (error) {
    throw new ConfigError(`${where}: its JSON Schema can't be used: ${messageOf(error)}.`, {
      cause: error,
    });
  }
}

/** With `code.process`, Ajv copies each `$id` into a comment in its code. A remote schema must not end that. */
function refuseCommentEnd(key: string, value: unknown): unknown {
  if (key !== '$id' || isRecord(value) || !JSON.stringify(value).includes('*/')) return value;
  throw new Error('an $id may not contain */');
}

/**
 * Each branch of a union validates the same children again and keeps all their errors, which is
 * exponential in the input's depth. This validates an object once, and keeps only its last errors.
 */
function memoise(validate: ValidateFunction, results: Results): ValidateFunction {
  const memoised = ((data, context) => {
    const known = results.get(validate) ?? new Map<unknown, Result>();
    results.set(validate, known);
    const result = known.get(data) ?? {
      valid: validate(data, context),
      errors: memoised.errors?.slice(-MAX_ISSUES - 1),
      evaluated: copyOf(memoised.evaluated),
    };
    if (typeof data === 'object' && data !== null) known.set(data, result);
    // The caller adds to both.
    memoised.errors = result.errors?.slice() ?? null;
    if (memoised.evaluated) Object.assign(memoised.evaluated, copyOf(result.evaluated));
    return result.valid;
  }) as ValidateFunction;
  return memoised;
}

function copyOf(evaluated: Result['evaluated']): Result['evaluated'] {
  const props = evaluated?.props;
  return evaluated && { ...evaluated, props: typeof props === 'object' ? { ...props } : props };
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
  return pointerKeys(pointer).map((step) => {
    const key = Array.isArray(at) ? Number(step) : step;
    at = ownValue(at, key);
    return key;
  });
}
