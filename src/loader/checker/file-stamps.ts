import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** By path: a file's size and times, and the hash of its content. Both are empty if it is missing. */
export type Stamps = Record<string, [times: string, hash: string]>;

// A change to one of these can lead an import to another file, while the old one stays.
const SETTINGS = [
  'package.json',
  'tsconfig.json',
  'package-lock.json',
  'pnpm-lock.yaml',
  'yarn.lock',
  'bun.lock',
];

/** Stamps these files, and the settings in the folders above `file`. `known` stamps are current. */
export function stampFiles(file: string, files: readonly string[], known: Stamps): Stamps {
  const paths = [...files];
  for (let inner = file; inner !== dirname(inner); inner = dirname(inner)) {
    paths.push(...SETTINGS.map((name) => join(dirname(inner), name)));
  }
  return Object.fromEntries(
    paths.map((path) => [path, known[path] ?? [timesOf(path), contentHash(path)]]),
  );
}

/** A package's types can be a thousand files, so one is read only if its times have changed. */
export function areCurrent(stamps: Stamps): boolean {
  return Object.entries(stamps).every(
    ([path, [times, hash]]) => timesOf(path) === times || contentHash(path) === hash,
  );
}

// It holds for one synchronous run, in which a manager asks about all of its tools.
const seen = new Map<string, string>();

function timesOf(path: string): string {
  let times = seen.get(path);
  if (times !== undefined) return times;
  if (seen.size === 0) void Promise.resolve().then(() => seen.clear());
  const stats = statSync(path, { throwIfNoEntry: false });
  times = stats ? `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : '';
  seen.set(path, times);
  return times;
}

function contentHash(path: string): string {
  try {
    return createHash('sha1').update(readFileSync(path)).digest('base64');
  } catch {
    return '';
  }
}
