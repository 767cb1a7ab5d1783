import { fileURLToPath, pathToFileURL } from 'node:url';
import { ConfigError, messageOf } from '../../core/errors.js';
import { isPathSpecifier, isProjectFile, isScript, isTypeScript } from '../file-kinds.js';
import { placeOfImport } from '../import-place.js';
import { forgetInputs } from '../inputs.js';
import { forgetResolutions, isOwnImport, resolveImport } from '../resolve.js';
import { answerUrl, requestOf, type Request } from './requests.js';

// The loader claims the files that it is asked for, and the project files that those import. A
// claimed file keeps its plain URL, so the host and the toolsets share one copy of it.
const claimed = new Set<string>();
let claimsAll = false;
const GENERATION = 'decotool';

/** The project's files that were imported or read for types. */
export const seenFiles: Set<string> = new Set();

/** The source of each module that `barrel` made, by URL. */
export const barrels: Map<string, string> = new Map();

/** The file behind a URL, if it is the loader's to compile. */
export function claimedFile(url: string): string | undefined {
  const file = claimed.has(url) ? fileURLToPath(url) : undefined;
  return file && isScript(file) ? file : undefined;
}

/** The URL for an import that the loader resolves. Any other is left to Node. */
export function claim(specifier: string, parentUrl: string | undefined): string | undefined {
  const request = requestOf(specifier);
  if (request) return answer(request);
  if (parentUrl && barrels.has(parentUrl)) return specifier;
  const importer = parentUrl && claimedFile(parentUrl);
  if (!importer) return undefined;

  const [, name = specifier, suffix = ''] = /^(.+?)(\?.*)$/.exec(specifier) ?? [];
  let file = resolveImport(importer, name);
  if (!file && isPathSpecifier(name)) {
    forgetResolutions();
    file = resolveImport(importer, name);
  }
  if (!file || !isOwnImport(importer, name, file)) return undefined;
  const generation = Number(new URL(parentUrl).searchParams.get(GENERATION));
  return take(pathToFileURL(file).href + suffix, generation);
}

/** Under `decotool/register`, the project's files are claimed whoever imports them. */
export function noticeResolved(specifier: string, url: string): void {
  if (!claimsAll || !url.startsWith('file:')) return;
  const file = fileURLToPath(url);
  if (isProjectFile(file) && (isTypeScript(file) || isPathSpecifier(specifier))) take(url, 0);
}

/** The packages that nearly every toolset imports. */
export const SHARED_PACKAGES: RegExp =
  /^(decotool|class-validator|class-transformer|tsyringe|reflect-metadata)(\/|$)/;

/** Finds what Node couldn't for a claimed file, or says where the bad import is. */
export function recover(specifier: string, parentUrl: string | undefined, error: unknown): string {
  const importer = parentUrl && claimedFile(parentUrl);
  if (!importer) throw error;
  const { code = '' } = error as NodeJS.ErrnoException;
  // The code stays, for programs that try an optional import.
  const failure = (problem: string) =>
    Object.assign(new ConfigError(`${placeOfImport(importer, specifier)}: ${problem}`), { code });
  if (/^ERR_(PACKAGE|INVALID)_/.test(code)) throw failure(messageOf(error));
  if (!/MODULE_NOT_FOUND|UNSUPPORTED_DIR_IMPORT/.test(code)) throw error;
  const file =
    resolveImport(importer, specifier) ??
    // A file outside any project, as under a global install, gets the running copy.
    (SHARED_PACKAGES.test(specifier) && resolveImport(fileURLToPath(import.meta.url), specifier));
  if (file) return pathToFileURL(file).href;

  if (!isPathSpecifier(specifier)) {
    throw failure(
      `can't find '${specifier}'. Install the package, or check "paths" in tsconfig.json.`,
    );
  }
  throw failure(
    resolveImport(importer, specifier, 'types')
      ? `'${specifier}' is a declaration file, which has no code to run. Move the values that it declares, const enums too, to a .ts file.`
      : `can't find '${specifier}'. Check the path.`,
  );
}

/** The URL of the module that answers a request. */
export function answer(request: Request): string {
  switch (request.type) {
    case 'import':
      forgetInputs();
      return take(request.url, request.generation);
    case 'import-all':
      forgetInputs();
      return barrel(request.urls.map((url) => take(url, request.generation)));
    case 'claim-all':
      claimsAll = true;
      return answerUrl(true);
    case 'list-files':
      return answerUrl([...seenFiles]);
  }
}

/** A module that imports these files together. Its default export lists their namespaces. */
function barrel(urls: string[]): string {
  const url = `decotool-barrel:${barrels.size}`;
  const imports = urls.map((each, at) => `import * as file${at} from ${JSON.stringify(each)};`);
  barrels.set(
    url,
    `${imports.join('')}export default [${urls.map((_, at) => `file${at}`).join()}];`,
  );
  return url;
}

/** Node never forgets a module, so each reload gives the project's files new URLs. */
function take(href: string, generation: number): string {
  const url = new URL(href);
  const file = fileURLToPath(url);
  if (isProjectFile(file)) {
    seenFiles.add(file);
    if (generation > 0) url.searchParams.set(GENERATION, String(generation));
  }
  claimed.add(url.href);
  return url.href;
}
