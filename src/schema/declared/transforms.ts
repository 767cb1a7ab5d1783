import type { Field, Transform } from '../plan/plan.js';
import type { Declaration } from './declarations.js';

/** class-transformer's `TransformationType`. */
const PLAIN_TO_CLASS = 0;
const CLASS_TO_PLAIN = 1;

/** An argument's `@Transform`s, as `plainToInstance` runs them. */
export function transformOf(declaration: Declaration): Transform | undefined {
  if (declaration.transforms.length === 0) return undefined;
  return {
    afterConversion: declaration.type !== undefined,
    whenAbsent: declaration.exposed === true,
    apply: (given, owner) => runTransforms(declaration, given, owner, PLAIN_TO_CLASS),
  };
}

/** Takes a result's field through its `@Transform`s, as `instanceToPlain` does. */
export function resultTaker(declaration: Declaration): NonNullable<Field['take']> {
  const { property, exposed } = declaration;
  return (owner) => {
    const value: unknown = Reflect.get(owner, property);
    if (value === undefined && !exposed) return undefined;
    return runTransforms(declaration, value, owner, CLASS_TO_PLAIN);
  };
}

function runTransforms(
  { transforms, property: key }: Declaration,
  given: unknown,
  obj: object,
  type: number,
): unknown {
  return transforms.reduce(
    (value, { transformFn }) => transformFn({ value, key, obj, type, options: {} }),
    given,
  );
}
