// Checks what a caller adds to a conversation, before any of it is stored.
import { ConfigError } from '../core/errors.js';
import { mediaBytes, type MessagePart } from '../core/parts.js';
import { partAsText } from '../core/tool-output.js';
import { isRecord } from '../core/types.js';
import type { Opening } from './turn.js';

const MIME_TYPE = /^[\w.+-]+\/[\w.+-]+(?:;[ -~]*)?$/;
const DATA_URL = /^data:([^,]*);base64,/i;
const SHAPES =
  "a string, { type: 'text', text }, { type: 'image', url }, { type: 'image' or 'audio', data, mimeType } " +
  "or { type: 'resource', uri, mimeType, text or data }";

/** A user's message. It has `parts` only where it is more than text. */
export function readInput(input: unknown, limit: number, where: string): Opening {
  const parts = readParts(
    typeof input === 'string' ? [input] : Array.isArray(input) ? input : [],
    limit,
    where,
  );
  if (parts.length === 0) {
    throw new ConfigError(
      `${where}: the user's message must be a string with some text in it, or a list of parts.`,
    );
  }
  const text = parts
    .map((part) => ('url' in part ? `[image ${part.url}]` : partAsText(part)))
    .join('\n');
  return { input: text, parts: parts.every(({ type }) => type === 'text') ? undefined : parts };
}

/** Blank text is left out, since providers refuse it. */
export function readParts(given: readonly unknown[], limit: number, where: string): MessagePart[] {
  const parts = given
    .map((part, index) => readPart(part, `${where}: part ${index + 1}`))
    .filter((part) => part.type !== 'text' || part.text.trim());
  const bytes = mediaBytes(parts);
  if (bytes <= limit) return parts;
  throw new ConfigError(
    `${where}: the images and files of this message hold ${bytes} bytes, and the limit is ${limit}. ` +
      "Send smaller ones, or raise the agent's `mediaBytes`.",
  );
}

function readPart(part: unknown, where: string): MessagePart {
  if (typeof part === 'string') return { type: 'text', text: part };
  const { type, text, url, uri, data, mimeType } = isRecord(part)
    ? part
    : ({} as Record<string, unknown>);
  if (type === 'text' && typeof text === 'string') return { type, text };
  if (type === 'image' && (typeof url === 'string' || url instanceof URL))
    return readImageUrl(String(url), where);
  if ((type === 'image' || type === 'audio') && data !== undefined) {
    return { type, data: readData(data, where), mimeType: readMimeType(mimeType, where) };
  }
  if (type === 'resource' && typeof uri === 'string') {
    const typed = mimeType === undefined ? undefined : { mimeType: readMimeType(mimeType, where) };
    return typeof text === 'string'
      ? { type, uri, ...typed, text }
      : { type, uri, ...typed, data: readData(data, where) };
  }
  throw new ConfigError(`${where} must be ${SHAPES}.`);
}

/** A data URL is taken apart, so that it is limited and stored as any other image is. */
function readImageUrl(url: string, where: string): MessagePart {
  const inline = DATA_URL.exec(url);
  if (inline)
    return readPart(
      { type: 'image', data: url.slice(inline[0].length), mimeType: inline[1] },
      where,
    );
  if (/^https?:/i.test(url) && URL.canParse(url)) return { type: 'image', url };
  throw new ConfigError(
    `${where}: \`url\` must be an http, https or base64 data URL. For a local file, give its bytes as \`data\`.`,
  );
}

function readData(data: unknown, where: string): string {
  if (data instanceof Uint8Array && data.length > 0) return Buffer.from(data).toString('base64');
  const text = typeof data === 'string' ? data.replace(/[\r\n]/g, '').replace(/==?$/, '') : '';
  if (text.length > 1 && !/[^\w+/-]/.test(text))
    return Buffer.from(text, 'base64').toString('base64');
  throw new ConfigError(
    `${where}: \`data\` must be the file's bytes, as a Uint8Array or as base64, and not empty.`,
  );
}

function readMimeType(mimeType: unknown, where: string): string {
  if (typeof mimeType === 'string' && MIME_TYPE.test(mimeType)) return mimeType;
  throw new ConfigError(`${where}: \`mimeType\` must be a media type, such as 'image/png'.`);
}
