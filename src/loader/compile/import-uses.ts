import type { Node } from 'oxc-parser';
import { nameOf } from '../signatures/source.js';

/** What JavaScript does with a name that it imports: the members that it reads, and whether it calls it. */
export function usesOf(name: string, nodes: Node[]): { reads: string[]; isCalled: boolean } {
  const isIt = (node: Node | null) => node?.type === 'Identifier' && node.name === name;
  const reads = nodes.flatMap((node) => {
    if (node.type === 'MemberExpression' && isIt(node.object))
      return nameOf(node.property, node.computed) ?? [];
    if (node.type !== 'VariableDeclarator' || !isIt(node.init)) return [];
    const keys = node.id.type === 'ObjectPattern' ? node.id.properties : [];
    return keys.flatMap((key) => (key.type === 'Property' && nameOf(key.key, key.computed)) || []);
  });
  const isCalled = nodes.some(
    (node) =>
      ('callee' in node && isIt(node.callee)) || ('superClass' in node && isIt(node.superClass)),
  );
  return { reads: [...new Set(reads)], isCalled };
}
