import type { Class, Node } from 'oxc-parser';
import { isTypeScript } from '../file-kinds.js';
import { classSignature } from '../signatures/class-signature.js';
import { functionSignatures } from '../signatures/function-signatures.js';
import { isClass, type Target } from '../signatures/project.js';
import { scopeInside, type Scope } from '../signatures/scope.js';
import { callOf, childrenOf, decoratorsOf, nameOf, pathOf } from '../signatures/source.js';
import { withLikelyChecks } from './checks.js';
import type { Compilation } from './compilation.js';
import { DesignMetadata } from './design-metadata.js';
import { markMappedType } from './mapped-types.js';
import { guardDecorator } from './missing-names.js';
import { classKey, filesNeededBy, literal, printSignature } from './print-signature.js';
import { runtimeName } from './runtime.js';

const SIGN = runtimeName('sign');
const HOLDERS = /^(Export\w+Declaration|VariableDeclaration|VariableDeclarator)$/;

/** Gives each top-level function its signature. */
export function signFunctions(compilation: Compilation): void {
  const { project, scope, edits, top } = compilation;
  for (const { node, statement, reference, signature } of functionSignatures(project, scope)) {
    const printed = printSignature(compilation, signature, scope);
    if (reference === undefined) {
      edits.insert(node.start, `${SIGN}(`);
      edits.insert(node.end, `, ${printed})${node.type === 'FunctionDeclaration' ? ';' : ''}`);
    } else {
      // A declaration is hoisted, so it may be used as a tool above the place where it is written.
      const at = node.type === 'FunctionDeclaration' ? top : statement.end;
      edits.insert(at, `;${SIGN}(${reference}, ${printed});`);
    }
  }
}

/** Gives each class, however deeply it is nested, its signature and its decorator metadata. */
export function signClasses(compilation: Compilation): void {
  const { project, scope: moduleScope, edits, root, rewrite } = compilation;
  const { source } = moduleScope;
  const metadata = new DesignMetadata(compilation);
  const needed: unknown[] = [];

  const sign = (node: Class, scope: Scope, ancestors: Node[]): void => {
    const parent = ancestors.at(-1);
    const variable = parent?.type === 'VariableDeclarator' ? nameOf(parent.id) : undefined;
    const name = node.id?.name ?? variable ?? 'default';
    const holder =
      ancestors[ancestors.findLastIndex(({ type }) => !HOLDERS.test(type)) + 1] ?? node;
    const read = classSignature(project, node, scope, { name, holder });
    const isToolset = hasTools(node, scope, compilation);
    const signature = withLikelyChecks(compilation, node, read, isToolset);
    if (isToolset) needed.push(signature.methods, signature.staticMethods, signature.definitions);

    const isLocal = ancestors.some(({ type }) => type === 'BlockStatement');
    const key = isLocal ? '' : `, ${literal(classKey({ kind: 'declared', node, scope }, root))}`;
    const statements = [
      `${SIGN}(this, ${printSignature(compilation, signature, scope)}${key});`,
      ...(isTypeScript(source.file) ? metadata.statementsFor(node, scope) : []),
    ];
    edits.insert(node.body.start + 1, ` static { ${statements.join(' ')} }`);
  };

  const ancestors: Node[] = [];
  const visit = (node: Node, outer: Scope): void => {
    if ('declare' in node && node.declare) return;
    const scope = scopeInside(node, outer);
    if (isClass(node)) sign(node, scope, ancestors);
    guardDecorator(compilation, node, scope);
    markMappedType(compilation, node, scope);
    ancestors.push(node);
    for (const child of childrenOf(node)) visit(child, scope);
    ancestors.pop();
  };
  visit(source.program, moduleScope);

  for (const path of source.hasModuleSyntax ? filesNeededBy(compilation, needed) : []) {
    edits.insert(source.text.length, `\nimport ${literal(rewrite?.(path, 0) ?? path)};`);
  }
}

/** Whether a class's methods have decotool's decorators, or ones that are named like them. */
function hasTools(node: Class, scope: Scope, { project }: Compilation): boolean {
  return node.body.body
    .flatMap((member) =>
      member.type === 'MethodDefinition' ? [member, ...member.value.params] : [],
    )
    .flatMap(decoratorsOf)
    .some((decorator) => {
      const path = pathOf(callOf(decorator).callee) ?? [];
      const isOurs = (target: Target) =>
        target.kind === 'imported' && target.specifier === 'decotool';
      return path.at(-1)?.includes('Tool') || project.lookup(scope, path, 'value').some(isOurs);
    });
}
