import { parseSync, visitorKeys, type Comment, type Node, type Program } from 'oxc-parser';
import { ConfigError } from '../../core/errors.js';
import { isDeclaration, isTypeScript } from '../file-kinds.js';
import { lineAt } from '../read-text.js';

/** A parsed file. */
export interface Source {
  file: string;
  text: string;
  program: Program;
  comments: Comment[];
  /** The grammar that read it. JavaScript with parameter decorators needs TypeScript's. */
  lang: 'js' | 'jsx' | 'ts' | 'tsx' | 'dts';
  hasModuleSyntax: boolean;
}

/** Parses a file, or throws a `ConfigError` that names the line. */
export function parseSource(file: string, text: string): Source {
  const jsx = file.endsWith('x') ? 'x' : '';
  if (isTypeScript(file)) return parseAs(isDeclaration(file) ? 'dts' : `ts${jsx}`, file, text);
  try {
    return parseAs(`js${jsx}`, file, text);
  } catch (error) {
    const source = tryParse(`ts${jsx}`, file, text);
    if (source && hasDecorators(source)) return source;
    throw error;
  }
}

export function tryParse(lang: Source['lang'], file: string, text: string): Source | undefined {
  try {
    return parseAs(lang, file, text);
  } catch {
    return undefined;
  }
}

export function parseAs(
  lang: Source['lang'],
  file: string,
  text: string,
  { showSemanticErrors = false } = {},
): Source {
  const parse = (sourceType: 'module' | 'commonjs') =>
    parseSync(file, text, {
      lang,
      sourceType,
      astType: 'ts',
      preserveParens: false,
      showSemanticErrors,
    });
  let result = parse('module');
  // An `await` at the top level makes a module too, as it does for Node.
  const hasModuleSyntax =
    result.module.hasModuleSyntax ||
    result.module.importMetas.length > 0 ||
    (result.errors.length === 0 && text.includes('await') && parse('commonjs').errors.length > 0);
  // CommonJS may be sloppy, or return early.
  if (result.errors.length > 0 && !hasModuleSyntax && lang === 'js') result = parse('commonjs');
  const error = result.errors.find(({ severity }) => String(severity) === 'Error');
  if (error) {
    const line = lineAt(text, error.labels.at(-1)?.start ?? 0);
    throw new ConfigError(`${file}:${line}: ${sentences(error.message, error.helpMessage)}`);
  }
  return { file, text, lang, hasModuleSyntax, program: result.program, comments: result.comments };
}

export function sentences(...parts: (string | null)[]): string {
  return parts
    .flatMap((part) => (part ? part.replace(/[.?]?$/, (end) => end || '.') : []))
    .join(' ');
}

export function childrenOf(node: Node): Node[] {
  const fields = node as unknown as Record<string, Node | (Node | null)[] | null | undefined>;
  return (visitorKeys[node.type] ?? [])
    .flatMap((key) => fields[key] ?? [])
    .filter((child) => !!child);
}

/** A node and all that it holds, in no set order. */
export function descendantsOf(root: Node): Node[] {
  const nodes = [root];
  for (const node of nodes) for (const child of childrenOf(node)) nodes.push(child);
  return nodes;
}

export function decoratorsOf(node: Node): Node[] {
  return ('decorators' in node && node.decorators) || [];
}

/** What a decorator calls, and with what. `@name` counts as a call with nothing. */
export function callOf(decorator: Node): { callee: Node; arguments: Node[] } {
  const node = decorator.type === 'Decorator' ? decorator.expression : decorator;
  return node.type === 'CallExpression' ? node : { callee: node, arguments: [] };
}

export function hasDecorators({ text, program }: Source): boolean {
  return text.includes('@') && descendantsOf(program).some(({ type }) => type === 'Decorator');
}

/** What an `export` declares, or any other node as it is. */
export function declarationOf(node: Node): Node {
  return ('declaration' in node && node.declaration) || node;
}

/** Where a node starts, counting decorators that come before `export`. */
export function startOf(node: Node): number {
  const inner = declarationOf(node);
  return Math.min(node.start, decoratorsOf(inner)[0]?.start ?? Infinity);
}

/** The name that an identifier or a literal key spells. */
export function nameOf(key: Node, computed = false): string | undefined {
  if (key.type === 'Identifier') return computed ? undefined : key.name;
  return key.type === 'Literal' ? String(key.value) : undefined;
}

/** The parts of `a.b.c`, whether it is a type or a value. */
export function pathOf(node: Node): string[] | undefined {
  if (node.type === 'Identifier') return [node.name];
  const [left, name] =
    node.type === 'TSQualifiedName'
      ? [node.left, node.right.name]
      : node.type === 'MemberExpression'
        ? [node.object, nameOf(node.property, node.computed)]
        : [];
  const path = left && pathOf(left);
  return path && name !== undefined ? [...path, name] : undefined;
}

/** An expression without the `as`, `satisfies` and `!` around it. */
export function unwrap(node: Node): Node {
  switch (node.type) {
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
    case 'TSTypeAssertion':
    case 'TSNonNullExpression':
      return unwrap(node.expression);
    default:
      return node;
  }
}

/** Whether a constant's value is `as const`, or in the one call that is understood: `Object.freeze`. */
export function isFrozen(node: Node): boolean {
  if (node.type === 'TSSatisfiesExpression') return isFrozen(node.expression);
  if (node.type === 'CallExpression') return true;
  const type = node.type === 'TSAsExpression' ? node.typeAnnotation : undefined;
  return type?.type === 'TSTypeReference' && pathOf(type.typeName)?.[0] === 'const';
}
