import type { Node } from 'oxc-parser';
import type { TypeShape } from '../../core/signature.js';
import { classFields, objectShape } from './members.js';
import { isClass } from './project.js';
import type { Declared, Scope } from './scope.js';
import {
  extend,
  impossible,
  LOSES_DECORATORS,
  shapeOfValue,
  union,
  unsupported,
  type ObjectShape,
} from './shape-algebra.js';
import { decoratorsOf, isFrozen, pathOf, unwrap } from './source.js';
import type { ReadsTypes } from './reads-types.js';

const classes = new WeakMap<object, Declared>();
const EMPTY: ObjectShape = { kind: 'object', fields: [] };

export function classShape(declared: Declared, written: string): TypeShape & { kind: 'class' } {
  const { node, scope } = declared;
  const name = (isClass(node) && node.id?.name) || written;
  // Shapes are compared as JSON, where `place` tells two classes with one name apart.
  const shape = { kind: 'class', name, place: `${scope.source.file}:${node.start}` } as const;
  classes.set(shape, declared);
  return shape;
}

/** The class that a shape stands for, if it is such a shape. */
export function classBehind(shape: object): Declared | undefined {
  return classes.get(shape);
}

/** An alias, an enum, or an interface in all its declarations. */
export function declaredType(reader: ReadsTypes, all: Declared[], args: TypeShape[]): TypeShape {
  const { node, scope } = all[0]!;
  const name = 'id' in node && node.id?.type === 'Identifier' ? node.id.name : 'default';
  return reader.named.shapeOf(node, name, args, () => {
    if (node.type === 'TSTypeAliasDeclaration') {
      return reader.read(node.typeAnnotation, reader.bind(node, scope, args));
    }
    const parts = all.flatMap((each) => partsOf(reader, each, args));
    return node.type === 'TSEnumDeclaration' ? union(parts) : extendAll(name, parts);
  });
}

/** A class as plain fields, for `Partial<Class>` and the like. */
export function structureOfClass(
  reader: ReadsTypes,
  shape: TypeShape & { name: string },
): TypeShape {
  const { node, scope } = classBehind(shape)!;
  if (!isClass(node)) return shape;
  if (node.body.body.some((member) => decoratorsOf(member).length > 0)) {
    return impossible(shape.name, LOSES_DECORATORS);
  }
  return reader.named.shapeOf(node, shape.name, [], () => {
    const fields = classFields(reader, node, reader.bind(node, scope)).map(
      // Only the class's constructor applies its defaults.
      ({ default: _initial, ...field }) => field,
    );
    const bases = node.superClass ? [reader.reference(node.superClass, null, scope)] : [];
    const parts = bases.map((base) => base && reader.expand(base));
    return extendAll(shape.name, [...parts, { kind: 'object', fields }]);
  });
}

/** `typeof NAME`, for a constant or an enum. */
export function typeOfValue(reader: ReadsTypes, name: Node, scope: Scope): TypeShape | undefined {
  const path = pathOf(name);
  if (!path) return undefined;
  const [root] = path.flatMap((_, dropped) =>
    reader.project.lookup(scope, path.slice(0, path.length - dropped), 'value'),
  );
  if (root?.kind !== 'declared') return undefined;
  const { node } = root;
  const value = reader.constants.valueAt(path, scope);
  if (node.type !== 'VariableDeclarator')
    return value === undefined ? value : shapeOfValue(value, true);

  const annotation = node.id.typeAnnotation as Node | null | undefined;
  if (annotation) {
    if (path.length > 1) return undefined;
    return reader.named.shapeOf(node, path[0]!, [], () => reader.read(annotation, root.scope));
  }
  if (!node.init) return undefined;
  const isExact = unwrap(node.init).type === 'Literal' || isFrozen(node.init);
  if (value !== undefined) return shapeOfValue(value, isExact);

  // The keys of a table of functions are known, though its values aren't.
  const table = unwrap(node.init);
  if (path.length > 1 || table.type !== 'ObjectExpression') return undefined;
  const type = unsupported(`typeof ${path[0]}`, "its values aren't literals");
  const names = table.properties.map((entry) =>
    entry.type === 'Property' && !entry.computed
      ? (pathOf(entry.key)?.[0] ?? reader.constants.valueOf(entry.key, scope))
      : undefined,
  );
  if (!names.every((each) => typeof each === 'string')) return undefined;
  return { kind: 'object', fields: names.map((each) => ({ name: each, type, optional: false })) };
}

function partsOf(reader: ReadsTypes, { node, scope }: Declared, args: TypeShape[]): TypeShape[] {
  if (node.type === 'TSEnumDeclaration') {
    const members = reader.constants.membersOf(node, scope);
    if (!members) return [unsupported(node.id.name, 'one of its members is computed')];
    return Object.entries(members).flatMap(([name, value]): TypeShape | [] =>
      typeof value === 'number'
        ? { kind: 'literal', value, name }
        : (shapeOfValue(value, true) ?? []),
    );
  }
  if (node.type !== 'TSInterfaceDeclaration') return [];
  const inner = reader.bind(node, scope, args);
  const bases = node.extends.map(({ expression, typeArguments }) => {
    const base = reader.reference(expression, typeArguments, inner);
    return base ? reader.expand(base) : unsupported(node.id.name, "its base type can't be read");
  });
  return [...bases, objectShape(reader, node.body.body, inner)];
}

function extendAll(name: string, parts: (TypeShape | undefined)[]): TypeShape {
  let result = EMPTY;
  for (const part of parts) {
    if (part?.kind === 'object') result = extend(result, part);
    else if (part?.kind === 'unsupported' || part?.kind === 'context') return part;
    else if (part?.kind === 'array' && parts.length === 2) return part;
    else return unsupported(name, "it extends something that isn't a plain object");
  }
  return result;
}
