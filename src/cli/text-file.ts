import { readFile } from 'node:fs/promises';
import { decodeText } from '../core/decode-text.js';
import { ConfigError, messageOf } from '../core/errors.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file. Paths start from the working directory.',
  EISDIR: 'it is a folder. Name a file.',
  EACCES: "you don't have permission to read it.",
};

/** Reads a file that a person saved, in whichever encoding their editor chose. */
export async function readTextFile(path: string): Promise<string> {
  const bytes = await readFile(path).catch((cause: NodeJS.ErrnoException) => {
    throw new ConfigError(`${path}: ${CAUSES[cause.code ?? ''] ?? messageOf(cause)}`, { cause });
  });
  return decodeText(bytes, path);
}
