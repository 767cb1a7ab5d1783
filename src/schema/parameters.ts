import { ConfigError } from '../core/errors.js';
import type { Parameters } from '../core/parameters.js';
import type { FieldShape } from '../core/signature.js';
import { type Constructor, isRecord, type ObjectSchema } from '../core/types.js';
import { withScope } from './declared/class-plan.js';
import type { Definitions } from './declared/declarations.js';
import { type DeclaredField, parametersPlan } from './declared/parameter-plan.js';
import { annotationPlan } from './declared/annotation-plan.js';
import { type ClassUse, reachSchema } from './declared/shape-plan.js';
import { type FinalCheck, parserOf } from './parse/parser.js';
import { argumentNames } from './plan/argument-names.js';
import { emitSchema } from './plan/emit-schema.js';
import { leftOutMembers } from './plan/left-out.js';
import { allPlans, type Plan, resolved } from './plan/plan.js';
import { readSchema } from './written/read-schema.js';
import { isStandardSchema } from './written/standard-schema.js';

export type { DeclaredField };

/** The parameters that an argument class, a JSON Schema or a Standard Schema declares. */
export function declaredParameters(given: unknown, where: string, whitelist = false): Parameters {
  if (isRecord(given) || (typeof given === 'function' && isStandardSchema(given))) {
    const { schema, plan, finalCheck } = readSchema(given, 'arguments', where);
    return parametersOf(plan, schema, finalCheck);
  }
  if (typeof given !== 'function') {
    throw new ConfigError(
      `${where}: \`parameters\` must be an argument class, a JSON Schema or a Standard Schema such as Zod's.`,
    );
  }
  if (Reflect.get(globalThis, given.name) === given) {
    throw new ConfigError(
      `${where}: its arguments need a class of your own, as in @Args(Order). For one value, use @Param.`,
    );
  }
  return parametersOf(
    withScope(where, useFor(whitelist), (scope) => scope.classPlan(given as Constructor, where)),
  );
}

/** The parameters of an interface or object type, as the loader read it. */
export function shapeParameters(
  source: FieldShape,
  definitions: Definitions,
  where: string,
  whitelist: boolean,
): Parameters {
  if (source.type?.kind === 'schema')
    return declaredParameters(reachSchema(source.type, where), where);
  const plan = annotationPlan(source, definitions, useFor(whitelist), where);
  if (!isObjects(plan)) {
    throw new ConfigError(
      `${where}: the whole of its arguments must be an object type. For one value, use @Param.`,
    );
  }
  return parametersOf(plan);
}

/** The parameters of a method or function that takes its arguments one by one. The value is a plain object. */
export function fieldParameters(
  fields: DeclaredField[],
  definitions: Definitions,
  where: string,
  whitelist = false,
): Parameters {
  return parametersOf(
    withScope(where, useFor(whitelist), (scope) => parametersPlan(fields, definitions, scope)),
  );
}

function useFor(whitelist: boolean): ClassUse {
  return whitelist ? 'whitelist' : 'arguments';
}

function parametersOf(plan: Plan, schema = emitSchema(plan), finalCheck?: FinalCheck): Parameters {
  return {
    schema: (schema.type ? schema : { type: 'object', ...schema }) as ObjectSchema,
    parse: parserOf(plan, finalCheck),
    names: () => argumentNames([plan]),
    leftOutMembers: () => leftOutMembers(plan, ''),
    undecoratedFields: () =>
      allPlans(plan).flatMap((inner) => (inner.kind === 'object' && inner.undecorated) || []),
    untypedFields: () =>
      allPlans(plan).flatMap((inner) => (inner.kind === 'object' && inner.untyped) || []),
  };
}

function isObjects(plan: Plan): boolean {
  const target = resolved(plan);
  return target.kind === 'union' ? target.options.every(isObjects) : target.kind === 'object';
}
