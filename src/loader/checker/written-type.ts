// What a finished type no longer shows: a name that was never found, and a schema's rules.
import type { TypeShape } from '../../core/signature.js';
import { lineAt } from '../read-text.js';
import { derivedFromSchema } from '../signatures/schema-packages.js';
import { unsupported } from '../signatures/shape-algebra.js';
import type { Node, Type } from './compiler.js';
import type { Origins } from './origins.js';
import type { OpenFile } from './session.js';

/** The parts of the nodes that are looked at, by their names in TypeScript's syntax tree. */
export type Parts = Node &
  Partial<
    Record<
      'name' | 'type' | 'typeName' | 'exprName' | 'expression' | 'qualifier' | 'left' | 'body',
      Node
    >
  > & { operator?: number; modifiers?: readonly Node[] };

// The marks of a Standard Schema, and of TypeBox before and since its version 1.
const SCHEMA_MARKS = [['~standard'], ['static', 'params'], ['~kind']];

export interface Fault {
  shape: TypeShape;
  /** Installing a package or adding a file may mend it. */
  isMissing: boolean;
}

/** Follows a written type through the declarations that it names, to the first fault. */
export function findFault(
  { compiler, program: { checker } }: OpenFile,
  origins: Origins,
  written: Node,
): Fault | undefined {
  const { SyntaxKind, SymbolFlags } = compiler.enums;
  const followed = new Set<object>();

  const isSchema = (type: Type) =>
    SCHEMA_MARKS.some((names) => names.every((name) => checker.getPropertyOfType(type, name)));

  const follow = (name: Node): Fault | undefined => {
    let symbol = checker.getSymbolAtLocation(name);
    if (symbol && symbol.flags & SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
    if (!symbol || followed.has(symbol) || symbol.flags & SymbolFlags.Class) return undefined;
    followed.add(symbol);
    for (const declaration of compiler.declarations(symbol)) {
      const { file, kind } = declaration;
      if (kind === SyntaxKind.SourceFile || kind === SyntaxKind.ModuleDeclaration) continue;
      const node = (origins.isOwn(file) || origins.mayUseSchemas(file)) && declaration.node();
      const fault = node && visit(node);
      if (fault) return fault;
    }
    return undefined;
  };

  const visit = (node: Parts): Fault | undefined => {
    const { kind } = node;
    const isCode = kind === SyntaxKind.CallExpression || node === (node.parent as Parts).body;
    if (isCode || node.operator === SyntaxKind.KeyOfKeyword) return undefined;
    const base = kind === SyntaxKind.ExpressionWithTypeArguments ? node.expression : undefined;
    const name = node.typeName ?? node.exprName ?? node.qualifier ?? base;
    const inner = node.forEachChild(visit);
    if (inner || !name || name.getText() === 'const') return inner;

    for (let part: Parts | undefined = node.exprName; part; part = part.left) {
      if (isSchema(checker.getTypeAtLocation(part)))
        return { shape: derivedFromSchema(part.getText()), isMissing: false };
    }
    const fault = follow(name);
    const isOwn = origins.isOwn(node.getSourceFile().fileName);
    if (fault || !isOwn || !isUnresolved(compiler, checker.getTypeAtLocation(node))) return fault;
    const { fileName, text } = node.getSourceFile();
    const reason = `TypeScript can't find it (${fileName}:${lineAt(text, name.end)}). Import it, or install the package or the types that it comes from`;
    return { shape: unsupported(name.getText(), reason), isMissing: true };
  };
  return visit(written);
}

/** TypeScript carries on after a name that it can't find, with an `any` of another name. */
export function isUnresolved({ enums }: OpenFile['compiler'], type: Type): boolean {
  const { intrinsicName } = type as { intrinsicName?: string };
  return (type.flags & enums.TypeFlags.Any) !== 0 && intrinsicName !== 'any';
}
