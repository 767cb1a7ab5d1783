import { sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { spells, tokenise } from './tokens.js';

/** The folder of decotool's own code, which is outside node_modules when the package is linked. */
export const OWN_FOLDER: string = fileURLToPath(new URL('..', import.meta.url));

/** Opens the first comment in each file that `decotool build` writes. */
export const BUILT_MARK = '// Built by decotool from ';

export function isTypeScript(file: string): boolean {
  return /\.([cm]?ts|tsx)$/.test(file);
}

export function isDeclaration(file: string): boolean {
  return /\.d\.[cm]?ts$/.test(file);
}

export function isScript(file: string): boolean {
  return /\.([cm]?[jt]s|[jt]sx)$/.test(file);
}

/** Whether a file is the user's own, rather than a package's. */
export function isProjectFile(file: string): boolean {
  return !file.split(/[\\/]/).includes('node_modules') && !isInside(OWN_FOLDER, file);
}

export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Whether an import names a file by its place, rather than a package or an alias. */
export function isPathSpecifier(specifier: string): boolean {
  return /^(\.\.?(\/|$)|\/|file:)/.test(specifier);
}

const DECORATOR_HELPERS = new Set(['__decorate', '__decorateClass', '_ts_decorate']);

/** Whether a compiler wrote this JavaScript. Its types are gone, so reading it would mislead. */
export function isCompilerOutput(file: string, text: string): boolean {
  if (isTypeScript(file)) return false;
  if (text.split('\n', 2).some((line) => line.startsWith(BUILT_MARK))) return true;
  const { code, comments } = tokenise(text);
  return (
    comments.some(({ value }) => value.startsWith('//# sourceMappingURL=')) ||
    code.some(({ value }, at) => DECORATOR_HELPERS.has(value) && spells(code, at + 1, '(', '['))
  );
}
