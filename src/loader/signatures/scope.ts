import type { Node } from 'oxc-parser';
import type { TypeShape } from '../../core/signature.js';
import { isTypeScript } from '../file-kinds.js';
import { jsdocDeclarations } from './jsdoc.js';
import { declarationOf, nameOf, type Source } from './source.js';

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
  /** The names in its `export type { … }`. */
  typeExports: Set<string>;
  /** The specifiers of its `export *`. */
  stars: string[];
}

export function moduleScope(source: Source): ModuleScope {
  const scope: ModuleScope = {
    ...emptyScope(source),
    exports: new Map(),
    typeExports: new Set(),
    stars: [],
  };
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

/** The scope inside a block, a function or a loop. Any other node leaves the scope as it is. */
export function scopeInside(node: Node, parent: Scope): Scope {
  const scope = emptyScope(parent.source, parent);
  if (node.type === 'BlockStatement' || node.type === 'TSModuleBlock') {
    for (const statement of node.body) declare(statement, scope);
  } else if (node.type === 'ForOfStatement' || node.type === 'ForInStatement') {
    declare(node.left, scope);
  } else if (node.type === 'ForStatement' && node.init) {
    declare(node.init, scope);
  } else if ('params' in node && 'body' in node) {
    for (const name of node.params.flatMap(namesIn)) {
      add(scope.names, name, { kind: 'declared', node, scope });
    }
  }
  return scope.names.size > 0 ? scope : parent;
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
  const node = declarationOf(statement);
  const nodes: Node[] = node.type === 'VariableDeclaration' ? node.declarations : [node];
  return nodes.flatMap((each) => {
    const id = 'id' in each ? each.id : null;
    // A name in a pattern is declared by the pattern, so it has no value that can be read.
    return id
      ? namesIn(id).map((name): [string, Node] => [name, id.type === 'Identifier' ? each : id])
      : [];
  });
}

function namesIn(pattern: Node | null): string[] {
  switch (pattern?.type) {
    case 'Identifier':
      return [pattern.name];
    case 'AssignmentPattern':
      return namesIn(pattern.left);
    case 'RestElement':
      return namesIn(pattern.argument);
    case 'TSParameterProperty':
      return namesIn(pattern.parameter);
    case 'ArrayPattern':
      return pattern.elements.flatMap(namesIn);
    case 'ObjectPattern':
      return pattern.properties.flatMap((each) =>
        namesIn(each.type === 'Property' ? each.value : each),
      );
    default:
      return [];
  }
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
    for (const { local, exported, exportKind } of statement.specifiers) {
      if ([exportKind, statement.exportKind].includes('type'))
        scope.typeExports.add(nameOf(exported)!);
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
