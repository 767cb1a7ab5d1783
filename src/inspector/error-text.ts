import { parse, sep } from 'node:path';
import { inspect } from 'node:util';
import { isConfigError } from '../core/errors.js';
import { clip } from '../core/text.js';

const LONGEST = 8000;
const OWN_CODE = new URL('..', import.meta.url).href;

/** An exception for the tool's author: their own stack frames, with paths from their project. */
export function errorText(error: unknown): string {
  const isNoise = (line: string): boolean =>
    /^\s+at .*[^{]$/.test(line) &&
    (line.includes(OWN_CODE) || /node:internal|<anonymous>\)$/.test(line));
  const text = (isConfigError(error) ? error.message : inspect(error))
    .split('\n')
    .filter((line) => !isNoise(line))
    .join('\n');
  const project = process.cwd();
  if (project === parse(project).root) return clip(text, LONGEST);
  return clip(text.replaceAll(`file://${project}/`, '').replaceAll(project + sep, ''), LONGEST);
}
