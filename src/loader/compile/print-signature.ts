import { relative } from 'node:path';
import type { ClassSignature, FunctionSignature } from '../../core/signature.js';
import { isDeclaration } from '../file-kinds.js';
import { pathBetween, withSlashes } from '../paths.js';
import { hashOf, lineAt } from '../read-text.js';
import { classBehind } from '../signatures/declared-types.js';
import { classFields } from '../signatures/members.js';
import { bindingsOf, isClass } from '../signatures/project.js';
import { questionBehind, withCheck } from '../signatures/questions.js';
import { schemaBehind } from '../signatures/schema-types.js';
import type { Declared, Scope } from '../signatures/scope.js';
import { TypeReader } from '../signatures/type-reader.js';
import { printCheck } from './checks.js';
import type { Compilation } from './compilation.js';
import { runtimeName } from './runtime.js';

/** A signature as one line of JavaScript, to be placed in `scope`. */
export function printSignature(
  compilation: Compilation,
  signature: ClassSignature | FunctionSignature,
  scope: Scope,
): string {
  const { root } = compilation;
  const print = (value: unknown): string => {
    const question = questionBehind(value);
    if (question) return printCheck(compilation, question, print);
    if (typeof value !== 'object' || value === null) return literal(value);
    if (Array.isArray(value)) return `[${value.map(print).join(', ')}]`;
    const declared = classBehind(value);
    if (declared) return printClass((value as { name: string }).name, declared);
    const origin = schemaBehind(value);
    if (origin) return printSchema(compilation, (value as { name: string }).name, origin, scope);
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

/** The shape of the schema `name`, as it was named in `origin`, to be placed in `scope`. */
function printSchema({ root }: Compilation, name: string, origin: Scope, scope: Scope): string {
  const value = valueNamed(name, origin);
  const start = `{ kind: "schema", name: ${literal(name)}`;
  if (value && value === valueNamed(name, scope)) return `${start}, get: () => ${name} }`;
  return `${start}, get: () => ${runtimeName('schemas')}().get(${literal(schemaKey(name, origin, root))})?.() }`;
}

/** The binding that `a.b.c` starts from, if it exists at run time. */
export function valueNamed(name: string, scope: Scope): object | undefined {
  const [binding] = bindingsOf(scope, name.split('.')[0]!, 'value');
  return binding?.kind === 'imported' && binding.typeOnly ? undefined : binding;
}

/** What a schema is filed under at run time, for the files that import only its type. */
export function schemaKey(name: string, { source }: Scope, root: string | undefined): string {
  return `${labelOf(source.file, root)}:${name}:${hashOf(source.text).slice(0, 12)}`;
}

/** What a class is filed under at run time, for the files that name it without importing it. */
export function classKey({ node, scope: { source } }: Declared, root: string | undefined): string {
  const name = (isClass(node) && node.id?.name) || 'default';
  const place = `${labelOf(source.file, root)}:${lineAt(source.text, node.start)}:${name}`;
  // Two built projects in one process may have the same relative paths.
  return root === undefined ? place : `${place}:${hashOf(source.text).slice(0, 12)}`;
}

/**
 * The other files whose classes and schemas these shapes need, through any depth of fields and bases. Only a
 * file with tools imports them, so `import type` stays free of effects everywhere else.
 */
export function filesNeededBy({ project, scope }: Compilation, shapes: unknown): string[] {
  const found = new Set<object>();
  const files = new Set<string>();
  const visit = (value: unknown): void => {
    if (typeof value === 'function') return visit(questionBehind(value)?.classes);
    if (typeof value !== 'object' || value === null) return;
    const origin = schemaBehind(value);
    if (origin) files.add(origin.source.file);
    const declared = classBehind(value);
    if (!declared) return Object.values(value).forEach(visit);
    const { node } = declared;
    if (found.has(node) || !isClass(node)) return;
    found.add(node);
    files.add(declared.scope.source.file);
    const reader = new TypeReader(project);
    visit(classFields(reader, node, reader.bind(node, declared.scope), withCheck));
    if (node.superClass) visit(reader.reference(node.superClass, null, declared.scope));
    visit(reader.named.stored());
  };
  visit(shapes);
  const own = scope.source.file;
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

export function labelOf(file: string, root: string | undefined): string {
  return root === undefined ? file : withSlashes(relative(root, file));
}
