import { readFileSync } from 'node:fs';
import type { ExportNamedDeclaration, ImportDeclaration, Node, StringLiteral } from 'oxc-parser';
import { isProjectFile } from '../file-kinds.js';
import type { Inputs } from '../inputs.js';
import { nameOf, parseAs } from '../signatures/source.js';
import type { Compilation } from './compilation.js';
import { Edits } from './edits.js';
import { literal } from './print-signature.js';
import { runtimeName } from './runtime.js';

/**
 * Lets TypeScript import names from CommonJS and JSON, as it may under tsc, where Node would fail
 * to link them. It takes the compiled code, since only there are the imports of types gone.
 */
export function linkNamedImports({ scope, inputs, rewrite }: Compilation, code: string): string {
  const { file, program } = scope.source;
  // By the specifier in the compiled code, the one that the user wrote.
  const written = new Map<string, string>();
  for (const node of program.body) {
    if (!hasNames(node)) continue;
    const { value, start } = node.source;
    const target = inputs.resolve(file, value, 'run');
    if (target && hidesNames(target, inputs)) written.set(rewrite?.(value, start) ?? value, value);
  }
  if (written.size === 0) return code;

  const edits = new Edits(code);
  const { body } = parseAs('js', file, code).program;
  // Imports are hoisted, so code may use a name above the line that imports it.
  const firstCode = body.find(
    (node) => !('source' in node && node.source) && !('directive' in node && node.directive),
  );
  for (const [index, node] of body.entries()) {
    if (!hasNames(node)) continue;
    const specifier = written.get(node.source.value);
    if (specifier === undefined) continue;
    const namespace = `__decotool_import${index}`;
    const valueOf = (name: string | undefined) =>
      `${runtimeName('named')}(${namespace}, ${literal(name)}, ${literal(specifier)})`;
    const statements = node.specifiers.map((entry, at) => {
      if (entry.type === 'ExportSpecifier') {
        const local = `${namespace}_${at}`;
        return `const ${local} = ${valueOf(nameOf(entry.local))}; export { ${local} as ${literal(nameOf(entry.exported))} };`;
      }
      const name = entry.type === 'ImportSpecifier' ? nameOf(entry.imported) : 'default';
      return `const ${entry.local.name} = ${valueOf(name)};`;
    });
    edits.replace({ start: node.start, end: node.source.start }, `import * as ${namespace} from `);
    edits.insert(Math.min(node.end, firstCode?.start ?? Infinity), statements.join(' '));
  }
  return edits.apply();
}

/** Whether this is `import { a } from …` or `export { a } from …`. */
function hasNames(
  node: Node,
): node is (ImportDeclaration | ExportNamedDeclaration) & { source: StringLiteral } {
  if (node.type === 'ExportNamedDeclaration') return node.exportKind !== 'type' && !!node.source;
  if (node.type !== 'ImportDeclaration' || node.importKind === 'type') return false;
  return node.specifiers.some(({ type }) => type === 'ImportSpecifier');
}

/** JSON, and CommonJS that sets `module.exports`. Node sees the names in `exports.a = …`. */
function hidesNames(file: string, inputs: Inputs): boolean {
  if (!/\.c?js$/.test(file)) return file.endsWith('.json');
  // A package's file needn't be UTF-8, and is too big to check on every start.
  const text = isProjectFile(file) ? inputs.read(file) : readFileSync(file, 'utf8');
  return /[mM]odule\.exports\b/.test(text) && !/^(import|export)\b/m.test(text);
}
