import { hashOf, readText } from './read-text.js';
import { compilerOptionsFor, forgetResolutions, resolveImport, type Purpose } from './resolve.js';

/** Everything on the disk that one compilation depended on. */
export interface InputRecord {
  /** Each file's hash, by path. */
  files: Record<string, string>;
  imports: [importer: string, specifier: string, purpose: Purpose, found: string | null][];
  options: string;
}

/** The compiler's only way to the disk. It notes what it gave, for the cache and for watchers. */
export class Inputs {
  readonly record: InputRecord = { files: {}, imports: [], options: '' };
  /** The folders and files that were searched for toolsets, to be bundled. */
  readonly searched: string[] = [];
  readonly #found = new Map<string, string | undefined>();

  read(file: string): string {
    // Noted first, so that a watcher hears of a file that fails to decode.
    this.record.files[file] = '';
    const text = readText(file);
    this.record.files[file] = hashOf(text);
    return text;
  }

  resolve(importer: string, specifier: string, purpose: Purpose): string | undefined {
    const key = `${importer}\0${specifier}\0${purpose}`;
    if (!this.#found.has(key)) {
      const found = resolveImport(importer, specifier, purpose);
      this.#found.set(key, found);
      this.record.imports.push([importer, specifier, purpose, found ?? null]);
    }
    return this.#found.get(key);
  }

  compilerOptions(file: string): ReturnType<typeof compilerOptionsFor> {
    const options = compilerOptionsFor(file);
    this.record.options = JSON.stringify(options);
    return options;
  }
}

/** Many files take their types from the same few, which are read once for each request to the hooks. */
const hashes = new Map<string, string>();

export function forgetInputs(): void {
  hashes.clear();
  forgetResolutions();
}

function sharedHash(file: string): string {
  if (!hashes.has(file)) hashes.set(file, hashOf(readText(file)));
  return hashes.get(file)!;
}

/** Whether compiling the file again would see what it saw then. It throws if a file is gone. */
export function isUnchanged(file: string, { files, imports, options }: InputRecord): boolean {
  const hashNow = (path: string) => (path === file ? hashOf(readText(path)) : sharedHash(path));
  return (
    Object.entries(files).every(([path, hash]) => hashNow(path) === hash) &&
    imports.every(
      ([from, name, why, found]) => (resolveImport(from, name, why) ?? null) === found,
    ) &&
    (options === '' || options === JSON.stringify(compilerOptionsFor(file)))
  );
}
