import { ConfigError, messageOf } from '../../core/errors.js';
import type { Awaitable, JsonSchema } from '../../core/types.js';
import { recursiveReferences } from '../dialects/inline-references.js';
import { measure } from '../dialects/references.js';
import { loadZodCore } from '../on-demand.cjs';

export interface StandardResult {
  value?: unknown;
  issues?: readonly {
    message: string;
    code?: string;
    path?: readonly (PropertyKey | { key: PropertyKey })[];
  }[];
}

export type Validate = (value: unknown) => Awaitable<StandardResult>;

type Side = 'input' | 'output';
type Converter = (options: { target: string; libraryOptions?: object }) => JsonSchema;

interface Standard {
  vendor: string;
  validate: Validate;
  jsonSchema?: Record<Side, Converter>;
}

/** What Zod documents for libraries. */
interface ZodSchema {
  _zod: { def: { type: string; checks?: { _zod: { def: { check: string } } }[] } };
  safeParseAsync?(value: unknown): Promise<{ data?: unknown; error?: StandardResult }>;
}

/** Marks the text that a plan turns into a `Date`. It is never listed. */
export const DATE_MARK = '~date';
const MOST_INLINED_PARTS = 5000;
const NOT_JSON = new Set([
  'bigint',
  'symbol',
  'undefined',
  'void',
  'nan',
  'map',
  'set',
  'custom',
  'function',
]);

export function isStandardSchema(given: object): boolean {
  // Zod's toJSONSchema() gives plain JSON Schema with a hidden `~standard`, and that is followed as written.
  return '~standard' in given && !Object.prototype.propertyIsEnumerable.call(given, '$schema');
}

/** A Standard Schema's validator, and the JSON Schema of what it takes in. */
export function readStandard(
  written: object,
  where: string,
): { input: JsonSchema; validate: Validate; dropsRest: boolean } {
  const standard = standardOf(written, where);
  let mayWait = false;
  const input = convert(written, 'input', where, (zodSchema) => {
    const { type } = zodSchema._zod.def;
    if (NOT_JSON.has(type)) throw new Error(`JSON has no ${type} type`);
    mayWait ||= runsUserCode(zodSchema);
  });
  const zod = written as ZodSchema;
  const dropsRest = standard.vendor === 'zod' && !('additionalProperties' in input);
  if (!mayWait || !zod.safeParseAsync)
    return { input, dropsRest, validate: (value) => standard.validate(value) };
  // Zod's `validate` tries without waiting first. That runs an async refinement twice, and if the
  // first run rejects, nobody handles it and the process ends.
  const validate: Validate = async (value) => {
    const { data, error } = await zod.safeParseAsync!(value);
    return error ? { issues: error.issues } : { value: data };
  };
  return { input, dropsRest, validate };
}

/** The JSON Schema of what a Standard Schema gives. What Zod's transforms give may be anything. */
export function outputSchemaOf(written: object, where: string): JsonSchema {
  return convert(written, 'output', where, () => {});
}

function standardOf(written: object, where: string): Standard {
  const standard = Reflect.get(written, '~standard') as Standard | undefined;
  if (typeof standard?.validate === 'function') return standard;
  throw new ConfigError(`${where}: its schema isn't a Standard Schema, such as Zod 4's.`);
}

function runsUserCode({ _zod: { def } }: ZodSchema): boolean {
  if (['pipe', 'transform', 'custom', 'promise'].includes(def.type)) return true;
  return def.checks?.some((check) => check._zod.def.check === 'custom') ?? false;
}

function convert(
  written: object,
  side: Side,
  where: string,
  visit: (zodSchema: ZodSchema) => void,
): JsonSchema {
  const { vendor, jsonSchema } = standardOf(written, where);
  const converter = jsonSchema?.[side]?.bind(jsonSchema) ?? zodCoreConverter(written, side);
  if (!converter) {
    throw new ConfigError(
      `${where}: its ${vendor} schema can't give its JSON Schema. Use one that can, such as the 'zod' ` +
        "entry of Zod 4.2 or later, or pass a JSON Schema. 'zod/mini' can if Zod is in node_modules.",
    );
  }
  const override = (part: { zodSchema: ZodSchema; jsonSchema: JsonSchema }): void => {
    visit(part.zodSchema);
    if (part.zodSchema._zod.def.type !== 'date') return;
    Object.assign(part.jsonSchema, { type: 'string', format: 'date-time', [DATE_MARK]: true });
  };
  const convertWith = (reused: 'ref' | 'inline'): JsonSchema => {
    const { $schema: _dialect, ...schema } = converter({
      target: 'draft-2020-12',
      libraryOptions: vendor === 'zod' ? { override, unrepresentable: 'any', reused } : undefined,
    });
    return schema;
  };
  try {
    // Zod would write a shared schema out at each use, however many that makes.
    const shared = convertWith('ref');
    const hasRepeats = vendor === 'zod' && '$defs' in shared;
    return hasRepeats && partsWrittenOut(shared) <= MOST_INLINED_PARTS
      ? convertWith('inline')
      : shared;
  } catch (error) {
    throw new ConfigError(
      `${where}: its ${vendor} schema has no JSON Schema: ${messageOf(error)}. ` +
        'Declare what JSON can carry and transform it, as in z.array(z.string()).transform((items) => new Set(items)).',
      { cause: error },
    );
  }
}

function partsWrittenOut(schema: JsonSchema): number {
  const count = (_: JsonSchema, inner: number[]) => inner.reduce((sum, each) => sum + each, 1);
  return measure(schema, recursiveReferences(schema), count)(schema);
}

/** `zod/mini` leaves the converter out of its schemas, to stay small. */
function zodCoreConverter(written: object, io: Side): Converter | undefined {
  if (!('_zod' in written)) return undefined;
  try {
    const core = loadZodCore() as { toJSONSchema(schema: object, options: object): JsonSchema };
    return ({ target, libraryOptions }) =>
      core.toJSONSchema(written, { ...libraryOptions, target, io });
  } catch {
    return undefined;
  }
}
