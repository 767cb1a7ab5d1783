import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { OWN_FOLDER } from '../file-kinds.js';
import { isUnchanged, type InputRecord } from '../inputs.js';
import { hashOf } from '../read-text.js';

export interface CacheEntry {
  /** An ES module, or null for a file that Node should load as it is. */
  code: string | null;
  inputs: InputRecord;
}

/** A file's compiled form, if nothing that went into it has changed. */
export function readCache(file: string): CacheEntry | undefined {
  try {
    const path = entryPath(file);
    if (!path) return undefined;
    const entry = JSON.parse(fs.readFileSync(path, 'utf8')) as CacheEntry & { compiler: string };
    return entry.compiler === compilerHash() && isUnchanged(file, entry.inputs) ? entry : undefined;
  } catch {
    return undefined;
  }
}

export function writeCache(file: string, entry: CacheEntry): void {
  const path = entryPath(file);
  if (!path) return;
  const draft = `${path}.${randomUUID()}`;
  try {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(draft, JSON.stringify({ compiler: compilerHash(), ...entry }));
    fs.renameSync(draft, path);
  } catch {
    // A read-only or full disk costs only the time to compile again.
    fs.rm(draft, { force: true }, () => {});
  }
}

/** One entry a file, in the nearest node_modules. A shared temporary folder isn't safe for code. */
function entryPath(file: string): string | undefined {
  for (let folder = dirname(file); ; folder = dirname(folder)) {
    const packages = join(folder, 'node_modules');
    if (fs.existsSync(packages)) return join(packages, '.cache/decotool', `${hashOf(file)}.json`);
    if (folder === dirname(folder)) return undefined;
  }
}

let compiler: string | undefined;

/** Stands for the format's version. An install from git changes the code but not the number. */
function compilerHash(): string {
  if (compiler) return compiler;
  const folder = join(OWN_FOLDER, 'loader');
  const code = fs
    .readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.js'))
    .sort()
    .map((name) => join(folder, name));
  const oxc = createRequire(import.meta.url).resolve('oxc-transform');
  const parts = [...code, join(dirname(oxc), 'package.json')];
  return (compiler = hashOf(parts.map((path) => fs.readFileSync(path, 'utf8')).join('')));
}
