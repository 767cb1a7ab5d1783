import { lineAt, readText } from './read-text.js';
import { tokenise } from './tokens.js';

const BEFORE_SPECIFIER = new Set(['from', 'import', 'require']);

/** The file and line of an import. */
export function placeOfImport(importer: string, specifier: string): string {
  const text = readText(importer);
  const code = tokenise(text).code.filter(({ value }) => value !== '(');
  const found = code.find(
    ({ value }, at) =>
      value.slice(1, -1) === specifier && BEFORE_SPECIFIER.has(code[at - 1]?.value ?? ''),
  );
  return found ? `${importer}:${lineAt(text, found.start)}` : importer;
}
