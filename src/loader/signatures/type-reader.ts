import type { Node, TSTupleType, TSTypeParameterInstantiation } from 'oxc-parser';
import type { TypeShape } from '../../core/signature.js';
import { clip } from '../../core/text.js';
import { Constants } from './constants.js';
import { classShape, declaredType, structureOfClass, typeOfValue } from './declared-types.js';
import { isGenerated } from './generated.js';
import { globalType } from './global-types.js';
import { objectShape } from './members.js';
import { NamedTypes } from './named-types.js';
import { bindingsOf, isClass, type Project, type Target } from './project.js';
import { derivedFromSchema } from './schema-packages.js';
import { schemaShape } from './schema-types.js';
import { emptyScope, imported, type Scope } from './scope.js';
import {
  defined,
  impossible,
  indexed,
  NO_FUNCTIONS,
  intersect,
  isImpossible,
  NEVER,
  shapeOfValue,
  UNDEFINED,
  union,
  unsupported,
} from './shape-algebra.js';
import { pathOf } from './source.js';

const KEYWORDS: Partial<Record<Node['type'], TypeShape>> = {
  TSStringKeyword: { kind: 'string' },
  TSNumberKeyword: { kind: 'number' },
  TSBooleanKeyword: { kind: 'boolean' },
  TSNullKeyword: { kind: 'null' },
  TSUnknownKeyword: { kind: 'unknown' },
  TSObjectKeyword: { kind: 'object', fields: [], rest: { kind: 'unknown' } },
  TSUndefinedKeyword: UNDEFINED,
  TSVoidKeyword: UNDEFINED,
  TSNeverKeyword: NEVER,
  TSAnyKeyword: { kind: 'unknown' },
  TSBigIntKeyword: impossible('bigint', 'JSON has no bigint'),
  TSSymbolKeyword: impossible('symbol', 'JSON has no symbols'),
};

/** Turns written types into shapes. One reader serves one signature, and gathers its definitions. */
export class TypeReader {
  readonly project: Project;
  readonly constants: Constants;
  readonly named: NamedTypes = new NamedTypes();

  constructor(project: Project) {
    this.project = project;
    this.constants = new Constants(project);
  }

  read(node: Node, scope: Scope): TypeShape {
    const shape = KEYWORDS[node.type] ?? this.#read(node, scope);
    // The checker may find that a generated type can do without this part.
    if (shape?.kind === 'unsupported' && isImpossible(shape) && isGenerated(scope.source.comments))
      return unsupported(shape.text, shape.reason);
    if (shape) return shape;
    const text = clip(scope.source.text.slice(node.start, node.end).replace(/\s+/g, ' '), 80);
    if (node.type === 'TSFunctionType') return impossible(text, NO_FUNCTIONS);
    return unsupported(text, "JSON can't hold it, or it takes a type checker to work out");
  }

  /** A shape's own structure, where it is a reference or a class. */
  readonly expand = (shape: TypeShape): TypeShape => {
    if (shape.kind === 'ref') return this.named.expand(shape.name);
    if (shape.kind === 'schema') return derivedFromSchema(shape.name);
    const structure = shape.kind === 'class' ? structureOfClass(this, shape) : shape;
    return structure.kind === 'ref' ? this.named.expand(structure.name) : structure;
  };

  /** The scope inside a generic. A parameter with no argument has its default or its constraint. */
  bind(node: Node, outer: Scope, args: TypeShape[] = []): Scope {
    const parameters = 'typeParameters' in node ? node.typeParameters?.params : undefined;
    if (!parameters) return outer;
    const scope = emptyScope(outer.source, outer);
    for (const [index, { name, default: fallback, constraint }] of parameters.entries()) {
      const bound = fallback ?? constraint;
      const open = unsupported(name.name, 'it is a type parameter with no constraint');
      scope.names.set(name.name, [{ kind: 'argument', shape: open }]);
      const shape = args[index] ?? (bound ? this.read(bound, scope) : open);
      scope.names.set(name.name, [{ kind: 'argument', shape }]);
    }
    return scope;
  }

  /** A type by its name, as in an annotation or after `extends`. */
  reference(
    name: Node,
    written: TSTypeParameterInstantiation | null | undefined,
    scope: Scope,
  ): TypeShape | undefined {
    const path = pathOf(name);
    if (!path) return undefined;
    const targets = this.project.lookup(scope, path, 'type');
    const schema = schemaShape(targets, written, scope);
    if (schema) return schema;
    const args = this.#arguments(written, scope);
    if (targets.length > 0) return this.#target(targets, path.join('.'), args);
    if (path.length > 1) {
      const member = this.constants.valueAt(path, scope);
      return member === undefined ? undefined : shapeOfValue(member, true);
    }
    const [binding] = bindingsOf(scope, path[0]!, 'type');
    if (!binding && !written && !(path[0]! in globalThis))
      return unsupported(path[0]!, "it isn't declared here. Import it, unless it is a global type");
    if (binding?.kind !== 'imported') return globalType(path[0]!, args, this.expand);
    return unsupported(path[0]!, `'${binding.specifier}' exports no such type`);
  }

