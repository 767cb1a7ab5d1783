import type { Node } from 'oxc-parser';
import type { FieldShape, TypeShape } from '../../core/signature.js';
import { isTypeScript } from '../file-kinds.js';
import type { DocTag } from './parse-doc.js';
import type { FieldNotes } from './field-notes.js';
import { jsdocType } from './jsdoc.js';
import { emptyScope, type Scope } from './scope.js';
import { shapeOfValue, typed, unsupported } from './shape-algebra.js';
import { isFrozen, pathOf, unwrap } from './source.js';
import type { ReadsTypes } from './reads-types.js';

/** Where a field's type was written. */
export interface Written {
  /** The name, or the pattern. */
  name: Node;
  /** What the type comes from: an annotation or a default. */
  source: Node | null | undefined;
  scope: Scope;
  notes?: FieldNotes | undefined;
}

export function writtenAt(node: Node, scope: Scope): Written {
  const { target, initial } = partsOfField(node);
  const name = 'key' in target ? (target.key as Node) : target;
  return { name, source: target.typeAnnotation ?? initial, scope };
}

function partsOfField(node: Node) {
  const isAssigned = node.type === 'AssignmentPattern';
  const target = (isAssigned ? node.left : node) as Node & {
    typeAnnotation?: Node;
    optional?: boolean;
  };
  const initial = isAssigned ? node.right : 'key' in node && 'value' in node ? node.value : null;
  return { target, initial };
}

/** A parameter or a class's field. `fallback` is its type where it has no annotation. */
export function describeField(
  reader: ReadsTypes,
  node: Node,
  scope: Scope,
  fallback?: TypeShape,
): FieldShape {
  const { target, initial } = partsOfField(node);
  const type = target.typeAnnotation
    ? reader.read(target.typeAnnotation, scope)
    : (fallback ?? (initial ? inferredType(reader, initial, scope) : undefined));
  return {
    name: target.type === 'Identifier' ? target.name : '',
    ...typed(type, Boolean(target.optional || initial)),
    ...(initial && defaultOf(reader, initial, scope)),
  };
}

/** A default that is certain. A named object or its member isn't, since the program may change it. */
export function defaultOf(
  reader: ReadsTypes,
  node: Node,
  scope: Scope,
): Pick<FieldShape, 'default'> {
  const value = reader.constants.valueOf(node, scope);
  const path = pathOf(unwrap(node));
  if (value === undefined || (path && typeof value === 'object')) return {};
  const [owner] = path && path.length > 1 ? reader.project.lookup(scope, [path[0]!], 'value') : [];
  const declarator = owner?.kind === 'declared' ? owner.node : undefined;
  const mayChange = declarator?.type === 'VariableDeclarator' && !isFrozen(declarator.init!);
  return mayChange ? {} : { default: value };
}

/** The type in a JSDoc tag. As in TypeScript, only JavaScript files have them. */
export function documentedType(
  reader: ReadsTypes,
  tag: DocTag,
  siblings: DocTag[],
  scope: Scope,
): TypeShape | undefined {
  if (tag.type === undefined || isTypeScript(scope.source.file)) return undefined;
  const source = jsdocType(scope.source, tag, siblings);
  const alias = source?.program.body[0];
  if (!source || alias?.type !== 'TSTypeAliasDeclaration') {
    return unsupported(tag.type, "it isn't a valid JSDoc type");
  }
  return reader.read(alias.typeAnnotation, emptyScope(source, scope));
}

/** The type that TypeScript gives to something with this initial value. */
export function inferredType(reader: ReadsTypes, node: Node, scope: Scope): TypeShape | undefined {
  if (node.type === 'NewExpression')
    return reader.reference(node.callee, node.typeArguments, scope);
  if (node.type === 'TemplateLiteral') return { kind: 'string' };
  if (node.type === 'TSAsExpression' || node.type === 'TSTypeAssertion') {
    const type = node.typeAnnotation;
    const isConst = type.type === 'TSTypeReference' && pathOf(type.typeName)?.[0] === 'const';
    if (!isConst) return reader.read(type, scope);
  }
  const path = pathOf(node);
  const owner = path?.slice(0, Math.max(1, path.length - 1));
  const [target] = owner ? reader.project.lookup(scope, owner, 'value') : [];
  if (target?.kind === 'declared') {
    const { node: declaration } = target;
    if (declaration.type === 'TSEnumDeclaration' && node.type === 'MemberExpression') {
      return reader.reference(node.object, null, scope);
    }
    const annotation = declaration.type === 'VariableDeclarator' && declaration.id.typeAnnotation;
    if (annotation && node.type === 'Identifier') return reader.read(annotation, target.scope);
  }
  const value = reader.constants.valueOf(node, scope);
  // `null` and `{}` say nothing about what else is allowed.
  if (value === undefined || value === null || JSON.stringify(value) === '{}') return undefined;
  return shapeOfValue(value, node.type === 'TSAsExpression');
}
