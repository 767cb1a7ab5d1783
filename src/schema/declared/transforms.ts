import type { Transform } from '../plan/plan.js';
import type { Declaration } from './declarations.js';
import type { TransformRecord } from './library-metadata.js';

/** class-transformer's `TransformationType`. */
const PLAIN_TO_CLASS = 0;
export const CLASS_TO_PLAIN = 1;

/** An argument's `@Transform`s, as `plainToInstance` runs them. */
export function transformOf(declaration: Declaration): Transform | undefined {
  const { transforms, key, property } = declaration;
  if (transforms.length === 0) return undefined;
  return {
    key,
    afterConversion: declaration.type !== undefined,
    whenAbsent: declaration.exposed === true,
    apply: (given, owner) => runTransforms(transforms, property, given, owner, PLAIN_TO_CLASS),
  };
}

/** Whether one of its `@Transform`s is seen to parse JSON. */
export function parsesJson({ transforms }: Declaration): boolean {
  return transforms.some(({ transformFn }) => String(transformFn).includes('JSON.parse('));
}

export function runTransforms(
  transforms: readonly TransformRecord[],
  key: string,
  given: unknown,
  obj: object,
  type: number,
): unknown {
  return transforms.reduce(
    (value, { transformFn }) => transformFn({ value, key, obj, type, options: {} }),
    given,
  );
}
