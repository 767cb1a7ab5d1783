import { existsSync, readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { SyntaxKind, type Node } from 'typescript/ast';
import { API, ModuleKind, SymbolFlags, type Symbol as TypeSymbol } from 'typescript/sync';
import { expect, onTestFinished, test } from 'vitest';

const ROOT = resolve(import.meta.dirname, '..');
const DIST = join(ROOT, 'dist');
// `defineTool` computes with the first five, and each gives way to the user's own type. The last is
// the SQL stores' base class, of which they show only what a `Store` has.
const INTERNAL = ['ArgsOf', 'DataOf', 'DeclaredBy', 'FieldsOf', 'StateOf', 'SqlStore'];

test('every type that a public signature mentions is exported', () => {
  const { exports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const modules = new Set(JSON.stringify(exports).match(/dist\/[^"]+(?=\.js")/g));
  const entries = [...modules].map((path) => join(ROOT, `${path}.d.ts`)).filter(existsSync);
  const api = new API();
  onTestFinished(() => api.close());
  const { checker } = api.createProgram(entries, { module: ModuleKind.NodeNext }).getProject();
  const target = (symbol: TypeSymbol) =>
    symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const ownDeclarations = ({ declarations }: TypeSymbol) =>
    declarations.filter(({ path }) => path.startsWith(DIST));

  const exported = new Set(
    checker
      .getSymbolOfSourceFile(entries)
      .flatMap((module) => (module ? checker.getExportsOfModule(module).map(target) : [])),
  );
  const reached = new Set(exported);
  const visit = (node: Node & { typeName?: Node; expression?: Node; qualifier?: Node }): void => {
    const isBase = node.kind === SyntaxKind.ExpressionWithTypeArguments;
    const name = node.typeName ?? node.qualifier ?? (isBase ? node.expression : undefined);
    const symbol = name && checker.getSymbolAtLocation(name);
    if (symbol && !(symbol.flags & SymbolFlags.TypeParameter) && !INTERNAL.includes(symbol.name))
      reached.add(target(symbol));
    node.forEachChild(visit);
  };
  for (const symbol of reached) for (const each of ownDeclarations(symbol)) visit(each.resolve()!);

  const missing = [...reached]
    .filter((symbol) => !exported.has(symbol) && ownDeclarations(symbol).length > 0)
    .map((symbol) => `${symbol.name} in ${relative(DIST, ownDeclarations(symbol)[0]!.path)}`);
  expect(exported.size).toBeGreaterThan(50);
  expect(missing).toEqual([]);
});
