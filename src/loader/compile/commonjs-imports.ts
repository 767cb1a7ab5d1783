// Node shows an ES module only part of a CommonJS or JSON file, where tsc's `require` gives it all.
import { isBuiltin } from 'node:module';
import type { ExportNamedDeclaration, ImportDeclaration, Node, StringLiteral } from 'oxc-parser';
import { isProjectFile } from '../file-kinds.js';
import { descendantsOf, nameOf, parseAs } from '../signatures/source.js';
import { assignsExports, commonJsExports, isCommonJsToTsc } from './commonjs-exports.js';
import type { Compilation } from './compilation.js';
import { Edits } from './edits.js';
import { usesOf } from './import-uses.js';
import { literal } from './print-signature.js';
import { runtimeName } from './runtime.js';

type Statement = (ImportDeclaration | ExportNamedDeclaration) & { source: StringLiteral };
type Entry = Statement['specifiers'][number];

interface Target {
  /** As the user wrote it. */
  specifier: string;
  /** The names that Node finds in it. They are missing for Node's own modules, and for a bundle's packages. */
  names?: ReadonlySet<string>;
}

/**
 * Gives TypeScript's imports of CommonJS and JSON the values that they have under tsc. It takes the
 * compiled code, since only there are the imports of types gone.
 */
export function linkCommonJsImports(compilation: Compilation, code: string): string {
  const targets = targetsOf(compilation);
  if (targets.size === 0) return code;

  const edits = new Edits(code);
  const { file } = compilation.scope.source;
  const { program } = parseAs(file.endsWith('x') ? 'jsx' : 'js', file, code);
  const nodes = descendantsOf(program);
  // Imports are hoisted, so code may use a name above the line that imports it.
  const firstCode = program.body.find(
    (node) => !('source' in node && node.source) && !('directive' in node && node.directive),
  );
  for (const [index, node] of program.body.entries()) {
    const target = hasEntries(node) && targets.get(node.source.value);
    if (!target || !node.specifiers.some((entry) => differs(entry, target, nodes, compilation)))
      continue;
    const namespace = `__decotool_import${index}`;
    const statements = node.specifiers.map((entry, at) => {
      const name = importedName(entry);
      const isWhole = name === '*' || (name === 'default' && isCommonJsToTsc(compilation));
      const value = isWhole
        ? `${runtimeName('required')}(${namespace}, ${literal(name)}, ${literal(usesBy(entry, nodes).reads)})`
        : `${runtimeName('named')}(${namespace}, ${literal(name)}, ${literal(target.specifier)})`;
      if (entry.type !== 'ExportSpecifier') return `const ${entry.local.name} = ${value};`;
      const local = `${namespace}_${at}`;
      return `const ${local} = ${value}; export { ${local} as ${literal(nameOf(entry.exported))} };`;
    });
    edits.replace({ start: node.start, end: node.source.start }, `import * as ${namespace} from `);
    edits.insert(Math.min(node.end, firstCode?.start ?? Infinity), statements.join(' '));
  }
  return edits.apply();
}

/** What the file imports that isn't an ES module, by its specifier in the compiled code. */
function targetsOf(compilation: Compilation): Map<string, Target> {
  const { scope, inputs, rewrite, isBundled } = compilation;
  const { file, program } = scope.source;
  const targets = new Map<string, Target>();
  for (const node of program.body.filter(hasEntries)) {
    const { value: specifier, start } = node.source;
    const isNamespace = node.specifiers.some((entry) => importedName(entry) === '*');
    // A bundler finds names by itself, and may choose another build of a package.
    if (isBundled && !isNamespace) continue;
    const found = inputs.resolve(file, specifier, 'run');
    const isOpaque = isBundled ? !found || !isProjectFile(found) : isBuiltin(specifier);
    if (isOpaque) {
      if (isNamespace) targets.set(specifier, { specifier });
      continue;
    }
    const names =
      found && isNamespace && assignsExports(compilation, found)
        ? new Set<string>()
        : found && commonJsExports(found, inputs);
    if (names) targets.set(rewrite?.(specifier, start) ?? specifier, { specifier, names });
  }
  return targets;
}

/** Whether Node might give an import another value than tsc does. */
function differs(
  entry: Entry,
  { names }: Target,
  nodes: Node[],
  compilation: Compilation,
): boolean {
  const name = importedName(entry);
  if (!names) return name === '*' && usesBy(entry, nodes).isCalled;
  // Node reads what a compiler made of an ES module well, apart from its default export.
  const isCompiled = names.has('__esModule');
  if (isCompiled && compilation.isBundled) return false;
  if (name === 'default') return isCompiled && names.has(name) && isCommonJsToTsc(compilation);
  if (name !== '*') return !isCompiled || !names.has(name);
  const { reads, isCalled } = usesBy(entry, nodes);
  if (isCalled || reads.some((read) => read !== 'default' && !names.has(read))) return true;
  return (!isCompiled || reads.includes('default')) && isCommonJsToTsc(compilation);
}

function usesBy(entry: Entry, nodes: Node[]): ReturnType<typeof usesOf> {
  return usesOf(entry.type === 'ExportSpecifier' ? '' : entry.local.name, nodes);
}

function importedName(entry: Entry): string {
  if (entry.type === 'ExportSpecifier') return nameOf(entry.local)!;
  if (entry.type === 'ImportSpecifier') return nameOf(entry.imported)!;
  return entry.type === 'ImportNamespaceSpecifier' ? '*' : 'default';
}

/** Whether this is `import … from` or `export { … } from`, and not of types alone. */
function hasEntries(node: Node): node is Statement {
  if (node.type === 'ExportNamedDeclaration') return node.exportKind !== 'type' && !!node.source;
  return node.type === 'ImportDeclaration' && node.importKind !== 'type';
}
