import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ImportedFile } from '../core/bundled-files.js';
import { ConfigError } from '../core/errors.js';
import { SIGNATURE } from '../core/signature.js';
import { checkedFiles } from './checker/checked-files.js';
import { isCompilerOutput, isProjectFile, isScript, isTypeScript } from './file-kinds.js';
import { findFiles, type FileFilter } from './find-files.js';
import { areHooksInstalled, ask, hooksHaveOwnThread } from './hooks/install.js';
import { loadFailure } from './load-failure.js';
import { readText } from './read-text.js';
import { importThroughVite, isUnderVite } from './vite-import.js';

type Exports = Record<string, unknown>;

const { cache: commonJsModules } = createRequire(import.meta.url);
const entries = new Set<string>();
let generation = 0;

/** Imports a file, or the source files under a folder. */
export async function importFiles(path: string | URL, filter: FileFilter): Promise<ImportedFile[]> {
  const imported: ImportedFile[] = [];
  const files = findFiles(path, filter);
  const namespaces = await evaluateTogether(files);
  for (const [index, file] of files.entries())
    imported.push([file, await importFile(file, namespaces[index])]);
  return imported;
}

/** Imports a TypeScript or JavaScript file. A failure is a `ConfigError` that names the line. */
export async function importFile(path: string, evaluated?: Exports): Promise<Exports> {
  let file = resolve(path);
  try {
    file = realpathSync(file);
    entries.add(file);
    if (!isScript(file)) {
      throw new ConfigError(`${file} can't be imported. Name a file that ends in .ts or .js.`);
    }
    const text = isTypeScript(file) ? '' : readText(file);
    const isReady = isCompilerOutput(file, text);
    const exports = exportsOf(file, evaluated ?? (await evaluate(file, text, isReady)));
    const unsigned = isReady ? [] : Object.entries(exports).filter(isUnsignedFunction);
    if (unsigned.length > 0)
      (await import('./signatures/sign-exports.js')).signExports(file, unsigned);
    return exports;
  } catch (error) {
    throw loadFailure(file, error);
  }
}

/** Makes later imports evaluate the project's files again. Packages stay as they are. */
export async function reloadFiles(): Promise<void> {
  for (const file of await loadedFiles()) delete commonJsModules[file];
  generation++;
}

/** The project's files that were imported or read for their types, even by a failed load. */
export async function loadedFiles(): Promise<string[]> {
  const seen = areHooksInstalled() ? ((await ask({ type: 'list-files' })).default as string[]) : [];
  const files = new Set([...entries, ...seen, ...checkedFiles]);
  for (const file of files) {
    for (const { filename } of commonJsModules[file]?.children ?? []) {
      if (isProjectFile(filename)) files.add(filename);
    }
  }
  return [...files].sort();
}

/**
 * The namespaces of several source files, in one request, since waiting on the hooks' thread for
 * each in turn is slow. After a failure it gives none, and importing them singly finds the culprit.
 */
async function evaluateTogether(files: string[]): Promise<Exports[]> {
  if (files.length < 2 || isUnderVite() || !hooksHaveOwnThread()) return [];
  try {
    if (files.some((file) => !isTypeScript(file) && isCompilerOutput(file, readText(file))))
      return [];
    const urls = files.map((file) => pathToFileURL(realpathSync(file)).href);
    return (await ask({ type: 'import-all', urls, generation })).default as Exports[];
  } catch {
    return [];
  }
}

async function evaluate(file: string, text: string, isReady: boolean): Promise<Exports> {
  const url = pathToFileURL(file).href;
  if (isReady && generation === 0) return (await import(url)) as Exports;
  return (await importThroughVite(file, text)) ?? ask({ type: 'import', url, generation });
}

/** Node guesses at a CommonJS file's names, and misses some. `module.exports` has them all. */
function exportsOf(file: string, namespace: Exports): Exports {
  const value = namespace.default;
  const isCommonJs =
    value !== undefined &&
    (commonJsModules[file]?.exports === value || namespace['module.exports'] === value);
  if (!isCommonJs) return namespace;
  return typeof value === 'function' ? { ...(value as object), default: value } : { ...value };
}

function isUnsignedFunction(entry: [string, unknown]): entry is [string, object] {
  const [, value] = entry;
  return typeof value === 'function' && !Object.hasOwn(value, SIGNATURE);
}
