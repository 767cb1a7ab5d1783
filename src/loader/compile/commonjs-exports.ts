import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { tryParseJson } from '../../core/json.js';
import { isProjectFile, isTypeScript } from '../file-kinds.js';
import type { Inputs } from '../inputs.js';
import { resolveImport } from '../resolve.js';
import type { Compilation } from './compilation.js';

type Lexer = typeof import('cjs-module-lexer');

const inPackages = new Map<string, ReadonlySet<string> | undefined>();

/** The names that Node finds in a JSON or CommonJS file. An ES module gives undefined. */
export function commonJsExports(file: string, inputs: Inputs): ReadonlySet<string> | undefined {
  if (file.endsWith('.json')) return new Set();
  if (!/\.c?js$/.test(file)) return undefined;
  if (isProjectFile(file)) return lex(file, inputs.read(file), inputs);
  if (!inPackages.has(file)) {
    // Set first, since files may re-export each other.
    inPackages.set(file, undefined);
    // A package's file needn't be UTF-8, and is too big to check on every start.
    inPackages.set(file, lex(file, readFileSync(file, 'utf8'), inputs));
  }
  return inPackages.get(file);
}

let lexer: Lexer | undefined;

/** The lexer that Node itself uses. Its ES build would need WebAssembly to start first. */
export function loadLexer(): Lexer {
  return (lexer ??= createRequire(import.meta.url)('cjs-module-lexer') as Lexer);
}

function lex(file: string, text: string, inputs: Inputs): ReadonlySet<string> | undefined {
  const { parse } = loadLexer();
  let found: ReturnType<Lexer['parse']>;
  try {
    found = parse(text);
  } catch {
    return undefined;
  }
  const passedOn = found.reexports
    .flatMap((specifier) => resolveImport(file, specifier) ?? [])
    .filter((other) => !isProjectFile(other))
    .flatMap((other) => [...(commonJsExports(other, inputs) ?? [])]);
  return new Set([...found.exports, ...passedOn]);
}

/** Whether a TypeScript file ends in `export =`, which is compiled to a default export. */
export function assignsExports({ project }: Compilation, file: string): boolean {
  if (!isTypeScript(file)) return false;
  return project.module(file).source.program.body.some(({ type }) => type === 'TSExportAssignment');
}

/** Whether tsc would compile this file to CommonJS. */
export function isCommonJsToTsc({ scope, tsconfig, inputs }: Compilation): boolean {
  const { file } = scope.source;
  if (/\.[cm]ts$/.test(file)) return file.endsWith('.cts');
  const module = tsconfig.module?.toLowerCase() ?? 'nodenext';
  if (!module.startsWith('node')) return module === 'commonjs';
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, 'package.json');
    if (!existsSync(manifest)) continue;
    return (
      (tryParseJson(inputs.read(manifest)) as { type?: unknown } | undefined)?.type !== 'module'
    );
  }
  return true;
}
