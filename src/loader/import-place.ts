import { lineAt, readText } from './read-text.js';

/** The file and line of an import. The same text may also be in a comment or a string. */
export function placeOfImport(importer: string, specifier: string): string {
  const text = readText(importer);
  const imports = text.matchAll(
    /\/\/.*|\/\*[^]*?\*\/|\b(?:from|import|require)[\s(]*(['"`])(.*?)\1/g,
  );
  const found = [...imports].find((match) => match[2] === specifier);
  return found ? `${importer}:${lineAt(text, found.index + found[0].length)}` : importer;
}
