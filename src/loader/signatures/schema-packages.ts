import type { TypeShape } from '../../core/signature.js';
import { impossible } from './shape-algebra.js';

/** The packages whose types are inferred from schemas. */
export const SCHEMA_PACKAGES: RegExp = /\b(?:zod|valibot|typebox|arktype|yup)\b/;

/** A type made from a schema's type has the schema's fields, but none of its rules. */
export function derivedFromSchema(name: string): TypeShape {
  return impossible(
    `typeof ${name}`,
    `a type made from this schema's type would lose its rules. Make a schema for the whole ` +
      `argument, and write @Args(${name}) or z.infer<typeof ${name}> with that schema`,
  );
}
