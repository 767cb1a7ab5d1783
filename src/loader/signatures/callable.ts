import type {
  ArrowFunctionExpression,
  Function as FunctionNode,
  Node,
  ObjectPattern,
} from 'oxc-parser';
import type { CallableShape, FieldShape, TypeShape } from '../../core/signature.js';
import { lineAt } from '../read-text.js';
import { docOf } from './doc-comment.js';
import type { DocComment, DocTag } from './parse-doc.js';
import { defaultOf, describeField, documentedType, inferredType, writtenAt } from './field.js';
import { withNotes, type FieldNotes } from './field-notes.js';
import { withCheck } from './questions.js';
import { scopeInside, type Scope } from './scope.js';
import { typed, UNDEFINED, union, unsupported } from './shape-algebra.js';
import { callOf, decoratorsOf, nameOf } from './source.js';
import type { ReadsTypes } from './reads-types.js';

export type Callable = FunctionNode | ArrowFunctionExpression;

/** The parameters that exist at run time, which `this` doesn't. */
export function parametersOf(node: { params: Node[] }): Node[] {
  return node.params.filter((each) => each.type !== 'Identifier' || each.name !== 'this');
}

/** A function or method. `context` is the type of the variable that holds it, if any. */
export function callableShape(
  reader: ReadsTypes,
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

    const isPattern = pattern.type === 'ObjectPattern';
    const named = isPattern ? patternFields(reader, pattern as ObjectPattern, scope) : [];
    const prefix =
      field.name || (tag?.name ?? tags.find(({ name }) => name.includes('.'))?.name.split('.')[0]);
    const notes: FieldNotes = {
      defaults: named.filter(({ optional }) => optional),
      descriptions: [
        ...(prefix ? descriptionsUnder(`${prefix}.`, tags) : []),
        ...(isPattern ? descriptionsUnder('', tags) : []),
      ],
    };
    let type = field.type?.kind === 'ref' ? reader.expand(field.type) : field.type;
    // With no annotation, the pattern is the type.
    if (named.length > 0) type ??= { kind: 'object', fields: named };
    const description = own?.description ?? tag?.text;
    const shape = {
      ...field,
      ...typed(type && withNotes(type, notes), field.optional || Boolean(tag?.optional)),
      ...(description && { description }),
    };
    if (decoratorsOf(parameter).some(givesType)) return shape;
    const written = writtenAt(parameter, scope);
    return withCheck(reader, shape, { ...written, source: written.source ?? context, notes });
  });
  const description = doc?.description;
  return { ...(description && { description }), parameters, line: lineAt(scope.source.text, at) };
}

/** Whether a decorator leaves its parameter's annotation with nothing to say. */
function givesType(decorator: Node): boolean {
  const call = callOf(decorator);
  const name = nameOf(call.callee);
  return name === 'State' || name === 'Context' || (name === 'Args' && call.arguments.length > 0);
}

/** A method's return annotation, without its `Promise`. */
export function resultOf(
  reader: ReadsTypes,
  { key, value }: { key: Node; value: FunctionNode },
  outer: Scope,
): Pick<CallableShape, 'returns'> {
  let source: Node | undefined = value.returnType?.typeAnnotation;
  if (source?.type === 'TSTypeReference' && nameOf(source.typeName) === 'Promise')
    source = source.typeArguments?.params[0];
  if (!source) return {};
  const scope = reader.bind(value, outer);
  const type = reader.read(source, scope);
  const field = { name: '', ...typed(type === UNDEFINED ? { kind: 'null' } : type, false) };
  return { returns: withCheck(reader, field, { name: key, source, scope }) };
}

/** The parameter types in `const add: Operation = (a, b) => …`. */
function contextualTypes(
  reader: ReadsTypes,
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

/** The fields that a pattern such as `{ query, limit = 10 }` names. */
function patternFields(
  reader: ReadsTypes,
  { properties }: ObjectPattern,
  scope: Scope,
): FieldShape[] {
  return properties.flatMap((entry): FieldShape[] => {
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
}

/** What the tags that start with a prefix say, by the rest of their names. */
function descriptionsUnder(prefix: string, tags: DocTag[]): FieldNotes['descriptions'] {
  return tags
    .filter(({ name, text }) => text && name.startsWith(prefix))
    .map(({ name, text }) => [name.slice(prefix.length), text]);
}
