import type { Node } from 'oxc-parser';
import type { TypeShape } from '../../core/signature.js';
import { isTypeScript } from '../file-kinds.js';
import { jsdocDeclarations } from './jsdoc.js';
import { nameOf, type Source } from './source.js';

/** The names that a file, block or generic declaration introduces. */
export interface Scope {
  source: Source;
  parent: Scope | undefined;
  names: Map<string, Binding[]>;
}

export interface Declared {
  kind: 'declared';
  node: Node;
  scope: Scope;
}

export interface Imported {
  kind: 'imported';
  importer: string;
  specifier: string;
  /** The export's name, or nothing for the whole module. */
  path: string[];
  typeOnly: boolean;
  statement?: Node;
}

/** A generic's type parameter, with what it stands for. */
export interface Argument {
  kind: 'argument';
  shape: TypeShape;
}

export type Binding = Declared | Imported | Argument;

/** A file's top-level names, and which of them it exports. */
export interface ModuleScope extends Scope {
  /** An export is a local name or a binding of its own. */
  exports: Map<string, (string | Binding)[]>;
  /** The specifiers of its `export *`. */
  stars: string[];
}

export function moduleScope(source: Source): ModuleScope {
  const scope: ModuleScope = { ...emptyScope(source), exports: new Map(), stars: [] };
  for (const each of isTypeScript(source.file)
    ? [source]
    : [source, ...jsdocDeclarations(source)]) {
    // The copy shares the names, but reads its text and comments from the JSDoc's own source.
    const view = each === source ? scope : { ...scope, source: each };
    for (const statement of each.program.body) {
      declare(statement, view);
      noteExports(statement, view);
    }
  }
  return scope;
}

export function emptyScope(source: Source, parent?: Scope): Scope {
  return { source, parent, names: new Map() };
}

export function blockScope(statements: Node[], parent: Scope): Scope {
  const scope = emptyScope(parent.source, parent);
  for (const statement of statements) declare(statement, scope);
  return scope;
}

function declare(statement: Node, scope: Scope): void {
  if (statement.type !== 'ImportDeclaration') {
    for (const [name, node] of declarationsIn(statement)) {
      add(scope.names, name, { kind: 'declared', node, scope });
    }
    return;
  }
  for (const entry of statement.specifiers) {
    const isNamed = entry.type === 'ImportSpecifier';
    const name = isNamed ? nameOf(entry.imported)! : 'default';
    add(scope.names, entry.local.name, {
      ...imported(
        scope,
        statement.source.value,
        entry.type === 'ImportNamespaceSpecifier' ? [] : [name],
      ),
      typeOnly: statement.importKind === 'type' || (isNamed && entry.importKind === 'type'),
      statement,
    });
  }
}

function declarationsIn(statement: Node): [string, Node][] {
  const node = ('declaration' in statement && statement.declaration) || statement;
  const nodes: Node[] = node.type === 'VariableDeclaration' ? node.declarations : [node];
  return nodes.flatMap((each) =>
    'id' in each && each.id?.type === 'Identifier' ? [[each.id.name, each] as [string, Node]] : [],
  );
}

function noteExports(statement: Node, scope: ModuleScope): void {
  const { exports } = scope;
  if (statement.type === 'ExportAllDeclaration') {
    const { exported, source } = statement;
    if (exported) add(exports, nameOf(exported)!, imported(scope, source.value, []));
    else scope.stars.push(source.value);
  } else if (statement.type === 'ExportDefaultDeclaration') {
    const node = statement.declaration;
    const name = node.type === 'Identifier' ? node.name : declarationsIn(statement)[0]?.[0];
    add(exports, 'default', name ?? { kind: 'declared', node, scope });
  } else if (statement.type === 'ExportNamedDeclaration') {
    for (const [name] of declarationsIn(statement)) exports.set(name, [name]);
    for (const { local, exported } of statement.specifiers) {
      const name = nameOf(local)!;
      const from = statement.source?.value;
      add(exports, nameOf(exported)!, from ? imported(scope, from, [name]) : name);
    }
  }
}

export function imported(scope: Scope, specifier: string, path: string[]): Imported {
  return { kind: 'imported', importer: scope.source.file, specifier, path, typeOnly: false };
}

function add<T>(map: Map<string, T[]>, name: string, item: T): void {
  map.set(name, [...(map.get(name) ?? []), item]);
}
