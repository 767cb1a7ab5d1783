/** A file that discovery found, and what it exports. */
export type ImportedFile = [file: string, exports: Record<string, unknown>];

/** A bundler plugin puts a folder's files on the folder's URL, under this key. */
export const BUNDLED_FILES: unique symbol = Symbol.for('decotool.files');

export function bundledFiles(path: string | URL): ImportedFile[] | undefined {
  return (path as { [BUNDLED_FILES]?: ImportedFile[] } | undefined)?.[BUNDLED_FILES];
}
