import { readdirSync, realpathSync, statSync, type Stats } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import picomatch from 'picomatch';
import { ConfigError, messageOf } from '../core/errors.js';
import { isDeclaration, isScript } from './file-kinds.js';

/** Globs that match paths relative to the folder, with `/` between their parts. */
export interface FileFilter {
  include?: string | readonly string[] | undefined;
  exclude?: string | readonly string[] | undefined;
}

/** The source files under a folder, as sorted absolute paths. A file gives itself. */
export function findFiles(path: string | URL, filter: FileFilter = {}): string[] {
  const root = absolutePath(path);
  try {
    if (!statSync(root).isDirectory()) return [root];
    const chosen = matcher(filter);
    const found = listFiles(root, (name) => name.startsWith('_'));
    const sources = new Set(found.filter(isSource));
    return [...sources]
      .filter((file) => !isCompiledTwin(file, sources) && chosen(file))
      .map((file) => join(root, file));
  } catch (cause) {
    throw new ConfigError(
      (cause as NodeJS.ErrnoException).code === 'ENOENT'
        ? `There is no file or folder at ${root}. A relative path starts from the working directory.`
        : `${root} can't be searched: ${messageOf(cause)}`,
      { cause },
    );
  }
}

function absolutePath(path: string | URL): string {
  if (typeof path === 'string' && !path.startsWith('file:')) return resolve(path);
  try {
    return resolve(fileURLToPath(path));
  } catch (cause) {
    throw new ConfigError(`${String(path)} isn't a local file. Give a path or a file: URL.`, {
      cause,
    });
  }
}

/** The sorted relative paths under a folder, leaving out hidden files and packages. */
export function listFiles(root: string, skip: (name: string) => boolean): string[] {
  const files: string[] = [];
  const visit = (folder: string, ancestors: string[]): void => {
    const real = realpathSync(join(root, folder));
    if (ancestors.includes(real)) return;
    for (const entry of readdirSync(real, { withFileTypes: true })) {
      const { name } = entry;
      if (name.startsWith('.') || name === 'node_modules' || skip(name)) continue;
      const target = entry.isSymbolicLink() ? linkTarget(join(real, name)) : entry;
      if (target?.isDirectory()) visit(`${folder}${name}/`, [...ancestors, real]);
      // A broken link is listed, so that loading it says what is wrong.
      else if (!target || target.isFile()) files.push(folder + name);
    }
  };
  visit('', []);
  return files.sort();
}

function linkTarget(link: string): Stats | undefined {
  try {
    return statSync(link);
  } catch {
    return undefined;
  }
}

/** Whether a file is code to run: neither a test nor a declaration. */
export function isSource(file: string): boolean {
  return isScript(file) && !isDeclaration(file) && !/\.(test|spec|e2e-spec)(-d)?\.\w+$/.test(file);
}

/** Whether this is the `cart.js` that a compiler left beside `cart.ts`. */
export function isCompiledTwin(file: string, files: ReadonlySet<string>): boolean {
  return /\.[cm]?js$/.test(file) && files.has(file.replace(/js$/, 'ts'));
}

function matcher({ include, exclude }: FileFilter): (file: string) => boolean {
  const [wanted, unwanted] = [[include ?? []].flat(), [exclude ?? []].flat()];
  if (wanted.length + unwanted.length === 0) return () => true;
  const [isWanted, isUnwanted] = [picomatch(wanted), picomatch(unwanted)];
  return (file) => (wanted.length === 0 || isWanted(file)) && !isUnwanted(file);
}
