import type { Node } from 'oxc-parser';
import { isTypeScript } from '../file-kinds.js';
import { pathOf } from '../signatures/source.js';
import { assignsExports } from './commonjs-exports.js';
import type { Compilation } from './compilation.js';
import { literal } from './print-signature.js';
import { runtimeName } from './runtime.js';

/** Points imports at their new places, and gives JSON the attribute that Node insists on. */
export function adjustImports(
  { scope, inputs, edits, rewrite, isBundled }: Compilation,
  nodes: Node[],
): void {
  for (const node of nodes) {
    const request = requestOf(node);
    if (request?.type !== 'Literal' || typeof request.value !== 'string') continue;
    const specifier = request.value;
    const isRequire = node.type === 'CallExpression' || node.type === 'TSExternalModuleReference';
    const rewritten = rewrite?.(specifier, request.start, isRequire) ?? specifier;
    if (rewritten !== specifier) edits.replace(request, literal(rewritten));

    const isBare =
      'attributes' in node ? !node.attributes?.length : 'options' in node && !node.options;
    if (isBundled || !isBare || /\.[cm]?[jt]s$/.test(specifier)) continue;
    if (!inputs.resolve(scope.source.file, specifier, 'run')?.endsWith('.json')) continue;
    const isCall = node.type === 'ImportExpression';
    edits.insert(request.end, isCall ? ', { with: { type: "json" } }' : ' with { type: "json" }');
  }
}

function requestOf(node: Node): Node | null | undefined {
  switch (node.type) {
    case 'ImportDeclaration':
      return node.importKind === 'type' ? undefined : node.source;
    case 'ExportNamedDeclaration':
    case 'ExportAllDeclaration':
      return node.exportKind === 'type' ? undefined : node.source;
    case 'ImportExpression':
      return node.source;
    case 'TSExternalModuleReference':
      return node.expression;
    case 'CallExpression':
      return pathOf(node.callee)?.join('.') === 'require' ? node.arguments[0] : undefined;
    default:
      return undefined;
  }
}

/** Turns `export =` and `import a = require()` into standard syntax. It tells whether any `require` is left. */
function convertAssignments(compilation: Compilation): boolean {
  const { scope, edits, inputs } = compilation;
  const { file, program, text } = scope.source;
  let usesRequire = false;
  for (const node of program.body) {
    if (node.type === 'TSExportAssignment') {
      const end = text.indexOf('=', node.start) + 1;
      edits.replace({ start: node.start, end }, 'export default ');
    }
    if (node.type !== 'TSImportEqualsDeclaration' || node.importKind === 'type') continue;
    const { moduleReference: reference, id } = node;
    if (reference.type !== 'TSExternalModuleReference') continue;
    const found = inputs.resolve(file, reference.expression.value, 'run');
    if (!found || !isTypeScript(found)) {
      edits.replace({ start: node.start, end: id.start }, 'const ');
      usesRequire = true;
      continue;
    }
    const entry = assignsExports(compilation, found) ? id.name : `* as ${id.name}`;
    edits.replace({ start: node.start, end: reference.expression.start }, `import ${entry} from `);
    edits.replace({ start: reference.expression.end, end: reference.end }, '');
  }
  return usesRequire;
}

/** Lets a file that was written for CommonJS run as the ES module that it is compiled to. */
export function supplyCommonJs(compilation: Compilation, nodes: Node[]): void {
  const { scope, edits, top } = compilation;
  const { text } = scope.source;
  const used = new Set<string>();
  const probed = new Set<string>();
  for (const node of nodes) {
    if (node.type === 'Identifier' && node.name.startsWith('__')) used.add(node.name);
    if (node.type === 'CallExpression') used.add(pathOf(node.callee)?.[0] ?? '');
    if (node.type === 'BinaryExpression' && /^[=!]==?$/.test(node.operator)) {
      const sides = [node.left, node.right].map((side) => pathOf(side)?.join('.'));
      if (sides.includes('require.main') && sides.includes('module')) {
        edits.replace(
          node,
          `${node.operator.startsWith('!') ? '!' : ''}${runtimeName('isMain')}()`,
        );
      }
    }
    if (node.type === 'AssignmentExpression') used.add(pathOf(node.left)?.[0] ?? '');
    // Code that asks whether it is in CommonJS gets a true answer.
    if (node.type === 'UnaryExpression' && node.operator === 'typeof')
      probed.add(pathOf(node.argument)?.join('.') ?? '');
  }
  if (convertAssignments(compilation)) used.add('require');

  const needs = (name: string) => used.has(name) && !probed.has(name) && !scope.names.has(name);
  if (needs('__dirname')) edits.insert(top, 'var __dirname = import.meta.dirname;');
  if (needs('__filename')) edits.insert(top, 'var __filename = import.meta.filename;');
  if (needs('require')) {
    edits.insert(
      top,
      'var require = process.getBuiltinModule("module").createRequire(import.meta.url);',
    );
  }
  if ((needs('module') || needs('exports')) && scope.exports.size === 0) {
    edits.insert(top, 'var module = { exports: {} }, exports = module.exports;');
    edits.insert(
      text.length,
      '\nconst __decotool_exports = module.exports;' +
        '\nexport { __decotool_exports as default, __decotool_exports as "module.exports" };',
    );
  }
}
