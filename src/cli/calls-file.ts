import { buffer } from 'node:stream/consumers';
import { decodeText } from '../core/decode-text.js';
import { ConfigError } from '../core/errors.js';
import { tryParseJson } from '../core/json.js';
import { type Call, CALL_EXAMPLE, findCalls } from './find-calls.js';
import { JsonNode } from './json-node.js';
import { readTextFile } from './text-file.js';

/** Reads the calls in a file of JSON or JSON Lines. `-` is stdin. Any damage refuses the whole file. */
export async function readCallsFile(path: string): Promise<Call[]> {
  const source = path === '-' ? 'stdin' : path;
  const text =
    path === '-' ? decodeText(await buffer(process.stdin), source) : await readTextFile(path);
  if (text.trim() === '') {
    throw new ConfigError(`${source} is empty. A call looks like ${CALL_EXAMPLE}.`);
  }
  const documents: JsonNode[] = [];
  for (const part of partsOf(text))
    documents.push(await JsonNode.read(part.text, source, part.line));
  return documents
    .flatMap((document) => findCalls(document))
    .map((call, index) => ({ ...call, id: call.id || `call_${index + 1}` }));
}

/** Each line of JSON Lines, or else the whole text. */
function partsOf(text: string): { text: string; line: number }[] {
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
  return isJsonLines ? lines : [{ text, line: 1 }];
}

function isJson(text: string): boolean {
  return tryParseJson(text) !== undefined;
}
