import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isProjectFile } from '../file-kinds.js';
import { HEADING_CHARS, isGenerated } from '../signatures/generated.js';
import { SCHEMA_PACKAGES } from '../signatures/schema-packages.js';
import { tokenise } from '../tokens.js';

/** Says where the files that declare types come from. */
export class Origins {
  readonly #generated = new Map<string, boolean>();
  readonly #texts = new Map<string, string>();

  /** Whether the user writes this file, and so can change a type in it. */
  isOwn(file: string): boolean {
    if (!isProjectFile(file)) return false;
    if (!this.#generated.has(file)) {
      const { comments } = tokenise(this.#text(file).slice(0, HEADING_CHARS));
      this.#generated.set(file, isGenerated(comments));
    }
    return !this.#generated.get(file);
  }

  /** False only for a file that surely infers no type from a schema, and so needn't be looked into. */
  mayUseSchemas(file: string): boolean {
    return SCHEMA_PACKAGES.test(this.#text(file));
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
