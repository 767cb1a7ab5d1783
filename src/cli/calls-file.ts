import { buffer } from 'node:stream/consumers';
import { decodeText } from '../core/decode-text.js';
import { ConfigError } from '../core/errors.js';
import { tryParseJson } from '../core/json.js';
import { parseJson } from '../core/parse-json.js';
import { type Call, CALL_EXAMPLE, findCalls } from './find-calls.js';
import type { JsonNode } from './json-node.js';
import { readTextFile } from './text-file.js';

/** Reads the calls in a file of JSON or JSON Lines. `-` is stdin. Any damage refuses the whole file. */
export async function readCallsFile(path: string): Promise<Call[]> {
  const source = path === '-' ? 'stdin' : path;
  const text =
    path === '-' ? decodeText(await buffer(process.stdin), source) : await readTextFile(path);
  if (text.trim() === '') {
    throw new ConfigError(`${source} is empty. A call looks like ${CALL_EXAMPLE}.`);
  }
  return documentsOf(text, source)
    .flatMap((document) => findCalls(document, source))
    .map((call, index) => ({ ...call, id: call.id || `call_${index + 1}` }));
}

function documentsOf(text: string, source: string): JsonNode[] {
  const lines = text
    // Files that were joined together keep their byte order marks.
    .split(/\n\ufeff?/)
    .map((line, index) => ({ text: line, line: index + 1 }))
    .filter((line) => line.text.trim() !== '');
  const [first, second] = lines;
  // The second line counts too, so that damage to the first is reported on the first.
  const isJsonLines =
    second !== undefined &&
    (isJson(first!.text) ||
      (second.text.startsWith('{') &&
        isJson(second.text) &&
        /^\{\s*\S/.test(first!.text) &&
        !isJson(text)));
  if (!isJsonLines)
    return [{ value: parseJson(text, source), text: text.trim(), line: first!.line }];
  return lines.map(({ text, line }) => ({
    value: parseJson(text, source, line),
    text: text.trim(),
    line,
  }));
}

function isJson(text: string): boolean {
  return tryParseJson(text) !== undefined;
}
