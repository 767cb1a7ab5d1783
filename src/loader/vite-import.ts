// Vitest and Vite's server keep a module cache of their own. Discovery has to go through it, or a
// test and the toolsets would hold different copies of each class, and `vi.mock` would miss.
import { isProjectFile, isTypeScript } from './file-kinds.js';
import { withSlashes } from './paths.js';
import { hasModuleStatements } from './tokens.js';

const KEY = 'decotool.import';

type Import = (file: string) => Promise<Record<string, unknown>>;

/** A statement by which a module that Vite runs lends out its `import()`. */
export const LEND_IMPORT: string = `globalThis[Symbol.for("${KEY}")] = (file) => import(/* @vite-ignore */ file);`;

export function isUnderVite(): boolean {
  return Symbol.for(KEY) in globalThis;
}

/** Imports a file through Vite, if the program runs under it and it can take that file. */
export function importThroughVite(file: string, text: string): ReturnType<Import> | undefined {
  const lent = Reflect.get(globalThis, Symbol.for(KEY)) as Import | undefined;
  if (!lent) return undefined;
  const isModule = isTypeScript(file) || hasModuleStatements(text);
  // To Vite, these two characters end a path.
  if (!isModule || !isProjectFile(file) || /[#?]/.test(file)) return undefined;
  return lent(withSlashes(file));
}
