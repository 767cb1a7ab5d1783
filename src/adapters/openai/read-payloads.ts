import { tryParseJson } from '../../core/json.js';
import { GrowingJson } from './growing-json.js';
import { fieldsOf, type Fields } from './wire.js';

/** A body that is neither JSON nor an event stream: most likely a web page at a wrong base URL. */
export class NotAnApi extends Error {}

/**
 * The JSON payloads of a response: each event of a stream, or the one body. It goes by the bytes,
 * since servers ignore `stream` and mislabel their content.
 */
export async function* readPayloads(response: Response): AsyncGenerator<Fields> {
  /** An event that is spread over several lines. */
  let spread: GrowingJson | undefined;
  let isStream = false;
  const body: string[] = [];
  for await (const line of readLines(response)) {
    isStream ||= body.length === 0 && /^(data|event|id|retry)?:/.test(line);
    if (!isStream) {
      if (line.trim()) body.push(line);
    } else if (line.startsWith('data:')) {
      const text = line.slice('data:'.length).trim();
      if (text === '[DONE]') return;
      if (!text) continue;
      spread?.add(`\n${text}`);
      // An event is nearly always one line, and some servers send no blank line after it.
      const payload = spread ? spread.isWhole && parse(spread.text) : parse(text);
      spread = payload ? undefined : (spread ?? new GrowingJson(text));
      if (payload) yield payload;
    } else if (line === '' && spread) {
      throw new Error('an event was not JSON');
    }
  }
  if (body.length === 0) return;
  const text = body.join('\n');
  if (!/^\s*(\[\s*)?\{/.test(text)) throw new NotAnApi();
  const payload = parse(text);
  if (!payload) throw new Error('the body was not whole JSON');
  yield payload;
}

async function* readLines({ body }: Response): AsyncGenerator<string> {
  if (!body) return;
  const decoder = new TextDecoder();
  let rest = '';
  for await (const bytes of body as AsyncIterable<Uint8Array>) {
    const lines = decoder.decode(bytes, { stream: true }).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    for (const line of lines) yield line.trimEnd();
  }
  if (rest) yield rest;
}

/** Gemini puts an error in a list. */
function parse(text: string): Fields | undefined {
  const value = tryParseJson(text);
  return value === undefined ? undefined : fieldsOf(Array.isArray(value) ? value[0] : value);
}
