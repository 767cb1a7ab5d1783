import { join, relative } from 'node:path';
import { isInside } from '../file-kinds.js';
import { readText } from '../read-text.js';
import { hasDecorators, parseSource } from '../signatures/source.js';

// Discovery skips a name that starts with `_`, so what is built here adds no toolsets.
const IMPORTS = '_imports';
// Below a folder named node_modules, Node forgets that the output is ES modules.
const LEFT_OUT = new Set(['..', 'node_modules']);

/** Where each source file goes in a build. */
export class Layout {
  readonly source: string;
  readonly #out: string;
  readonly #targets = new Map<string, string>();

  constructor(source: string, out: string) {
    this.source = source;
    this.#out = out;
  }

  /** The files placed so far, by source. It grows while it is iterated, as imports are found. */
  get targets(): ReadonlyMap<string, string> {
    return this.#targets;
  }

  place(file: string, named: string = file): string {
    let target = this.#targets.get(file);
    if (target) return target;
    const path = relative(this.source, named);
    const folder = isInside(this.source, named) ? this.#out : join(this.#out, IMPORTS);
    const parts = path.split(/[\\/]/).filter((part) => !LEFT_OUT.has(part));
    target = join(folder, ...parts).replace(/\.\w+$/, extensionFor(file));
    this.#targets.set(file, target);
    return target;
  }
}

/** A path as part of a URL, which is what an `import` takes. */
export function escapePath(path: string): string {
  return path.replace(/[%#?\s]/g, encodeURIComponent);
}

function extensionFor(file: string): string {
  if (/\.(m[jt]s|cts)$/.test(file)) return '.mjs';
  if (file.endsWith('.ts') || file.endsWith('.tsx')) return '.js';
  if (!/\.(c?js|jsx)$/.test(file)) return /\.\w+$/.exec(file)?.[0] ?? '';
  const source = parseSource(file, readText(file));
  if (!source.hasModuleSyntax && !hasDecorators(source)) return '.cjs';
  return file.endsWith('.cjs') ? '.mjs' : '.js';
}
