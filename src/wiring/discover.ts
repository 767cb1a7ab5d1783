import { bundledFiles } from '../core/bundled-files.js';
import { checkOptions } from '../core/check-options.js';
import { ConfigError, messageOf } from '../core/errors.js';
import { nameMatcher } from '../core/name-globs.js';
import { classSignatureOf, functionSignatureOf } from '../core/signature.js';
import { lineageOf, type Constructor } from '../core/types.js';
import { isToolsetClass, methodsOf } from '../decorators/metadata.js';
import { isClass } from './class-source.js';
import { ExportedFunction, type ToolFunction } from './from-function.js';

/** Globs that choose what to add: whatever matches any of `include` and none of `exclude`. */
export interface Patterns {
  include?: readonly string[] | undefined;
  exclude?: readonly string[] | undefined;
}

/** The `@Toolset` classes that the files under a path export, each once. */
export async function exportedToolsets(
  path: string | URL,
  patterns: Patterns,
): Promise<Constructor[]> {
  checkOptions(patterns, ['include', 'exclude'], 'discover');
  const classes = new Map<Constructor, string>();
  for (const { file, value } of await exportedFunctionsAndClasses(path, patterns))
    classes.set(value as Constructor, file);

  const concrete = [...classes.keys()].filter((type) => !classSignatureOf(type)?.abstract);
  const toolsets: Constructor[] = concrete.filter(
    (type) => isToolsetClass(type) || completesAbstractToolset(type),
  );
  const bases = new Set([...classes.keys()].flatMap((type) => lineageOf(type).slice(0, -1)));
  const forgotten: Constructor | undefined = concrete.find(
    (type) => hasTools(type) && !bases.has(type) && !toolsets.includes(type),
  );
  if (forgotten) {
    throw new ConfigError(
      `${classes.get(forgotten)}: ${forgotten.name} has @Tool methods, but no @Toolset(). Add it.`,
    );
  }
  return toolsets;
}

/** The exported functions of some files, chosen by name. */
export async function exportedFunctions(
  paths: readonly (string | URL)[],
  patterns: Patterns,
): Promise<ExportedFunction[]> {
  checkOptions(patterns, ['include', 'exclude'], 'addFileTools');
  const included = nameMatcher(
    patterns.include?.length === 0 ? ['*'] : (patterns.include ?? ['*']),
    'include',
  );
  const excluded = nameMatcher(patterns.exclude ?? [], 'exclude');
  const chosen: ExportedFunction[] = [];
  for (const path of paths) {
    for (const { exportedAs, value } of await exportedFunctionsAndClasses(path, {})) {
      if (classSignatureOf(value) || isClass(value)) continue;
      const name =
        exportedAs === 'default' ? (functionSignatureOf(value)?.name ?? value.name) : exportedAs;
      const isRepeat = chosen.some((other) => other.run === value && other.name === name);
      if (included(name) && !excluded(name) && !isRepeat)
        chosen.push(new ExportedFunction(name, value as ToolFunction));
    }
  }
  return chosen;
}

interface Export {
  file: string;
  exportedAs: string;
  value: Constructor | ToolFunction;
}

async function exportedFunctionsAndClasses(
  path: string | URL,
  patterns: Patterns,
): Promise<Export[]> {
  const found: Export[] = [];
  const files = bundledFiles(path) ?? (await (await loader(path)).importFiles(path, patterns));
  for (const [file, { 'module.exports': _alias, ...module }] of files) {
    // A CommonJS file's exports may be reachable only through its default.
    const isPlain = typeof module.default === 'object' && module.default?.constructor === Object;
    for (const [exportedAs, value] of Object.entries({
      ...(isPlain ? (module.default as object) : {}),
      ...module,
    })) {
      if (typeof value === 'function')
        found.push({ file, exportedAs, value: value as ToolFunction });
    }
  }
  return found;
}

/** The specifier is hidden from bundlers, which would otherwise take the compiler along. */
async function loader(
  path: string | URL,
  specifier = '#discovery',
): Promise<typeof import('../loader/load.js')> {
  try {
    return await import(/* webpackIgnore: true */ /* @vite-ignore */ specifier);
  } catch (cause) {
    if (!messageOf(cause).includes(specifier)) throw cause;
    throw new ConfigError(
      `${String(path)} can't be searched from inside a bundle. Build with decotool/unplugin and write ` +
        "new URL('./toolsets', import.meta.url) in place of the path, or import the toolset classes and pass those.",
      { cause },
    );
  }
}

function hasTools(type: Constructor): boolean {
  return (
    methodsOf(type) !== undefined ||
    (type.prototype !== undefined && methodsOf(type.prototype as object) !== undefined)
  );
}

/** Other undecorated subclasses are left out, since they are usually stand-ins for a provider. */
function completesAbstractToolset(type: Constructor): boolean {
  const parent = lineageOf(type).at(-2);
  return isToolsetClass(parent) && classSignatureOf(parent)?.abstract === true;
}
