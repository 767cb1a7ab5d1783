import type { CheckedType, TypeShape } from '../../core/signature.js';
import { partsOf } from '../signatures/shape-algebra.js';

// A smaller object reads better in place than behind a reference.
const MIN_SHARED_CHARS = 400;

/**
 * Stores once each object that a type repeats, and keeps only the definitions that it reaches.
 * Written out, a Prisma input for two small models takes 300 KB.
 */
export function shareRepeats(
  root: TypeShape,
  expand: (name: string) => TypeShape,
  nameOf: (shape: TypeShape) => string,
): Pick<CheckedType, 'type' | 'definitions'> {
  const isShared = (shape: TypeShape) => shape.kind === 'ref' || shape.kind === 'object';
  const inside = (shape: TypeShape): TypeShape =>
    shape.kind === 'ref' ? inside(expand(shape.name)) : shape;
  const uses = new Map<string, number>();
  const count = (shape: TypeShape): void => {
    const text = isShared(shape) ? JSON.stringify(inside(shape)) : undefined;
    if (text) uses.set(text, (uses.get(text) ?? 0) + 1);
    if (!text || uses.get(text) === 1) partsOf(inside(shape)).forEach(count);
  };
  partsOf(root).forEach(count);

  const names = new Map<string, string>();
  const definitions = new Map<string, TypeShape>();
  const share = (shape: TypeShape): TypeShape => {
    const text = isShared(shape) ? JSON.stringify(inside(shape)) : '';
    const isWorthIt = shape.kind === 'ref' || text.length > MIN_SHARED_CHARS;
    if (!isWorthIt || uses.get(text) === 1) return withParts(inside(shape), share);
    let name = names.get(text);
    if (name === undefined) {
      const wanted = (name = nameOf(inside(shape)));
      for (let suffix = 2; definitions.has(name); suffix++) name = `${wanted}${suffix}`;
      names.set(text, name);
      definitions.set(name, shape);
      definitions.set(name, withParts(inside(shape), share));
    }
    return { kind: 'ref', name };
  };
  const type = withParts(root, share);
  return { type, ...(definitions.size > 0 && { definitions: Object.fromEntries(definitions) }) };
}

function withParts(shape: TypeShape, change: (part: TypeShape) => TypeShape): TypeShape {
  if (shape.kind === 'array') return { ...shape, items: change(shape.items) };
  if (shape.kind === 'union') return { ...shape, options: shape.options.map(change) };
  if (shape.kind !== 'tuple' && shape.kind !== 'object') return shape;
  const rest = shape.rest && { rest: change(shape.rest) };
  if (shape.kind === 'tuple') return { ...shape, items: shape.items.map(change), ...rest };
  const fields = shape.fields.map((field) => ({ ...field, type: change(field.type!) }));
  return { ...shape, fields, ...rest };
}
