import { findSourceMap } from 'node:module';
import { fileURLToPath } from 'node:url';
import { ConfigError, messageOf } from '../core/errors.js';
import { isProjectFile, isTypeScript } from './file-kinds.js';
import { resolveImport } from './resolve.js';

/** Says which file failed to load, and on which line of the project it went wrong. */
export function loadFailure(file: string, cause: unknown): ConfigError {
  // An error from the hooks' thread keeps its name but not its class.
  const name = cause instanceof Error ? cause.name : 'Error';
  const message = requireOfTypeScript(cause) ?? messageOf(cause);
  const isOurs = name === 'ConfigError';
  const hasPlace = isOurs && /^(\/|[A-Za-z]:\\)/.test(message);
  const place = hasPlace ? undefined : (placeOf(cause) ?? file);
  const what = isOurs || name === 'Error' ? message : `${name}: ${message}`;
  const text = place ? `${place}: ${what}` : what;
  return new ConfigError(text.startsWith(file) ? text : `${text}\nIt was imported by ${file}.`, {
    cause,
  });
}

/** Node says only that the file is missing, though the user can see it. */
function requireOfTypeScript(error: unknown): string | undefined {
  const [importer] = (error as { requireStack?: string[] } | undefined)?.requireStack ?? [];
  const [, specifier] = /^Cannot find module '(.+)'/.exec(messageOf(error)) ?? [];
  if (!importer || !specifier || !isTypeScript(resolveImport(importer, specifier) ?? ''))
    return undefined;
  return `require can't load TypeScript. Use import for '${specifier}'.`;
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
