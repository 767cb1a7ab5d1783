import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { decodeText } from '../core/decode-text.js';

/** A source file's text, however it was saved. */
export function readText(file: string): string {
  return decodeText(readFileSync(file), file);
}

export function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

/** The line, from 1, that an offset is on. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) {
    line++;
  }
  return line;
}
