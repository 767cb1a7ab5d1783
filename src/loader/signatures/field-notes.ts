import type { FieldShape, TypeShape } from '../../core/signature.js';

/** What a parameter says of its type's fields, apart from the type. */
export interface FieldNotes {
  /** The fields that its pattern gives a default, as in `{ limit = 10 }`. */
  defaults: FieldShape[];
  /** From tags such as `@param options.limit`, by the path within the parameter. */
  descriptions: [path: string, text: string][];
}

export function withNotes(type: TypeShape, { defaults, descriptions }: FieldNotes): TypeShape {
  const describe = (shape: TypeShape, prefix: string): TypeShape => {
    const isNoted = !prefix || descriptions.some(([path]) => path.startsWith(prefix));
    if (shape.kind !== 'object' || !isNoted) return shape;
    const fields = shape.fields.map((field) => {
      const path = prefix + field.name;
      const description = descriptions.find(([each]) => each === path)?.[1];
      const match = prefix ? undefined : defaults.find(({ name }) => name === field.name);
      return {
        ...field,
        ...(field.type && { type: describe(field.type, `${path}.`) }),
        ...(description && { description }),
        ...(match && { optional: true }),
        ...(match && 'default' in match && { default: match.default }),
      };
    });
    return { ...shape, fields };
  };
  return describe(type, '');
}
