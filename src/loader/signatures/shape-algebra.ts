// What TypeScript's type operators and utility types do, done to shapes.
import type { FieldShape, TypeShape } from '../../core/signature.js';
import type { Json } from '../../core/types.js';

export type ObjectShape = Extract<TypeShape, { kind: 'object' }>;

export function unsupported(text: string, reason: string): TypeShape {
  return { kind: 'unsupported', text, reason };
}

const impossibles = new WeakSet<TypeShape>();

/** An unsupported type that JSON can't carry, or that the checker would surely refuse too. */
export function impossible(text: string, reason: string): TypeShape {
  const shape = unsupported(text, reason);
  impossibles.add(shape);
  return shape;
}

export function isImpossible(shape: TypeShape): boolean {
  return impossibles.has(shape);
}

export const NO_FUNCTIONS = "a model can't send a function";
export const LOSES_DECORATORS =
  'a type derived from a class would lose its decorators. Write a class, or derive one with @nestjs/mapped-types';

// Known by identity. In a union, the first makes a field optional and the second drops out.
export const UNDEFINED: TypeShape = unsupported('undefined', 'JSON has no undefined');
export const NEVER: TypeShape = unsupported('never', 'no value has this type');

export function optionsOf(shape: TypeShape): TypeShape[] {
  return shape.kind === 'union' ? shape.options : [shape];
}

/** The shapes directly inside a shape. */
export function partsOf(shape: TypeShape): TypeShape[] {
  if (shape.kind === 'array') return [shape.items];
  if (shape.kind === 'union') return shape.options;
  if (shape.kind !== 'tuple' && shape.kind !== 'object') return [];
  const parts = shape.kind === 'tuple' ? shape.items : shape.fields.map(({ type }) => type);
  return [...parts, shape.rest].filter((part) => part !== undefined);
}

export type Unsupported = Extract<TypeShape, { kind: 'unsupported' }>;

/** The unsupported types in a shape. With `expand`, those behind its references too. */
export function unsupportedIn(
  shape: TypeShape,
  expand?: (name: string) => TypeShape,
): Unsupported[] {
  return shapesIn(shape, expand).filter((each) => each.kind === 'unsupported');
}

/** A shape and all that it holds, each of them once, in the order in which they were written. */
function shapesIn(root: TypeShape, expand?: (name: string) => TypeShape): TypeShape[] {
  const found = new Set<TypeShape>();
  const followed = new Set<string>();
  const visit = (shape: TypeShape): void => {
    if (found.has(shape)) return;
    found.add(shape);
    partsOf(shape).forEach(visit);
    if (shape.kind !== 'ref' || !expand || followed.has(shape.name)) return;
    followed.add(shape.name);
    visit(expand(shape.name));
  };
  visit(root);
  return [...found];
}

const supported = new WeakSet<TypeShape>();

export function isSupported(shape: TypeShape): boolean {
  if (supported.has(shape)) return true;
  if (shape.kind === 'unsupported' || !partsOf(shape).every(isSupported)) return false;
  supported.add(shape);
  return true;
}

const texts = new WeakMap<TypeShape, string>();

/** A finished shape as JSON, by which shapes are compared. A named one is asked for at each use. */
export function textOf(shape: TypeShape): string {
  if (!texts.has(shape)) texts.set(shape, JSON.stringify(shape));
  return texts.get(shape)!;
}

/** Whether no value of a type can be sent, since it is or it requires something impossible. */
export function cannotBeSent(shape: TypeShape): boolean {
  if (shape.kind === 'unsupported' || isSupported(shape)) return isImpossible(shape);
  if (shape.kind === 'union')
    return shape.options.every((each) => isEmpty(each) || cannotBeSent(each));
  if (shape.kind !== 'object' || shape.fields.length === 0)
    return partsOf(shape).some(cannotBeSent);
  return shape.fields.some(({ type, optional }) => type && !optional && cannotBeSent(type));
}

/** Whether a member only says that there is no value. */
export function isEmpty(shape: TypeShape): boolean {
  return shape === UNDEFINED || shape === NEVER || shape.kind === 'null';
}

/** Whether a union in a shape has a member that can't be sent, and another that can. */
export function hasMemberToOmit(shape: TypeShape, expand: (name: string) => TypeShape): boolean {
  const inside = (each: TypeShape) => (each.kind === 'ref' ? expand(each.name) : each);
  return shapesIn(shape, expand).some(
    (each) =>
      each.kind === 'union' && each.options.map(inside).some(cannotBeSent) && !cannotBeSent(each),
  );
}

export function union(shapes: TypeShape[]): TypeShape {
  const all = shapes.flatMap(optionsOf).filter((shape) => shape !== NEVER);
  const has = (value: boolean) =>
    all.some((each) => each.kind === 'literal' && each.value === value);
  const isBoolean = has(true) && has(false);
  const merged = all.map((shape): TypeShape =>
    isBoolean && shape.kind === 'literal' && typeof shape.value === 'boolean'
      ? { kind: 'boolean' }
      : shape,
  );
  const options = [...new Map(merged.map((shape) => [textOf(shape), shape])).values()];
  return options.length > 1 ? { kind: 'union', options } : (options[0] ?? NEVER);
}

