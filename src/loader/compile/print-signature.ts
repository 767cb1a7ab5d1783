import { relative } from 'node:path';
import type { ClassSignature, FunctionSignature } from '../../core/signature.js';
import { isDeclaration } from '../file-kinds.js';
import { pathBetween, withSlashes } from '../paths.js';
import { hashOf, lineAt } from '../read-text.js';
import { classBehind } from '../signatures/declared-types.js';
import { classFields } from '../signatures/members.js';
import { bindingsOf, isClass } from '../signatures/project.js';
import type { Declared, Scope } from '../signatures/scope.js';
import { TypeReader } from '../signatures/type-reader.js';
import type { Compilation } from './compilation.js';
import { runtimeName } from './runtime.js';

/** A signature as one line of JavaScript, to be placed in `scope`. */
export function printSignature(
  { root }: Compilation,
  signature: ClassSignature | FunctionSignature,
  scope: Scope,
): string {
  const print = (value: unknown): string => {
    if (typeof value !== 'object' || value === null) return literal(value);
    if (Array.isArray(value)) return `[${value.map(print).join(', ')}]`;
    const declared = classBehind(value);
    if (declared) return printClass((value as { name: string }).name, declared);
    const entries = Object.entries(value).map(([key, item]) => `${printKey(key)}: ${print(item)}`);
    return `{ ${entries.join(', ')} }`;
  };
  const printClass = (name: string, declared: Declared): string => {
    const [visible] = bindingsOf(scope, name, 'value');
    return visible?.kind === 'declared' && visible.node === declared.node
      ? `{ kind: "class", name: ${literal(name)}, get: () => ${name} }`
      : `${runtimeName('classShape')}(${literal(name)}, ${literal(classKey(declared, root))})`;
  };
  return print({ ...signature, file: labelOf(signature.file, root) });
}

/** What a class is filed under at run time, for the files that name it without importing it. */
export function classKey({ node, scope: { source } }: Declared, root: string | undefined): string {
  const name = (isClass(node) && node.id?.name) || 'default';
  const place = `${labelOf(source.file, root)}:${lineAt(source.text, node.start)}:${name}`;
  // Two built projects in one process may have the same relative paths.
  return root === undefined ? place : `${place}:${hashOf(source.text).slice(0, 12)}`;
}

/**
 * The other files whose classes these shapes need, through any depth of fields and bases. Only a
 * file with tools imports them, so `import type` stays free of effects everywhere else.
 */
export function filesNeededBy({ project, scope }: Compilation, shapes: unknown): string[] {
  const found = new Map<object, Declared>();
  const visit = (value: unknown): void => {
    if (typeof value !== 'object' || value === null) return;
    const declared = classBehind(value);
    if (!declared) return Object.values(value).forEach(visit);
    const { node } = declared;
    if (found.has(node) || !isClass(node)) return;
    found.set(node, declared);
    const reader = new TypeReader(project);
    visit(classFields(reader, node, reader.bind(node, declared.scope)));
    if (node.superClass) visit(reader.reference(node.superClass, null, declared.scope));
    visit(reader.named.stored());
  };
  visit(shapes);
  const own = scope.source.file;
  const files = new Set([...found.values()].map((each) => each.scope.source.file));
  return [...files]
    .filter((file) => file !== own && !isDeclaration(file))
    .map((file) => pathBetween(own, file));
}

/** A value as JavaScript, with none of the characters that would end its line. */
export function literal(value: unknown): string {
  return JSON.stringify(value).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
}

function printKey(key: string): string {
  // Written plainly, `__proto__` would set the prototype.
  return key !== '__proto__' && /^[a-z]\w*$/i.test(key) ? key : `[${literal(key)}]`;
}

function labelOf(file: string, root: string | undefined): string {
  return root === undefined ? file : withSlashes(relative(root, file));
}
