/** A file that discovery found, and what it exports. */
export type ImportedFile = [file: string, exports: Record<string, unknown>];

/** A bundler plugin puts a folder's files on the folder's URL, under this key. */
export const BUNDLED_FILES: unique symbol = Symbol.for('decotool.files');

export function bundledFiles(path: string | URL): ImportedFile[] | undefined {
  return (path as { [BUNDLED_FILES]?: ImportedFile[] } | undefined)?.[BUNDLED_FILES];
}

/** A bundler plugin puts QuickJS on `codeMode`, under this key. */
export const BUNDLED_ENGINE: unique symbol = Symbol.for('decotool.engine');

/** Its module as a `data:` URL, and its WebAssembly in base64. */
export interface BundledEngine {
  readonly url: string;
  readonly wasm: string;
}

export function bundledEngine(codeMode: object): BundledEngine | undefined {
  return (codeMode as { [BUNDLED_ENGINE]?: BundledEngine })[BUNDLED_ENGINE];
}
