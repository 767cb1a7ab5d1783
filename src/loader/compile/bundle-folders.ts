// A bundle has no folders. So where a program discovers one beside itself, its files become imports.
import { existsSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Node } from 'oxc-parser';
import { BUNDLED_FILES } from '../../core/bundled-files.js';
import { ConfigError } from '../../core/errors.js';
import { isRecord } from '../../core/types.js';
import { findFiles, type FileFilter } from '../find-files.js';
import { pathBetween, withSlashes } from '../paths.js';
import { lineAt } from '../read-text.js';
import { Constants } from '../signatures/constants.js';
import { nameOf, pathOf, unwrap } from '../signatures/source.js';
import type { Compilation } from './compilation.js';
import { literal } from './print-signature.js';

interface Use {
  /** An expression that is given where a path to discover goes. */
  given: Node;
  /** The globs that choose among the folder's files. */
  filter?: Node | undefined;
}

export function bundleFolders(compilation: Compilation, nodes: Node[]): void {
  const { scope, edits, root, inputs } = compilation;
  const { file, text } = scope.source;
  let count = 0;
  for (const use of nodes.flatMap(usesIn)) {
    const path = pathNamedBy(use.given, compilation);
    if (path === undefined || !existsSync(path)) continue;
    inputs.searched.push(path);
    const label = (each: string) => withSlashes(relative(root!, each));
    const files = findFiles(path, filterOf(use, compilation)).map((found) => {
      const name = `__decotool_file${count++}`;
      edits.insert(text.length, `\nimport * as ${name} from ${literal(pathBetween(file, found))};`);
      return `[${literal(label(found))}, ${name}]`;
    });
    const url = `new globalThis.URL(${literal(`file:///${label(path)}`)})`;
    const key = `Symbol.for(${literal(BUNDLED_FILES.description)})`;
    edits.replace(use.given, `Object.assign(${url}, { [${key}]: [${files.join(', ')}] })`);
  }
}

/** `toolsets: [path]`, `.discover(path, filter)` and `.addFileTools(paths)`. */
function usesIn(node: Node): Use[] {
  const each = (list: Node): Use[] => {
    const array = unwrap(list);
    const items = array.type === 'ArrayExpression' ? array.elements : [list];
    return items.flatMap((given) => (given ? { given } : []));
  };
  if (node.type === 'Property' && nameOf(node.key, node.computed) === 'toolsets')
    return unwrap(node.value).type === 'ArrayExpression' ? each(node.value) : [];
  if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression') return [];
  const [given, filter] = node.arguments;
  const method = given && nameOf(node.callee.property, node.callee.computed);
  if (method === 'discover') return [{ given: given!, filter }];
  return method === 'addFileTools' ? each(given!) : [];
}

/** The path in `new URL('./a', import.meta.url)` or `join(__dirname, 'a')`. */
function pathNamedBy(given: Node, { scope, project }: Compilation): string | undefined {
  const node = unwrap(given);
  if (node.type !== 'NewExpression' && node.type !== 'CallExpression') return undefined;
  const { file } = scope.source;
  const callee = pathOf(node.callee)?.at(-1);
  const [first, ...rest] = node.arguments;
  const textOf = (part: Node | undefined) => {
    const value = part && new Constants(project).valueOf(part, scope);
    return typeof value === 'string' ? value : undefined;
  };
  if (callee === 'URL' && metaProperty(rest[0]) === 'url') {
    const url = URL.parse(textOf(first) ?? 'unknown:', pathToFileURL(file).href);
    return url?.protocol === 'file:' ? resolve(fileURLToPath(url)) : undefined;
  }
  const isHere = first && (nameOf(first) === '__dirname' || metaProperty(first) === 'dirname');
  if (!isHere || (callee !== 'join' && callee !== 'resolve')) return undefined;
  const parts = rest.map(textOf);
  return parts.includes(undefined) ? undefined : resolve(dirname(file), parts.join('/'));
}

function metaProperty(node: Node | undefined): string | undefined {
  return node?.type === 'MemberExpression' && node.object.type === 'MetaProperty'
    ? nameOf(node.property, node.computed)
    : undefined;
}

function filterOf({ filter }: Use, { scope, project }: Compilation): FileFilter {
  if (!filter) return {};
  const value = new Constants(project).valueOf(filter, scope);
  if (isRecord(value)) return value;
  const { file, text } = scope.source;
  throw new ConfigError(
    `${file}:${lineAt(text, filter.start)}: a bundle's toolsets are chosen when it is built. Write \`include\` and \`exclude\` as literals.`,
  );
}
