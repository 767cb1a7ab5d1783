import { ConfigError } from './errors.js';

/**
 * Decodes a file that a person saved: UTF-8 or UTF-16, with or without a byte order mark. Line
 * ends become `\n`. `source` names the file in an error.
 */
export function decodeText(bytes: Uint8Array, source: string): string {
  const encoding = encodingOf(bytes);
  try {
    return unixLines(new TextDecoder(encoding, { fatal: true }).decode(bytes));
  } catch (cause) {
    const lenient = unixLines(new TextDecoder(encoding).decode(bytes));
    const line = lenient.slice(0, lenient.indexOf('\ufffd')).split('\n').length;
    throw new ConfigError(
      `${source}:${line}: the text isn't valid ${encoding.toUpperCase()}. Save the file as UTF-8.`,
      { cause },
    );
  }
}

function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  if (first === 0xfe && second === 0xff) return 'utf-16be';
  // With no mark, the zero byte of an opening ASCII character gives UTF-16 away.
  if (first && second === 0) return 'utf-16le';
  if (first === 0 && second) return 'utf-16be';
  return 'utf-8';
}

function unixLines(text: string): string {
  return text
    .replace(/^\ufeff+/, '')
    .replace(/\r+\n?/g, (ends) => (ends.endsWith('\n') ? '\n' : '\n'.repeat(ends.length)));
}