  #arguments(written: TSTypeParameterInstantiation | null | undefined, scope: Scope): TypeShape[] {
    return written?.params.map((node) => this.read(node, scope)) ?? [];
  }

  #target(targets: Target[], name: string, args: TypeShape[]): TypeShape {
    const declared = targets.filter((target) => target.kind === 'declared');
    const asClass = declared.find(({ node }) => isClass(node));
    if (asClass) return classShape(asClass, name);
    if (declared.length > 0) return declaredType(this, declared, args);
    const [target] = targets;
    if (target?.kind === 'argument') return target.shape;
    if (target?.kind !== 'imported') return unsupported(name, "its declaration can't be found");
    const outside = targets.filter((each) => each.kind === 'imported');
    if (
      outside.some(
        (each) => each.specifier === 'decotool' && /^(Tool|Durable)Context$/.test(each.path.join()),
      )
    ) {
      return { kind: 'context' };
    }
    if (/^(node:)?url$/.test(target.specifier) && target.path.join() === 'URL')
      return { kind: 'url' };
    const reason = `it comes from '${target.specifier}', which isn't one of the project's files`;
    return unsupported(name, target.problem ?? reason);
  }

  #read(node: Node, scope: Scope): TypeShape | undefined {
    const read = (child: Node) => this.read(child, scope);
    const structure = (child: Node) => this.expand(read(child));
    switch (node.type) {
      case 'TSTypeAnnotation':
        return read(node.typeAnnotation);
      case 'TSLiteralType': {
        const value = this.constants.valueOf(node.literal, scope);
        return value === undefined ? undefined : shapeOfValue(value, true);
      }
      case 'TSArrayType':
        return { kind: 'array', items: defined(read(node.elementType)) };
      case 'TSTupleType':
        return this.#tuple(node, scope);
      case 'TSUnionType':
        return union(node.types.map(read));
      case 'TSIntersectionType':
        return node.types
          .map<TypeShape | undefined>(structure)
          .reduce((left, right) => left && right && intersect(left, right));
      case 'TSTypeLiteral':
        return objectShape(this, node.members, scope);
      case 'TSTypeReference':
        return this.reference(node.typeName, node.typeArguments, scope);
      case 'TSImportType': {
        const path = (node.qualifier && pathOf(node.qualifier)) ?? [];
        const targets = this.project.follow(imported(scope, node.source.value, path));
        return this.#target(targets, path.join('.'), this.#arguments(node.typeArguments, scope));
      }
      case 'TSTypeQuery':
        return typeOfValue(this, node.exprName, scope);
      case 'TSIndexedAccessType': {
        const object = structure(node.objectType);
        return object.kind === 'unsupported' ? object : indexed(object, structure(node.indexType));
      }
      case 'TSTypeOperator': {
        if (node.operator === 'readonly') return read(node.typeAnnotation);
        const object = node.operator === 'keyof' ? structure(node.typeAnnotation) : undefined;
        if (object?.kind !== 'object') return undefined;
        if (object.rest) return { kind: 'string' };
        return union(object.fields.map(({ name }) => ({ kind: 'literal', value: name })));
      }
      default:
        return undefined;
    }
  }

  #tuple(node: TSTupleType, scope: Scope): TypeShape | undefined {
    const tuple: Extract<TypeShape, { kind: 'tuple' }> = { kind: 'tuple', items: [], required: 0 };
    const unnamed = (each: Node) => (each.type === 'TSNamedTupleMember' ? each.elementType : each);
    for (const element of node.elementTypes as Node[]) {
      if (tuple.rest) return undefined;
      if (element.type === 'TSRestType') {
        const rest = this.expand(this.read(unnamed(element.typeAnnotation), scope));
        if (rest.kind !== 'array') return undefined;
        tuple.rest = rest.items;
        continue;
      }
      const isMarked = element.type === 'TSOptionalType';
      tuple.items.push(
        defined(this.read(isMarked ? element.typeAnnotation : unnamed(element), scope)),
      );
      if (!isMarked && !('optional' in element && element.optional)) tuple.required++;
    }
    return tuple;
  }
}
