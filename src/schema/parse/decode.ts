import { messageOf } from '../../core/errors.js';
import type { Refused } from '../../core/parameters.js';
import { clip } from '../../core/text.js';
import { rewriteAsJson } from './lenient-json.js';
import { nestsDeeper } from './limits.js';
import type { Reading } from './reading.js';

export interface Decoded {
  ok: true;
  value: unknown;
  /** The strict JSON that the value came from. */
  json: string | undefined;
  repairs: string[] | undefined;
}

const LOOKS_ENCODED = /^\s*(?:[{["'`<]|null\s*$|$)/;
const LOOKS_COMPOSITE = /^\s*(?:[{[`]|"\s*[{[])/;
const LOOKS_ESCAPED = /^\s*\{(?:\s|\\n){0,99}\\"/;
const MAX_ENCODINGS = 4;

/** Parses JSON text, repairing its syntax and undoing repeated encoding. Blank text is `null`. */
export function decode(text: string, encodings = 1): Decoded | Refused {
  const outer = decodeOnce(text);
  if (!outer.ok || typeof outer.value !== 'string') return outer;
  if (encodings === MAX_ENCODINGS || !LOOKS_ENCODED.test(outer.value)) return outer;
  const inner = decode(outer.value, encodings + 1);
  if (!inner.ok) return inner;
  const repairs = [outer.repairs ?? [], 'decoded JSON that was encoded twice', inner.repairs ?? []];
  return { ...inner, repairs: [...new Set(repairs.flat())] };
}

/** The array or object that a string holds as JSON text, if it does. */
export function decodeEmbedded(value: unknown, reading: Reading): unknown {
  if (typeof value !== 'string' || !reading.mayUnwrap || !LOOKS_COMPOSITE.test(value))
    return undefined;
  const decoded = decode(value);
  if (!decoded.ok || nestsDeeper(decoded.value, reading.maxDepth)) return undefined;
  if (decoded.json) reading.literals.add(decoded.json);
  return decoded.value;
}

function decodeOnce(text: string): Decoded | Refused {
  if (text.length > 0) {
    try {
      return { ok: true, value: JSON.parse(text), json: text, repairs: undefined };
    } catch (error) {
      if (text.trim() !== '') return decodeLeniently(text, error);
    }
  }
  return { ok: true, value: null, json: undefined, repairs: undefined };
}

function decodeLeniently(text: string, error: unknown): Decoded | Refused {
  // JSON that was encoded twice may have lost its outer quotes.
  const escaped = LOOKS_ESCAPED.test(text);
  const { json, repairs, cutOff } = rewriteAsJson(escaped ? `"${text}"` : text);
  if (cutOff) {
    return invalid(
      'The arguments are not complete JSON: a string, an array or an object is never closed, so they may have been cut off.',
    );
  }
  try {
    return { ok: true, value: JSON.parse(json), json, repairs: escaped ? [] : [...repairs] };
  } catch {
    return invalid(`The arguments are not valid JSON: ${clip(messageOf(error), 200)}.`);
  }
}

function invalid(message: string): Refused {
  return {
    ok: false,
    code: 'INVALID_JSON',
    message,
    suggestion:
      'Nothing ran. Call the tool again with exactly one whole JSON object, and escape quotes inside strings as \\".',
  };
}
