import { ConfigError, messageOf } from '../../core/errors.js';
import type { Awaitable, JsonSchema } from '../../core/types.js';

export interface StandardResult {
  value?: unknown;
  issues?: readonly {
    message: string;
    code?: string;
    path?: readonly (PropertyKey | { key: PropertyKey })[];
  }[];
}

export type Validate = (value: unknown) => Awaitable<StandardResult>;

interface Standard {
  vendor: string;
  validate: Validate;
  jsonSchema?: { input(options: { target: string; libraryOptions?: object }): JsonSchema };
}

/** What Zod documents for libraries. */
interface ZodSchema {
  _zod: { def: { type: string; checks?: { _zod: { def: { check: string } } }[] } };
  safeParseAsync?(value: unknown): Promise<{ data?: unknown; error?: StandardResult }>;
}

/** A Standard Schema's validator, and the JSON Schema of what it takes in. */
export function readStandard(
  written: object,
  where: string,
): { input: JsonSchema; validate: Validate; dropsRest: boolean } {
  const standard = Reflect.get(written, '~standard') as Standard | undefined;
  if (typeof standard?.validate !== 'function') {
    throw new ConfigError(`${where}: its parameters aren't a Standard Schema, such as Zod 4's.`);
  }
  let mayWait = false;
  const override = ({ zodSchema }: { zodSchema: ZodSchema }): void => {
    mayWait ||= runsUserCode(zodSchema);
  };
  const input = inputSchemaOf(
    standard,
    standard.vendor === 'zod' ? { override } : undefined,
    where,
  );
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

function runsUserCode({ _zod: { def } }: ZodSchema): boolean {
  if (['pipe', 'transform', 'custom', 'promise'].includes(def.type)) return true;
  return def.checks?.some((check) => check._zod.def.check === 'custom') ?? false;
}

function inputSchemaOf(
  standard: Standard,
  libraryOptions: object | undefined,
  where: string,
): JsonSchema {
  if (typeof standard.jsonSchema?.input !== 'function') {
    throw new ConfigError(
      `${where}: its ${standard.vendor} schema can't give its JSON Schema. ` +
        "Use one that can, such as the 'zod' entry of Zod 4.2 or later, or pass a JSON Schema.",
    );
  }
  try {
    const { $schema: _dialect, ...schema } = standard.jsonSchema.input({
      target: 'draft-2020-12',
      libraryOptions,
    });
    return schema;
  } catch (error) {
    throw new ConfigError(
      `${where}: its ${standard.vendor} schema has no JSON Schema: ${messageOf(error)}. ` +
        'Declare what JSON can carry and transform it, as in z.iso.datetime().transform((text) => new Date(text)).',
      { cause: error },
    );
  }
}
