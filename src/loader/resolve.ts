import { createRequire, isBuiltin } from 'node:module';
import { unescape } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import type { NapiResolveOptions, ResolverFactory, TsconfigCompilerOptions } from 'oxc-resolver';
import { ConfigError, messageOf } from '../core/errors.js';
import { isPathSpecifier, isProjectFile, isTypeScript } from './file-kinds.js';

/** What an import is wanted for: to run it, or to read its types. */
export type Purpose = 'run' | 'types';

const SOURCE_FIRST = {
  '.js': ['.ts', '.tsx', '.js'],
  '.jsx': ['.tsx', '.jsx'],
  '.mjs': ['.mts', '.mjs'],
  '.cjs': ['.cts', '.cjs'],
};
const AS_WRITTEN_FIRST = Object.fromEntries(
  Object.entries(SOURCE_FIRST).map(([written, all]) => [written, [...new Set([written, ...all])]]),
);
const COMMON: NapiResolveOptions = {
  conditionNames: ['node', 'import'],
  extensions: ['.ts', '.tsx', '.mts', '.js', '.jsx', '.mjs', '.cts', '.cjs', '.json'],
};

let resolvers: Record<'typescript' | 'javascript' | 'withoutAliases', ResolverFactory> | undefined;

export function resolver(): NonNullable<typeof resolvers> {
  if (resolvers) return resolvers;
  const oxc = createRequire(import.meta.url)('oxc-resolver') as typeof import('oxc-resolver');
  const create = (options: NapiResolveOptions) =>
    new oxc.ResolverFactory({ ...COMMON, ...options });
  return (resolvers = {
    typescript: create({ tsconfig: 'auto', extensionAlias: SOURCE_FIRST }),
    javascript: create({ tsconfig: 'auto', extensionAlias: AS_WRITTEN_FIRST }),
    withoutAliases: create({ extensionAlias: SOURCE_FIRST }),
  });
}

/** Forgets what the disk held, since files may have come or gone. */
export function forgetResolutions(): void {
  for (const each of Object.values(resolvers ?? {})) each.clearCache();
}

/** The file that an import names, found as TypeScript finds it. */
export function resolveImport(
  importer: string,
  specifier: string,
  purpose: Purpose = 'run',
): string | undefined {
  if (isBuiltin(specifier) || /^(?!file:)[a-z][\w+.-]+:/i.test(specifier)) return undefined;
  const { typescript, javascript, withoutAliases } = resolver();
  const request = specifier.startsWith('file:') ? fileURLToPath(specifier) : specifier;
  // A tsconfig.json that can't be read fails every look-up, even those that don't need it.
  for (const each of [isTypeScript(importer) ? typescript : javascript, withoutAliases]) {
    const runs = each.resolveFileSync(importer, request).path;
    const typed = purpose === 'types' && !(runs && isTypeScript(runs));
    const found = (typed ? each.resolveDtsSync(importer, request).path : undefined) ?? runs;
    if (found) return found;
  }
  // To Node an import is a URL, so `./my%20tools/a.js` is one way to write a space.
  const decoded = isPathSpecifier(request) ? unescape(request) : request;
  return decoded === request ? undefined : resolveImport(importer, decoded, purpose);
}

/** Whether an import stays in the project. A linked package doesn't, unless it is TypeScript. */
export function isOwnImport(importer: string, specifier: string, file: string): boolean {
  if (isPathSpecifier(specifier)) return isProjectFile(file) || isTypeScript(file);
  if (!isProjectFile(file)) return false;
  if (isTypeScript(file) || specifier.startsWith('#')) return true;
  return isAlias(importer, specifier, file);
}

/** Whether only tsconfig's `paths` or `baseUrl` lead from an import to its file. */
export function isAlias(importer: string, specifier: string, file: string): boolean {
  return resolver().withoutAliases.resolveFileSync(importer, specifier).path !== file;
}

/** The options of the tsconfig.json that covers a file. */
export function compilerOptionsFor(file: string): TsconfigCompilerOptions {
  try {
    return resolver().typescript.findTsconfigSync(file)?.tsconfig.compilerOptions ?? {};
  } catch (cause) {
    // A production install often lacks the package that `extends` names.
    if (/not found/i.test(messageOf(cause))) return {};
    throw new ConfigError(`${file}: its tsconfig.json can't be read. ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** The tsconfig.json that covers a file, and then those that it extends. */
export function tsconfigFilesFor(file: string): string[] {
  try {
    return resolver().typescript.findTsconfigSync(file)?.tsconfigFilePaths ?? [];
  } catch {
    // Compiling the file has reported it, unless only the package that it extends is missing.
    return [];
  }
}
