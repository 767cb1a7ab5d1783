import type { FieldShape, TypeShape } from '../../core/signature.js';
import {
  defined,
  keysIn,
  optionsOf,
  primitiveOf,
  typed,
  UNDEFINED,
  union,
} from './shape-algebra.js';

/** Gives a shape's own structure, where it is a reference or a class. */
export type Expand = (shape: TypeShape) => TypeShape;

/** One of TypeScript's own types, or undefined for one that a schema can't say. */
export function globalType(name: string, args: TypeShape[], expand: Expand): TypeShape | undefined {
  const [first, second] = args;
  if (name === 'Date') return { kind: 'date' };
  if (name === 'URL') return { kind: 'url' };
  if (/^(String|Number|Boolean)$/.test(name)) return { kind: name.toLowerCase() as 'string' };
  if (!first) return undefined;

  const mapFields = (change: (fields: FieldShape[]) => FieldShape[], keepsRest = true) => {
    const options = optionsOf(expand(first)).map(expand);
    if (options.some(({ kind }) => kind === 'ref' || kind === 'tuple')) return undefined;
    return union(
      options.map((option) => {
        if (option.kind !== 'object') return option;
        const fields = change(option.fields);
        return keepsRest ? { ...option, fields } : { kind: 'object', fields };
      }),
    );
  };
  const keys = second && keysIn(expand(second));

  switch (name) {
    case 'Array':
    case 'ReadonlyArray':
      return { kind: 'array', items: defined(first) };
    case 'Readonly':
    case 'NoInfer':
      return first;
    case 'Partial':
    case 'Required':
      return mapFields((fields) =>
        fields.map((each) => ({ ...each, optional: name === 'Partial' })),
      );
    case 'Pick':
      return (
        keys && mapFields((fields) => fields.filter((each) => keys.includes(each.name)), false)
      );
    case 'Omit':
      return keys && mapFields((fields) => fields.filter((each) => !keys.includes(each.name)));
    case 'NonNullable':
      return union(
        optionsOf(expand(first)).filter((each) => each !== UNDEFINED && each.kind !== 'null'),
      );
    case 'Exclude':
    case 'Extract':
      return second && filter(expand(first), expand(second), name === 'Extract');
    case 'Record':
      return second && record(expand(first), second);
    default:
      return undefined;
  }
}

function record(key: TypeShape, value: TypeShape): TypeShape | undefined {
  if (key.kind === 'string') return { kind: 'object', fields: [], rest: defined(value) };
  const fields = keysIn(key)?.map((name) => ({ name, ...typed(value, false) }));
  return fields && { kind: 'object', fields };
}

function filter(shape: TypeShape, test: TypeShape, keeps: boolean): TypeShape | undefined {
  const options = optionsOf(shape).flatMap((option): TypeShape[] =>
    option.kind === 'boolean'
      ? [true, false].map((value) => ({ kind: 'literal', value }))
      : [option],
  );
  const verdicts = options.map((option) => fits(option, test));
  if (verdicts.includes(undefined)) return undefined;
  return union(options.filter((_, index) => verdicts[index] === keeps));
}

/** Whether one type is assignable to another, or undefined where that takes a type checker. */
function fits(shape: TypeShape, test: TypeShape): boolean | undefined {
  const all = (verdicts: (boolean | undefined)[], decisive: boolean) =>
    verdicts.includes(decisive) ? decisive : verdicts.includes(undefined) ? undefined : !decisive;
  if (shape.kind === 'union')
    return all(
      shape.options.map((each) => fits(each, test)),
      false,
    );
  if (test.kind === 'union')
    return all(
      test.options.map((each) => fits(shape, each)),
      true,
    );
  if (JSON.stringify(shape) === JSON.stringify(test)) return true;
  if (shape.kind === 'object' && test.kind === 'object' && !test.rest) {
    const verdicts = test.fields.map(({ name, type, optional }) => {
      const field = shape.fields.find((each) => each.name === name);
      if (!field || (field.optional && !optional)) return optional;
      return field.type && type && fits(field.type, type);
    });
    return all(verdicts, false);
  }
  const isSimple = (each: TypeShape) =>
    each === UNDEFINED || each.kind === 'null' || primitiveOf(each);
  const isOpaque = (each: TypeShape) =>
    each !== UNDEFINED && /^(unsupported|ref|unknown|schema)$/.test(each.kind);
  if (isOpaque(shape) || isOpaque(test) || !(isSimple(shape) || isSimple(test))) return undefined;
  return primitiveOf(shape) === test.kind;
}
