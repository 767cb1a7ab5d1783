import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isProjectFile } from '../file-kinds.js';
import { SCHEMA_PACKAGES } from '../signatures/schema-packages.js';

const IMPORTS_SCHEMAS = new RegExp(`(from |import\\()['"]${SCHEMA_PACKAGES.source}`);
const GENERATED = /@generated|generated (by|with|file)|auto-?generated|do not edit/i;

/** Says where the files that declare types come from. */
export class Origins {
  readonly #texts = new Map<string, string>();

  /** Whether the user writes this file, and so can change a type in it. */
  isOwn(file: string): boolean {
    return isProjectFile(file) && !GENERATED.test(this.#text(file).slice(0, 500));
  }

  importsSchemas(file: string): boolean {
    return IMPORTS_SCHEMAS.test(this.#text(file));
  }

  /** Whether the classes in a package's file may have rules, which its types don't show. */
  mayHaveRules(file: string): boolean {
    for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
      const manifest = this.#text(join(folder, 'package.json'));
      if (manifest.includes('"name"')) return manifest.includes('"class-validator"');
    }
    return false;
  }

  #text(file: string): string {
    if (!this.#texts.has(file))
      this.#texts.set(file, existsSync(file) ? readFileSync(file, 'utf8') : '');
    return this.#texts.get(file)!;
  }
}
