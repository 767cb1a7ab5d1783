// Discovery for the CommonJS build. Jest supplies `createRequire`, so the toolsets go through its
// transform, and share the test's classes and mocks.
import { createRequire } from 'node:module';
import type { ImportedFile } from '../core/bundled-files.js';
import { ConfigError, messageOf } from '../core/errors.js';
import { findFiles, type FileFilter } from './find-files.js';

export function importFiles(path: string | URL, filter: FileFilter): ImportedFile[] {
  return findFiles(path, filter).map((file) => {
    try {
      const value: unknown = createRequire(file)(file);
      return [file, typeof value === 'function' ? { default: value } : { ...(value as object) }];
    } catch (cause) {
      throw new ConfigError(`${file}: ${messageOf(cause)}`, { cause });
    }
  });
}
