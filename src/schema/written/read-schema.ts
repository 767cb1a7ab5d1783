import { ConfigError } from '../../core/errors.js';
import type { Parsed } from '../../core/parameters.js';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { inlineReferences } from '../dialects/inline-references.js';
import { allSchemas, listOf } from '../dialects/subschemas.js';
import { checkValue, type FinalCheck } from '../parse/parser.js';
import { readerOf } from '../parse/read.js';
import { type Reader, Reading } from '../parse/reading.js';
import { linesOf } from '../parse/refusal.js';
import type { Definition, Plan } from '../plan/plan.js';
import { ajvCheck } from './ajv-check.js';
import { copySchema } from './copy-schema.js';
import { schemaPlan } from './schema-plan.js';
import { standardCheck } from './standard-check.js';
import { DATE_MARK, isStandardSchema, outputSchemaOf, readStandard } from './standard-schema.js';

/** What a schema is for: all of a tool's arguments, one of them, or its result. */
export type SchemaUse = 'arguments' | 'part' | 'result';

export interface ReadSchema {
  /** What is listed for it. */
  schema: JsonSchema;
  plan: Plan;
  finalCheck: FinalCheck | undefined;
}

/** Reads a JSON Schema, or a Standard Schema that can give one. Ajv loads only where a plan isn't enough. */
export function readSchema(written: object, use: SchemaUse, where: string): ReadSchema {
  const standard = isStandardSchema(written) ? readStandard(written, where) : undefined;
  const schema = copySchema(standard?.input ?? (written as JsonSchema), where);
  if (use === 'arguments') requireObject(schema, where);
  const { plan, exact } = schemaPlan(schema, where, !standard && use !== 'result');
  if (!standard) {
    return {
      schema,
      plan,
      finalCheck: exact ? undefined : ajvCheck(structuredClone(schema), where),
    };
  }
  const listed = use === 'result' ? copySchema(outputSchemaOf(written, where), where) : schema;
  for (const part of allSchemas(listed)) if (DATE_MARK in part) delete part[DATE_MARK];
  return {
    schema: listed,
    plan: standard.dropsRest && plan.kind === 'object' ? { ...plan, dropsRest: true } : plan,
    finalCheck: standardCheck(standard.validate),
  };
}

function requireObject(schema: JsonSchema, where: string): void {
  if (!listOf(schema.type ?? 'object').includes('object')) {
    throw new ConfigError(
      `${where}: its parameters must be a schema of type "object". Put a single value in a property.`,
    );
  }
  schema.type = 'object';
}

/** A schema as the type of one field or item, such as `z.infer<typeof name>`. */
export function schemaDefinition(
  written: object,
  name: string,
  use: SchemaUse,
  where: string,
): Definition {
  const { schema, plan, finalCheck } = readSchema(written, use, `${where}, schema ${name}`);
  const read = finalCheck ? checkedReader(plan, finalCheck) : readerOf(plan);
  return { name, plan, written: { ...embedded(schema, name), read } };
}

/** Its definitions move to the root of the schema that holds it, under names of their own. */
function embedded(
  source: JsonSchema,
  name: string,
): Omit<NonNullable<Definition['written']>, 'read'> {
  const prefix = `${name.replace(/\W+/g, '_')}_`;
  const whole = structuredClone(inlineReferences(source));
  for (const part of new Set(allSchemas(whole))) {
    if (typeof part.$ref === 'string')
      part.$ref = part.$ref.replace('#/$defs/', (start) => start + prefix);
  }
  const { $defs, ...schema } = whole;
  const named = Object.entries(isRecord($defs) ? $defs : {}).map(([key, one]) => [
    prefix + key,
    one,
  ]);
  return { schema, definitions: Object.fromEntries(named) };
}

function checkedReader(plan: Plan, finalCheck: FinalCheck): Reader {
  return (value, reading) => {
    // A condition has an argument read again, and a schema's output may not fit its input.
    if (reading.rereading && reading.repairing && !reading.transformed) return value;
    const parsed = checkValue(value, plan, finalCheck, (maxIssues) => {
      const inner = new Reading(undefined, reading.maxDepth, maxIssues, reading);
      return Object.assign(inner, { repairing: reading.repairing, rereading: reading.rereading });
    });
    if (!(parsed instanceof Promise)) return record(parsed, value, reading);
    reading.wait(
      parsed.then((settled) => () => {
        reading.notes.push({ kind: 'output', value: record(settled, value, reading) });
      }),
    );
    // A union has to choose now, so the plan answers for the schema.
    const trial = reading.trials > 0 ? reading.attempt(readerOf(plan), value) : undefined;
    return trial && trial.issues > 0 ? reading.adopt(trial) : value;
  };
}

function record(parsed: Parsed, value: unknown, reading: Reading): unknown {
  if (parsed.ok) {
    for (const repair of parsed.repairs ?? []) reading.repair(repair);
    return parsed.value;
  }
  for (const line of linesOf(parsed))
    reading.add({ kind: 'issue', expected: '', value, message: undefined, line });
  return value;
}
