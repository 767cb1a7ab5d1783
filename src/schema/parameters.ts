import { ConfigError } from '../core/errors.js';
import type { Parameters } from '../core/parameters.js';
import type { TypeShape } from '../core/signature.js';
import type { Constructor, JsonSchema } from '../core/types.js';
import { withScope } from './declared/class-plan.js';
import type { Definitions } from './declared/declarations.js';
import { type DeclaredField, parametersPlan } from './declared/parameter-plan.js';
import { shapePlan } from './declared/shape-plan.js';
import { requireSeen } from './declared/unseen.js';
import { parserOf } from './parse/parser.js';
import { argumentNames } from './plan/argument-names.js';
import { emitSchema } from './plan/emit-schema.js';
import { type Plan, resolved } from './plan/plan.js';
import { ajvCheck } from './written/ajv-check.js';
import { objectSchema } from './written/object-schema.js';
import { schemaPlan } from './written/schema-plan.js';
import { standardCheck } from './written/standard-check.js';
import { readStandard } from './written/standard-schema.js';

export type { DeclaredField };

/** The parameters of an argument class. The value is an instance of it. */
export function classParameters(type: Constructor, where: string): Parameters {
  if (typeof type !== 'function' || Reflect.get(globalThis, type.name) === type) {
    throw new ConfigError(
      `${where}: its arguments need a class of your own, as in @Args(Order). For one value, use @Param.`,
    );
  }
  return parametersOf(withScope(where, (scope) => scope.classPlan(type, where)));
}

/** The parameters of an interface or object type, as the loader read it. */
export function shapeParameters(
  shape: TypeShape,
  definitions: Definitions,
  where: string,
): Parameters {
  const plan = withScope(where, (scope) => shapePlan(shape, definitions, scope));
  requireSeen(plan, '', where, false);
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
): Parameters {
  return parametersOf(withScope(where, (scope) => parametersPlan(fields, definitions, scope)));
}

/** A JSON Schema, followed as written. Ajv loads only for keywords that a plan doesn't enforce. */
export function jsonSchemaParameters(written: JsonSchema, where: string): Parameters {
  const schema = objectSchema(written, where);
  const { plan, exact } = schemaPlan(schema, where, true);
  const finalCheck = exact ? undefined : ajvCheck(structuredClone(schema), where);
  return { schema, parse: parserOf(plan, finalCheck), names: () => argumentNames([plan]) };
}

/** A Standard Schema that can give its JSON Schema. The value is its output. */
export function standardParameters(written: object, where: string): Parameters {
  const { input, validate, dropsRest } = readStandard(written, where);
  const schema = objectSchema(input, where);
  const { plan } = schemaPlan(schema, where, false);
  const root = dropsRest && plan.kind === 'object' ? { ...plan, dropsRest } : plan;
  return {
    schema,
    parse: parserOf(root, standardCheck(validate)),
    names: () => argumentNames([plan]),
  };
}

function parametersOf(plan: Plan): Parameters {
  return { schema: emitSchema(plan), parse: parserOf(plan), names: () => argumentNames([plan]) };
}

function isObjects(plan: Plan): boolean {
  const target = resolved(plan);
  return target.kind === 'union' ? target.options.every(isObjects) : target.kind === 'object';
}
