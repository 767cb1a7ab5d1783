import type { Node } from 'oxc-parser';
import type { Scope } from '../signatures/scope.js';
import { pathOf } from '../signatures/source.js';
import type { Compilation } from './compilation.js';
import { runtimeName } from './runtime.js';

const MAKER = /^(Partial|Pick|Omit|Intersection)Type$/;

/** Has a call of Nest's `PartialType`, or of a relative, note on its class what the class was made from. */
export function markMappedType({ project, edits }: Compilation, node: Node, scope: Scope): void {
  if (node.type !== 'CallExpression' || node.arguments.length === 0) return;
  const path = pathOf(node.callee);
  // Following a name may read other files, so only a likely one is followed.
  if (!path || !/Partial|Pick|Omit|Intersection/.test(path.at(-1)!)) return;
  const [target] = project.lookup(scope, path, 'value');
  if (target?.kind !== 'imported' || !target.specifier.startsWith('@nestjs/')) return;
  const kind = MAKER.exec(target.path.at(-1) ?? '')?.[1];
  if (!kind) return;
  edits.insert(node.callee.start, `${runtimeName('mapped')}(`);
  edits.insert(node.callee.end, `, "${kind}")`);
}
