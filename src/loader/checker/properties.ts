// What a property's declaration says, beyond its type.
import { isProjectFile } from '../file-kinds.js';
import { parseDoc } from '../signatures/parse-doc.js';
import type { TypeSymbol } from './compiler.js';
import type { Origins } from './origins.js';
import type { OpenFile } from './session.js';
import type { Parts } from './written-type.js';

// A file's tools share many types.
const descriptions = new WeakMap<TypeSymbol, string | undefined>();

export function descriptionOf(open: OpenFile, property: TypeSymbol): string | undefined {
  if (!descriptions.has(property)) descriptions.set(property, readDescription(open, property));
  return descriptions.get(property);
}

/** TypeScript passes over a comment that starts on the last member's line, and `@description`. */
function readDescription(
  { compiler, program }: OpenFile,
  property: TypeSymbol,
): string | undefined {
  const node = compiler.declarations(property)[0]?.node();
  const above = node?.getSourceFile().text.slice(node.pos, node.getStart()) ?? '';
  const written = [...above.matchAll(/\/\*(\*[^]*?)\*\//g)].at(-1)?.[1];
  const value = written ?? compiler.comment(program, property);
  return parseDoc({ value: value.replace(/\r\n?/g, '\n') }).description;
}

/** Whether a property is a class's field, whose decorators a plain object wouldn't have. */
export function hasRules({ compiler }: OpenFile, origins: Origins, property: TypeSymbol): boolean {
  const { SyntaxKind } = compiler.enums;
  return compiler.declarations(property).some((declaration) => {
    if (declaration.kind !== SyntaxKind.PropertyDeclaration) return false;
    if (!isProjectFile(declaration.file)) return origins.mayHaveRules(declaration.file);
    const { modifiers } = declaration.node() as Parts;
    return modifiers?.some(({ kind }) => kind === SyntaxKind.Decorator) ?? false;
  });
}
