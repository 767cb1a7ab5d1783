import type { ClassConstructor, ClassTransformOptions } from 'class-transformer';
import { loadClassTransformer } from '../on-demand.cjs';

const SERIALIZE_OPTIONS = 'class_serializer:options';

type Options = ClassTransformOptions & { type?: ClassConstructor<object> };

/** Writes a result as Nest's `ClassSerializerInterceptor` does, if the method or its class has `@SerializeOptions`. */
export function nestSerialiser(
  method: object,
  owner: object,
): ((result: unknown) => unknown) | undefined {
  const options = (Reflect.getMetadata(SERIALIZE_OPTIONS, method) ??
    Reflect.getMetadata(SERIALIZE_OPTIONS, owner)) as Options | undefined;
  if (!options) return undefined;
  const library = loadClassTransformer() as typeof import('class-transformer');
  const { type } = options;
  const write = (value: unknown): unknown => {
    if (typeof value !== 'object' || value === null) return value;
    const isTyped = !type || value instanceof type;
    const instance = isTyped ? value : library.plainToInstance(type, value, options);
    return library.instanceToPlain(instance, options);
  };
  return (result) => (Array.isArray(result) ? result.map(write) : write(result));
}
