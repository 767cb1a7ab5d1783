// A package manager such as pnpm shows each package only its own dependencies, so a file that the
// build takes from a workspace's other package may not find them from its new place.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { tryParseJson } from '../../core/json.js';
import { readText } from '../read-text.js';
import { resolveImport } from '../resolve.js';

/** The package that an import names: `lodash`, for `lodash/get`. */
export function packageName(specifier: string): string {
  return specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
}

/** The version of a package that Node finds from a folder. It is empty for a package that has none. */
export function versionSeenFrom(folder: string, name: string): string | undefined {
  const manifest = join(folder, 'node_modules', name, 'package.json');
  if (existsSync(manifest))
    return (tryParseJson(readText(manifest)) as { version?: string } | undefined)?.version ?? '';
  return folder === dirname(folder) ? undefined : versionSeenFrom(dirname(folder), name);
}

/** Whether an import in `file` would mean the same, if the file were in `folder`. */
export function meansTheSameIn(folder: string, file: string, specifier: string): boolean {
  if (specifier.startsWith('#'))
    return resolveImport(join(folder, 'index.ts'), specifier) === resolveImport(file, specifier);
  const name = packageName(specifier);
  const wanted = versionSeenFrom(dirname(file), name);
  return wanted === undefined || wanted === versionSeenFrom(folder, name);
}

/** The file that Node runs for a package. It may have one for `require`, and another for `import`. */
export function packageFile(
  file: string,
  specifier: string,
  isRequire: boolean,
): string | undefined {
  if (!isRequire) return resolveImport(join(dirname(file), 'index.js'), specifier);
  try {
    return createRequire(file).resolve(specifier);
  } catch {
    return undefined;
  }
}
