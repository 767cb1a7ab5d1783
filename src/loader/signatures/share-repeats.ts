import { samenessFinder } from '../../core/same-parts.js';
import type { CheckedType, TypeShape } from '../../core/signature.js';
import type { NamedTypes } from './named-types.js';
import { partsOf } from './shape-algebra.js';

// A smaller type reads better in place than behind a reference.
const MIN_SHARED_CHARS = 400;

interface Style {
  typeNames: ReadonlyMap<TypeShape, string>;
  /** How a repeated object is referred to. A listed schema's recursion can be tied only at a `ref`. */
  objects: 'ref' | 'shared';
}

/**
 * Changes the holders' types so that each type that they repeat is stored once, and gives the
 * definitions that they then refer to. Written out, a Prisma input for two small models takes 300 KB.
 */
export function shareRepeats(
  holders: { type?: TypeShape }[],
  named: NamedTypes,
  { typeNames, objects }: Style = { typeNames: named.names, objects: 'shared' },
): Pick<CheckedType, 'definitions'> {
  const sameness = samenessFinder<TypeShape>(withParts);
  const inside = (shape: TypeShape): TypeShape =>
    shape.kind === 'ref' ? inside(named.expand(shape.name)) : shape;

  // The parts of what stays in place are used once for each of its own uses.
  const staysInPlace = (shape: TypeShape): boolean =>
    shape.kind !== 'ref' && (isThin(shape) || sameness(shape).chars <= MIN_SHARED_CHARS);

  const kindOf = ({ kind }: TypeShape) =>
    kind === 'ref' ? kind : kind === 'object' ? objects : 'shared';
  const idOf = (shape: TypeShape): string => `${kindOf(shape)} ${sameness(inside(shape)).id}`;

  const uses = new Map<string, number>();
  const count = (shape: TypeShape): void => {
    if (staysInPlace(shape)) return partsOf(shape).forEach(count);
    const id = idOf(shape);
    uses.set(id, (uses.get(id) ?? 0) + 1);
    if (uses.get(id) === 1) partsOf(inside(shape)).forEach(count);
  };
  // A holder's own type stays in place, where what reads a signature can see its kind.
  for (const { type } of holders) {
    if (type) (type.kind === 'ref' ? [type] : partsOf(type)).forEach(count);
  }

  const names = new Map<string, string>();
  const definitions = new Map<string, TypeShape>();
  const share = (given: TypeShape, key: string): TypeShape => {
    if (staysInPlace(given)) return withParts(given, share, key);
    const shape = inside(given);
    const id = idOf(given);
    if (uses.get(id) === 1 && given.kind !== 'ref') return withParts(shape, share, key);
    let name = names.get(id);
    if (name === undefined) {
      const wanted = (name = typeNames.get(shape) ?? (kindOf(given) === 'ref' ? 'Type' : key));
      for (let suffix = 2; definitions.has(name); suffix++) name = `${wanted}${suffix}`;
      names.set(id, name);
      definitions.set(name, shape);
      definitions.set(name, withParts(shape, share, key));
    }
    return { kind: kindOf(given), name };
  };
  for (const holder of holders) {
    const { type } = holder;
    if (type) holder.type = type.kind === 'ref' ? share(type, 'Type') : withParts(type, share);
  }
  return definitions.size > 0 ? { definitions: Object.fromEntries(definitions) } : {};
}

/** A list or `T | null` stays in place, and what it holds is shared under its own name. */
function isThin(shape: TypeShape): boolean {
  if (shape.kind === 'union') return shape.options.length <= 3;
  return shape.kind !== 'ref' && shape.kind !== 'object' && shape.kind !== 'tuple';
}

/** `change` is also given the name of the field that a part is in. */
function withParts(
  shape: TypeShape,
  change: (part: TypeShape, key: string) => TypeShape,
  key = 'Type',
): TypeShape {
  const each = (part: TypeShape) => change(part, key);
  if (shape.kind === 'array') return { ...shape, items: each(shape.items) };
  if (shape.kind === 'union') return { ...shape, options: shape.options.map(each) };
  if (shape.kind !== 'tuple' && shape.kind !== 'object') return shape;
  const rest = shape.rest && { rest: each(shape.rest) };
  if (shape.kind === 'tuple') return { ...shape, items: shape.items.map(each), ...rest };
  const fields = shape.fields.map((field) =>
    field.type ? { ...field, type: change(field.type, field.name) } : field,
  );
  return { ...shape, fields, ...rest };
}
