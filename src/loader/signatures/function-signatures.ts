import type { Node } from 'oxc-parser';
import { SIGNATURE_VERSION, type FunctionSignature } from '../../core/signature.js';
import { lineAt } from '../read-text.js';
import { callableShape, type Callable } from './callable.js';
import { docOf } from './doc-comment.js';
import type { Project } from './project.js';
import type { ModuleScope } from './scope.js';
import { shareRepeats } from './share-repeats.js';
import { declarationOf, nameOf, pathOf, unwrap } from './source.js';
import { TypeReader } from './type-reader.js';

/** A function at the top level of a file. */
export interface TopLevelFunction {
  node: Callable;
  statement: Node;
  /** An expression that gives it once the statement has run. An anonymous default has none. */
  reference: string | undefined;
  signature: FunctionSignature;
}

interface Candidate {
  name: string;
  value: Node | null;
  reference?: string;
  /** Where a doc comment may be, the likeliest first. */
  holders: Node[];
  context?: Node | undefined;
}

export function functionSignatures(project: Project, scope: ModuleScope): TopLevelFunction[] {
  const { source } = scope;
  const statements: Node[] = source.program.body;
  return statements.flatMap((statement) =>
    candidatesIn(statement, statements).flatMap(({ name, value, reference, holders, context }) => {
      const node = value && unwrap(value);
      if (!node || !isCallable(node)) return [];
      const reader = new TypeReader(project);
      const doc = holders.map((holder) => docOf(source, holder)).find(Boolean);
      // With no description it can't be a tool, and a host's types can be slow to read.
      const shape = doc?.description
        ? callableShape(reader, node, scope, { doc, at: node.start, context })
        : { parameters: [], line: lineAt(source.text, node.start) };
      const signature: FunctionSignature = {
        version: SIGNATURE_VERSION,
        kind: 'function',
        name,
        file: source.file,
        ...shape,
        ...shareRepeats(shape.parameters, reader.named),
      };
      return [{ node, statement, reference, signature }];
    }),
  );
}

function candidatesIn(statement: Node, statements: Node[]): Candidate[] {
  const node = declarationOf(statement);
  if (node.type === 'FunctionDeclaration' && node.id) {
    const { name } = node.id;
    const overloads = statements.filter((each) => {
      const other = declarationOf(each);
      return other.type === 'TSDeclareFunction' && other.id?.name === name;
    });
    return [{ name, value: node, reference: name, holders: [statement, ...overloads] }];
  }
  if (node.type === 'VariableDeclaration') {
    return node.declarations.flatMap((declarator, index) => {
      const { id, init } = declarator;
      if (id.type !== 'Identifier') return [];
      const holders = index === 0 ? [statement, declarator] : [declarator];
      const context = (id.typeAnnotation as { typeAnnotation: Node } | null)?.typeAnnotation;
      return [{ name: id.name, value: init, reference: id.name, holders, context }];
    });
  }
  if (statement.type === 'ExportDefaultDeclaration') {
    return [{ name: ownName(node), value: node, holders: [statement] }];
  }
  return node.type === 'ExpressionStatement' ? commonJsExports(node.expression, statement) : [];
}

/** `exports.add = …`, `module.exports = …` and the members of `module.exports = { … }`. */
function commonJsExports(node: Node, statement: Node): Candidate[] {
  if (node.type !== 'AssignmentExpression') return [];
  const reference = pathOf(node.left)?.join('.') ?? '';
  const [match, name] = /^(?:module\.)?exports(?:\.([\w$]+))?$/.exec(reference) ?? [];
  const value = node.right;
  if (!match) return [];
  if (name || value.type !== 'ObjectExpression') {
    return [{ name: name ?? ownName(value), value, reference, holders: [statement] }];
  }
  return value.properties.flatMap((entry) => {
    if (entry.type !== 'Property' || entry.kind !== 'init') return [];
    const key = nameOf(entry.key, entry.computed);
    if (key === undefined) return [];
    const member = `${reference}[${JSON.stringify(key)}]`;
    return [{ name: key, value: entry.value, reference: member, holders: [entry] }];
  });
}

function ownName(node: Node): string {
  return (isCallable(node) && node.id?.name) || 'default';
}

function isCallable(node: Node): node is Callable {
  return /^(FunctionDeclaration|(Arrow)?FunctionExpression)$/.test(node.type);
}
