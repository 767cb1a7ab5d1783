import { readFileSync } from 'node:fs';
import { ScratchProject } from './scratch-project.js';

const CONFIG = readFileSync(new URL('fixtures/sample.config.mjs', import.meta.url));

/** A project whose tools misbehave in every way. It logs calls in calls.log and effects in effects.log. */
export function sampleProject(files: Record<string, string | Buffer> = {}): ScratchProject {
  return new ScratchProject({ 'config/decotool.config.mjs': CONFIG, ...files });
}

/** The ways in which editors and shells save the same text. */
export const SAVED_AS: [string, (text: string) => Buffer][] = [
  [
    'with a byte order mark, CRLF and blank lines',
    (text) => Buffer.from(`\ufeff\r\n${text.replaceAll('\n', '\r\n \r\n')}`),
  ],
  ['as UTF-16 LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['as UTF-16 BE with no mark', (text) => Buffer.from(text, 'utf16le').swap16()],
];
