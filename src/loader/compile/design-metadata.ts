// `design:type` and its kin, as tsc emits them. oxc can't: it sees one file at a time, so it names
// imported interfaces, which then fail to link, and reads classes before they are declared.
import { isBuiltin } from 'node:module';
import type { Class, Node } from 'oxc-parser';
import type { TypeShape } from '../../core/signature.js';
import { isPathSpecifier } from '../file-kinds.js';
import { parametersOf } from '../signatures/callable.js';
import { isDecorated } from '../signatures/class-signature.js';
import { bindingsOf, isClass } from '../signatures/project.js';
import type { Imported, Scope } from '../signatures/scope.js';
import { optionsOf, primitiveOf } from '../signatures/shape-algebra.js';
import { decoratorsOf, nameOf, pathOf } from '../signatures/source.js';
import { TypeReader } from '../signatures/type-reader.js';
import type { Compilation } from './compilation.js';
import { literal } from './print-signature.js';
import { runtimeName } from './runtime.js';

const BY_SYNTAX: Partial<Record<Node['type'], string>> = {
  TSFunctionType: 'Function',
  TSConstructorType: 'Function',
  TSArrayType: 'Array',
  TSTupleType: 'Array',
  TSTypeLiteral: 'Object',
  TSTemplateLiteralType: 'String',
  TSTypePredicate: 'Boolean',
  TSBigIntKeyword: 'BigInt',
  TSSymbolKeyword: 'Symbol',
  TSVoidKeyword: 'null',
  TSUndefinedKeyword: 'null',
  TSNeverKeyword: 'null',
};

/** Writes the metadata of one file's classes. */
export class DesignMetadata {
  readonly #compilation: Compilation;
  readonly #reader: TypeReader;
  readonly #namespaces = new Map<string, string>();

  constructor(compilation: Compilation) {
    this.#compilation = compilation;
    this.#reader = new TypeReader(compilation.project);
  }

  /** Statements for the class's static block, which runs before any of its decorators. */
  statementsFor(node: Class, outer: Scope): string[] {
    const classScope = this.#reader.bind(node, outer);
    return node.body.body.flatMap((member) => {
      if (!('key' in member) || member.key.type === 'PrivateIdentifier') return [];
      const method = 'kind' in member ? member : undefined;
      const isConstructor = method?.kind === 'constructor';
      const isWanted = isDecorated(member) || (isConstructor && decoratorsOf(node).length > 0);
      if (!isWanted || (method && !method.value.body)) return [];

      const scope = method ? this.#reader.bind(method.value, classScope) : classScope;
      const of = (type: Node | null | undefined) =>
        `() => ${type ? this.#serialise(type, scope) : 'Object'}`;
      const call = (types: string, target: string) =>
        `${runtimeName('design')}({ ${types} }, ${target});`;
      const parameters = method ? parametersOf(method.value).map(annotationOf) : [];
      const paramtypes = `paramtypes: [${parameters.map(of).join(', ')}]`;
      if (isConstructor) return call(paramtypes, 'this');

      const name = nameOf(member.key, member.computed);
      const key = name === undefined ? pathOf(member.key)?.join('.') : literal(name);
      if (key === undefined) return [];
      const target = `${member.static ? 'this' : 'this.prototype'}, ${key}`;
      if (!method) return call(`type: ${of(annotationOf(member))}`, target);
      const { returnType, async } = method.value;
      if (method.kind !== 'method')
        return call(`type: ${of(returnType ?? parameters[0])}, ${paramtypes}`, target);
      const returns = returnType ? of(returnType) : `() => ${async ? 'Promise' : 'null'}`;
      return call(`type: () => Function, ${paramtypes}, returntype: ${returns}`, target);
    });
  }

  #serialise(node: Node, scope: Scope): string {
    if (node.type === 'TSTypeAnnotation') return this.#serialise(node.typeAnnotation, scope);
    if (node.type === 'TSUnionType') {
      const { strict, strictNullChecks = strict } = this.#compilation.tsconfig;
      const kinds = node.types
        .filter(
          ({ type }) => strictNullChecks !== false || !/^TS(Null|Undefined)Keyword$/.test(type),
        )
        .map((each) => this.#serialise(each, scope));
      return new Set(kinds).size === 1 ? kinds[0]! : 'Object';
    }
    const path = node.type === 'TSTypeReference' ? pathOf(node.typeName) : undefined;
    return (
      BY_SYNTAX[node.type] ??
      (path && this.#reference(path, scope)) ??
      constructorOf(this.#reader.read(node, scope))
    );
  }

  /** An expression for a name that may be a class at run time. */
  #reference(path: string[], scope: Scope): string | undefined {
    const [name = '', ...rest] = path;
    const [binding] = bindingsOf(scope, name, rest.length > 0 ? undefined : 'type');
    if (!binding)
      return /^(Readonly|Required|Partial|NonNullable|Exclude|Extract|ReadonlyArray)$/.test(name)
        ? undefined
        : path.join('.');
    const targets = this.#compilation.project.lookup(scope, path, 'type');
    const isClassHere = targets.some((each) => each.kind === 'declared' && isClass(each.node));
    if (binding.kind !== 'imported') return isClassHere ? path.join('.') : undefined;
    if (!isClassHere && targets.some((each) => each.kind !== 'imported')) return undefined;
    if (!isClassHere && targets.length === 0 && rest.length > 0) return undefined;
    if (binding.typeOnly || !this.#canRun(binding)) return 'Object';
    return [
      this.#namespace(binding),
      ...[...binding.path, ...rest].map((key) => `[${literal(key)}]`),
    ].join('');
  }

  /** A package may hold nothing but types. */
  #canRun({ importer, specifier }: Imported): boolean {
    const { inputs } = this.#compilation;
    if (isBuiltin(specifier) || inputs.resolve(importer, specifier, 'run')) return true;
    return !isPathSpecifier(specifier) && !inputs.resolve(importer, specifier, 'types');
  }

  /** A name that is missing from a namespace is undefined, where a named import fails to link. */
  #namespace({ specifier, statement }: Imported): string {
    const { edits, rewrite } = this.#compilation;
    let name = this.#namespaces.get(specifier);
    if (name) return name;
    name = `__decotool_types${this.#namespaces.size}`;
    this.#namespaces.set(specifier, name);
    const { start } = statement!;
    edits.insert(
      start,
      `import * as ${name} from ${literal(rewrite?.(specifier, start) ?? specifier)}; `,
    );
    return name;
  }
}

function annotationOf(node: Node): Node | undefined {
  if (node.type === 'TSParameterProperty') return annotationOf(node.parameter);
  if (node.type === 'AssignmentPattern') return annotationOf(node.left);
  return (node as { typeAnnotation?: Node | null }).typeAnnotation ?? undefined;
}

function constructorOf(shape: TypeShape): string {
  const names = optionsOf(shape).map((option) => {
    if (option.kind === 'array' || option.kind === 'tuple') return 'Array';
    if (option.kind === 'date') return 'Date';
    return primitiveOf(option)?.replace(/^./, (first) => first.toUpperCase()) ?? 'Object';
  });
  return new Set(names).size === 1 ? names[0]! : 'Object';
}
