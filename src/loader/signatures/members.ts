import type { Class, Node } from 'oxc-parser';
import type { FieldShape, TypeShape } from '../../core/signature.js';
import { docOf } from './doc-comment.js';
import { describeField, documentedType, writtenAt, type Written } from './field.js';
import type { Scope } from './scope.js';
import {
  defined,
  impossible,
  NEVER,
  NO_FUNCTIONS,
  typed,
  unsupported,
  type ObjectShape,
} from './shape-algebra.js';
import { nameOf, unwrap } from './source.js';
import type { ReadsTypes } from './reads-types.js';

/** The members of an interface or of an object type. */
export function objectShape(reader: ReadsTypes, members: Node[], scope: Scope): TypeShape {
  const shape: ObjectShape = { kind: 'object', fields: [] };
  for (const member of members) {
    if (member.type === 'TSIndexSignature') {
      const key = member.parameters[0]?.typeAnnotation;
      if (!key || reader.read(key, scope).kind !== 'string') {
        return unsupported('{ [key]: … }', 'its keys take a type checker to work out');
      }
      shape.rest = defined(reader.read(member.typeAnnotation, scope));
      continue;
    }
    if (member.type !== 'TSPropertySignature' && member.type !== 'TSMethodSignature') {
      return impossible('{ (…): … }', NO_FUNCTIONS);
    }
    const name = nameOf(member.key, member.computed) ?? reader.constants.valueOf(member.key, scope);
    const type =
      member.type === 'TSMethodSignature'
        ? impossible('a method', NO_FUNCTIONS)
        : (member.typeAnnotation ?? undefined) && reader.read(member.typeAnnotation!, scope);
    // `key?: never` says that the key is absent, and a symbol is no key in JSON.
    if (typeof name !== 'string' || (type === NEVER && member.optional)) continue;
    const description = docOf(scope.source, member)?.description;
    shape.fields.push({
      name,
      ...typed(type, member.optional),
      ...(description && { description }),
    });
  }
  return shape;
}

/** The public instance fields that a class declares, in its body or its constructor. */
export function classFields(
  reader: ReadsTypes,
  node: Class,
  scope: Scope,
  finish: (reader: ReadsTypes, field: FieldShape, written: Written) => FieldShape = (_, field) =>
    field,
): FieldShape[] {
  return node.body.body.flatMap((member): FieldShape[] => {
    if (member.type === 'MethodDefinition' && member.kind === 'constructor') {
      const tags = docOf(scope.source, member)?.tags;
      return member.value.params.flatMap((each) => {
        if (each.type !== 'TSParameterProperty' || !isPublic(each)) return [];
        const field = describeField(reader, each.parameter, scope);
        const description =
          docOf(scope.source, each)?.description ??
          tags?.find(({ name }) => name === field.name)?.text;
        return finish(
          reader,
          { ...field, ...(description && { description }) },
          writtenAt(each.parameter, scope),
        );
      });
    }
    if (!('key' in member) || 'kind' in member || member.static || !isPublic(member)) return [];
    const name = nameOf(member.key, member.computed);
    const isMethod = member.value && unwrap(member.value).type.endsWith('FunctionExpression');
    if (name === undefined || isMethod) return [];
    const doc = docOf(scope.source, member);
    const tag = doc?.tags.find((each) => each.tag === 'type');
    const description = doc?.description ?? tag?.text;
    const field = describeField(
      reader,
      member,
      scope,
      tag && documentedType(reader, tag, [], scope),
    );
    return [
      finish(
        reader,
        { ...field, name, ...(description && { description }) },
        writtenAt(member, scope),
      ),
    ];
  });
}

function isPublic({ accessibility }: { accessibility?: string | null }): boolean {
  return !accessibility || accessibility === 'public';
}
