import { findSourceMap } from 'node:module';
import { fileURLToPath } from 'node:url';
import { ConfigError, messageOf } from '../core/errors.js';
import { isProjectFile, isScript, isTypeScript } from './file-kinds.js';
import { placeOfImport } from './import-place.js';
import { resolveImport } from './resolve.js';

/** Says which file failed to load, and on which line of the project it went wrong. */
export function loadFailure(file: string, cause: unknown): ConfigError {
  // An error from the hooks' thread keeps its name but not its class.
  const name = cause instanceof Error ? cause.name : 'Error';
  const message = messageOf(cause);
  const isOurs = name === 'ConfigError';
  const hasPlace = isOurs && /^(\/|[A-Za-z]:\\)/.test(message);
  const place = hasPlace ? undefined : (placeOf(cause) ?? file);
  const what = isOurs || name === 'Error' ? message : `${name}: ${message}`;
  const text = failedRequire(cause) ?? (place ? `${place}: ${what}` : what);
  return new ConfigError(text.startsWith(file) ? text : `${text}\nIt was imported by ${file}.`, {
    cause,
  });
}

/** On newer Node, the stack of a failed `require` ends before it reaches the project. */
function failedRequire(error: unknown): string | undefined {
  const [importer] = (error as { requireStack?: string[] } | undefined)?.requireStack ?? [];
  const [, specifier] = /^Cannot find module '(.+)'/.exec(messageOf(error)) ?? [];
  if (!importer || !specifier || !isProjectFile(importer) || !isScript(importer)) return undefined;
  const problem = isTypeScript(resolveImport(importer, specifier) ?? '')
    ? `require can't load TypeScript. Use import for '${specifier}'.`
    : `can't find '${specifier}'. Check the path, or install the package.`;
  return `${placeOfImport(importer, specifier)}: ${problem}`;
}

// A stack frame, or the heading that Node puts above an error in linking or parsing.
const LOCATION =
  /^(?:\s+at (?:async )?(?:.*? \()??)?((?:file:\/\/|\/|[A-Za-z]:\\).*?):(\d+)(?::(\d+))?\)?$/;

function placeOf(error: unknown): string | undefined {
  const stack = error instanceof Error ? (error.stack ?? '') : '';
  for (const frame of stack.split('\n')) {
    const [, where, line, column] = LOCATION.exec(frame) ?? [];
    if (!where) continue;
    const isUrl = where.startsWith('file:');
    const file = isUrl ? fileURLToPath(where) : where;
    if (!isProjectFile(file)) continue;
    // Node shows a frame that it has mapped as a path, and one that it hasn't as a URL.
    const map = isUrl ? findSourceMap(where) : undefined;
    if (!map) return `${file}:${line}`;
    const entry = map.findEntry(Number(line) - 1, column ? Number(column) - 1 : Infinity);
    if ('originalLine' in entry) return `${file}:${entry.originalLine + 1}`;
  }
  return undefined;
}
