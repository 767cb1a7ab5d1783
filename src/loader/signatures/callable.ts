import type {
  ArrowFunctionExpression,
  Function as FunctionNode,
  Node,
  ObjectPattern,
} from 'oxc-parser';
import type { CallableShape, FieldShape, TypeShape } from '../../core/signature.js';
import { lineAt } from '../read-text.js';
import { docOf, type DocComment, type DocTag } from './doc-comment.js';
import { defaultOf, describeField, documentedType, inferredType } from './field.js';
import { scopeInside, type Scope } from './scope.js';
import { typed, UNDEFINED, union, unsupported } from './shape-algebra.js';
import { nameOf } from './source.js';
import type { TypeReader } from './type-reader.js';

export type Callable = FunctionNode | ArrowFunctionExpression;

/** The parameters that exist at run time, which `this` doesn't. */
export function parametersOf(node: { params: Node[] }): Node[] {
  return node.params.filter((each) => each.type !== 'Identifier' || each.name !== 'this');
}

/** A function or method. `context` is the type of the variable that holds it, if any. */
export function callableShape(
  reader: TypeReader,
  node: Callable,
  outer: Scope,
  { doc, at, context }: { doc: DocComment | undefined; at: number; context?: Node | undefined },
): CallableShape {
  const scope = scopeInside(node, reader.bind(node, outer));
  const tags = doc?.tags.filter(({ tag }) => tag === 'param') ?? [];
  const topTags = tags.filter(({ name }) => !name.includes('.'));
  const contextual = contextualTypes(reader, context, outer);

  const parameters = parametersOf(node).map((parameter, index): FieldShape => {
    if (parameter.type === 'RestElement') {
      const name = nameOf(parameter.argument) ?? '';
      const type = unsupported(`...${name}`, 'it is a rest parameter, so take an array instead');
      return { name, type, optional: true };
    }
    const pattern = parameter.type === 'AssignmentPattern' ? parameter.left : parameter;
    const own = docOf(scope.source, parameter);
    const tag =
      pattern.type === 'Identifier'
        ? topTags.find(({ name }) => name === pattern.name)
        : topTags[index];
    const typeTag = own?.tags.find((each) => each.tag === 'type') ?? tag;
    const fallback = (typeTag && documentedType(reader, typeTag, tags, scope)) ?? contextual[index];
    const field = describeField(reader, parameter, scope, fallback);

    let type = field.type?.kind === 'ref' ? reader.expand(field.type) : field.type;
    if (pattern.type === 'ObjectPattern') {
      type = withPattern(reader, type, pattern as ObjectPattern, scope);
      type &&= withDescriptions(type, tags, '');
    }
    const prefix =
      field.name || (tag?.name ?? tags.find(({ name }) => name.includes('.'))?.name.split('.')[0]);
    if (type && prefix) type = withDescriptions(type, tags, `${prefix}.`);
    const description = own?.description ?? tag?.text;
    return {
      ...field,
      ...typed(type, field.optional || Boolean(tag?.optional)),
      ...(description && { description }),
    };
  });
  const description = doc?.description;
  return { ...(description && { description }), parameters, line: lineAt(scope.source.text, at) };
}

/** The parameter types in `const add: Operation = (a, b) => …`. */
function contextualTypes(
  reader: TypeReader,
  type: Node | undefined,
  scope: Scope,
): (TypeShape | undefined)[] {
  if (type?.type === 'TSTypeReference' && type.typeName.type === 'Identifier') {
    const [target] = reader.project.lookup(scope, [type.typeName.name], 'type');
    if (target?.kind !== 'declared' || target.node.type !== 'TSTypeAliasDeclaration') return [];
    const args = type.typeArguments?.params.map((each) => reader.read(each, scope));
    [type, scope] = [target.node.typeAnnotation, reader.bind(target.node, target.scope, args)];
  }
  if (type?.type !== 'TSFunctionType') return [];
  return parametersOf(type).map((each) => {
    const field = describeField(reader, each, scope);
    return field.type && field.optional ? union([field.type, UNDEFINED]) : field.type;
  });
}

/** Adds the defaults in `{ limit = 10 }`. With no annotation, the pattern is the type. */
function withPattern(
  reader: TypeReader,
  type: TypeShape | undefined,
  { properties }: ObjectPattern,
  scope: Scope,
): TypeShape | undefined {
  const written = properties.flatMap((entry): FieldShape[] => {
    const name = entry.type === 'Property' ? nameOf(entry.key, entry.computed) : undefined;
    if (name === undefined || entry.type !== 'Property') return [];
    if (entry.value.type !== 'AssignmentPattern') return [{ name, optional: false }];
    const { right } = entry.value;
    return [
      {
        name,
        ...typed(inferredType(reader, right, scope), true),
        ...defaultOf(reader, right, scope),
      },
    ];
  });
  if (!type) return written.length > 0 ? { kind: 'object', fields: written } : undefined;
  if (type.kind !== 'object') return type;
  const fields = type.fields.map((field) => {
    const match = written.find(({ name, optional }) => optional && name === field.name);
    if (!match) return field;
    return { ...field, optional: true, ...('default' in match && { default: match.default }) };
  });
  return { ...type, fields };
}

/** Adds what `@param options.limit` says about a field. */
function withDescriptions(type: TypeShape, tags: DocTag[], prefix: string): TypeShape {
  if (type.kind !== 'object') return type;
  const fields = type.fields.map((field) => {
    const description = tags.find(({ name }) => name === prefix + field.name)?.text;
    const inner = field.type && withDescriptions(field.type, tags, `${prefix}${field.name}.`);
    return { ...field, ...(inner && { type: inner }), ...(description && { description }) };
  });
  return { ...type, fields };
}