export function defined(shape: TypeShape): TypeShape {
  if (shape.kind !== 'union' || !shape.options.includes(UNDEFINED)) return shape;
  return union(shape.options.filter((option) => option !== UNDEFINED));
}

/** A field's type and optionality, with `undefined` moved from the one to the other. */
export function typed(shape: TypeShape | undefined, optional: boolean): Omit<FieldShape, 'name'> {
  if (!shape) return { optional };
  return { type: defined(shape), optional: optional || optionsOf(shape).includes(UNDEFINED) };
}

/** The type of a value: exact as under `as const`, or widened as for a default. */
export function shapeOfValue(value: Json, exact: boolean): TypeShape | undefined {
  if (value === null) return { kind: 'null' };
  if (typeof value !== 'object') {
    return exact ? { kind: 'literal', value } : { kind: typeof value as 'string' };
  }
  const shapes = Object.values(value).map((item) => shapeOfValue(item, exact));
  if (!shapes.every((shape) => shape !== undefined)) return undefined;
  if (!Array.isArray(value)) {
    const fields = Object.keys(value).map((name, at) => ({ name, ...typed(shapes[at], false) }));
    return { kind: 'object', fields };
  }
  if (exact) return { kind: 'tuple', items: shapes, required: shapes.length };
  return shapes.length > 0 ? { kind: 'array', items: union(shapes) } : undefined;
}

/** The names in a union of literals. */
export function keysIn(shape: TypeShape): string[] | undefined {
  const options = shape === NEVER ? [] : optionsOf(shape);
  const isKeys = options.every((option) => option.kind === 'literal');
  return isKeys ? options.map(({ value }) => String(value)) : undefined;
}

/** `interface B extends A`: a later field replaces an earlier one, and inherits its description. */
export function extend(base: ObjectShape, own: ObjectShape): ObjectShape {
  return merge(base, own, (earlier, later) => ({ ...earlier, ...later }));
}

/** `A & B`, or undefined where that can't be said as one shape. */
export function intersect(a: TypeShape, b: TypeShape): TypeShape | undefined {
  if (JSON.stringify(a) === JSON.stringify(b) || b.kind === 'unknown') return a;
  if (a.kind === 'unknown') return b;
  if (a === UNDEFINED || b === UNDEFINED) return NEVER;
  if (a.kind === 'unsupported' || b.kind === 'unsupported') return a.kind === 'unsupported' ? a : b;
  if (a.kind === 'union' || b.kind === 'union') {
    const pairs = optionsOf(a).flatMap((left) =>
      optionsOf(b).map((right) => intersect(left, right)),
    );
    return pairs.every((pair) => pair !== undefined) ? union(pairs) : undefined;
  }
  if (a.kind === 'object' && b.kind === 'object') {
    const merged = merge(a, b, (earlier, later) => ({
      ...earlier,
      ...later,
      optional: earlier.optional && later.optional,
      type:
        (earlier.type && later.type && intersect(earlier.type, later.type)) ??
        unsupported(later.name, 'the two sides of an intersection give this field different types'),
    }));
    return merged.fields.some(({ type, optional }) => type === NEVER && !optional) ? NEVER : merged;
  }
  if (a.kind === 'null' || b.kind === 'null') return NEVER;
  const [left, right] = [primitiveOf(a), primitiveOf(b)];
  if (left && right) {
    if (left !== right || a.kind === b.kind) return NEVER;
    return a.kind === 'literal' ? a : b;
  }
  // A brand, as in `string & { brand: 'Id' }`, exists for the type checker alone.
  if (left && b.kind === 'object') return a;
  return right && a.kind === 'object' ? b : undefined;
}

export function primitiveOf(shape: TypeShape): string | undefined {
  if (shape.kind === 'literal') return typeof shape.value;
  return ['string', 'number', 'boolean'].includes(shape.kind) ? shape.kind : undefined;
}

/** `T[K]`. */
export function indexed(shape: TypeShape, index: TypeShape): TypeShape | undefined {
  if (shape.kind === 'union') {
    const each = shape.options.map((option) => indexed(option, index));
    return each.every((option) => option !== undefined) ? union(each) : undefined;
  }
  if (shape.kind === 'array') return shape.items;
  if (shape.kind === 'tuple' && index.kind === 'number') {
    return union(shape.rest ? [...shape.items, shape.rest] : shape.items);
  }
  if (shape.kind === 'object' && index.kind === 'string') return shape.rest;
  const found = keysIn(index)?.map((key) => {
    if (shape.kind === 'tuple') return shape.items[Number(key)];
    const field =
      shape.kind === 'object' ? shape.fields.find(({ name }) => name === key) : undefined;
    return field?.type && (field.optional ? union([field.type, UNDEFINED]) : field.type);
  });
  return found?.every((each) => each !== undefined) ? union(found) : undefined;
}

function merge(
  a: ObjectShape,
  b: ObjectShape,
  combine: (earlier: FieldShape, later: FieldShape) => FieldShape,
): ObjectShape {
  const fields = new Map(a.fields.map((field) => [field.name, field]));
  for (const field of b.fields) {
    const earlier = fields.get(field.name);
    fields.set(field.name, earlier ? combine(earlier, field) : field);
  }
  const rest = b.rest ?? a.rest;
  return { kind: 'object', fields: [...fields.values()], ...(rest && { rest }) };
}
