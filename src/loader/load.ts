import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ConfigError } from '../core/errors.js';
import { isCompilerOutput, isProjectFile, isScript } from './file-kinds.js';
import { areHooksInstalled, ask } from './hooks/install.js';
import { loadFailure } from './load-failure.js';
import { readText } from './read-text.js';

export { findFiles } from './find-files.js';

type Exports = Record<string, unknown>;

const { cache: commonJsModules } = createRequire(import.meta.url);
const entries = new Set<string>();
let generation = 0;

/** Imports a TypeScript or JavaScript file. A failure is a `ConfigError` that names the line. */
export async function importFile(path: string): Promise<Exports> {
  let file = resolve(path);
  try {
    file = realpathSync(file);
    entries.add(file);
    if (!isScript(file)) {
      throw new ConfigError(`${file} isn't TypeScript or JavaScript, so it can't be imported.`);
    }
    const url = pathToFileURL(file).href;
    const isReady = isCompilerOutput(file, readText(file));
    const namespace =
      isReady && generation === 0
        ? ((await import(url)) as Exports)
        : await ask({ type: 'import', url, generation });
    return exportsOf(file, namespace);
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
  const files = new Set([...entries, ...seen]);
  for (const file of files) {
    for (const { filename } of commonJsModules[file]?.children ?? []) {
      if (isProjectFile(filename)) files.add(filename);
    }
  }
  return [...files].sort();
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
