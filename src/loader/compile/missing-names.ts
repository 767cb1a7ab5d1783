import type { Node } from 'oxc-parser';
import { lineAt } from '../read-text.js';
import { bindingsOf } from '../signatures/project.js';
import type { Scope } from '../signatures/scope.js';
import { pathOf } from '../signatures/source.js';
import type { Compilation } from './compilation.js';
import { labelOf, literal } from './print-signature.js';

/**
 * Gives the right line when a decorator uses a name that wasn't imported. Decorators run after
 * their class, and the engine blames its end. The name may be a global, so only running can tell.
 */
export function guardDecorator({ edits, root }: Compilation, decorator: Node, scope: Scope): void {
  if (decorator.type !== 'Decorator') return;
  const { file, text } = scope.source;
  for (const node of namesIn(decorator.expression)) {
    const name = pathOf(node)![0]!;
    if (name in globalThis || bindingsOf(scope, name, 'value').length > 0) continue;
    const message = `${labelOf(file, root)}:${lineAt(text, node.start)}: ${name} is not defined. Import it.`;
    const error = `Object.assign(new Error(${literal(message)}, { cause }), { name: "ConfigError" })`;
    const guard = `try { ${name}; } catch (cause) { throw ${error}; } return () => {};`;
    edits.insert(decorator.start, `@((() => { ${guard} })()) `);
  }
}

/** The names that an expression is sure to read. */
function namesIn(node: Node | null): Node[] {
  if (node?.type === 'CallExpression') return [node.callee, ...node.arguments].flatMap(namesIn);
  if (node?.type === 'ArrayExpression') return node.elements.flatMap(namesIn);
  if (node?.type === 'ObjectExpression') return node.properties.flatMap(namesIn);
  if (node?.type === 'Property') return namesIn(node.value);
  return node && pathOf(node) ? [node] : [];
}
