// A file that the user attached. A browser guesses its type from its name, so its bytes say whether it is text.
import { decodeText } from '../../../core/decode-text.js';
import { messageOf } from '../../../core/errors.js';
import { clip } from '../../../core/text.js';
import type { Part } from '../../../index.js';
import { Refusal } from '../../../core/http/refusal.js';

const DATA_URL = /^data:([^;,]*)[^,]*;base64,/i;
const PDF = 'application/pdf';
/** What models take as it is. No kind of text file is given one of these types. */
const MEDIA = /^(image\/(png|jpeg|gif|webp)|audio\/(wav|mpeg|mp3)|application\/pdf)\b/i;
/** The control characters that mark binary data. Logs have escapes, and old files end with a Ctrl-Z. */
// oxlint-disable-next-line no-control-regex
const BINARY = /[\0-\x06\x10-\x19]|\x1a(?!$)/g;
/** An export may leave a few of them in its text. */
const MOST_BINARY = 0.1;
/** Western text in an old encoding loses fewer of its characters than this. */
const MOST_UNREADABLE = 0.1;
const UNREADABLE = "[This file isn't valid UTF-8. Each \ufffd stands for what couldn't be read.]\n";

export function readFile(url: string, mediaType: string, filename = 'file'): Part {
  const inline = DATA_URL.exec(url);
  const mimeType = mediaType || inline?.[1] || 'application/octet-stream';
  const [kind] = mimeType.split('/');
  if (!inline) {
    if (kind === 'image' && url.startsWith('https://')) return { type: 'image', url };
    throw new Refusal(400, "A file's `url` must be a base64 data URL, or for an image, https.");
  }
  const data = url.slice(inline[0].length);
  if (/[^\w+/=\r\n-]/.test(data)) throw new Refusal(400, "A file's data must be base64.");
  const uri = `file:///${encodeURIComponent(filename.toWellFormed())}`;
  if (!MEDIA.test(mimeType)) {
    const bytes = Buffer.from(data, 'base64');
    // A PDF may be all ASCII.
    if (bytes.toString('latin1', 0, 5) === '%PDF-')
      return { type: 'resource', uri, mimeType: PDF, data };
    const text = textOf(bytes, clip(filename, 100), kind === 'text');
    if (text !== undefined) return { type: 'resource', uri, mimeType, text };
  }
  if (kind === 'image' || kind === 'audio') return { type: kind, data, mimeType };
  return { type: 'resource', uri, mimeType, data };
}

/** Undefined for a binary file. An encoding is never guessed: text with much that can't be read is refused. */
function textOf(bytes: Buffer, filename: string, claimsText: boolean): string | undefined {
  try {
    const text = decodeText(bytes, filename);
    const isText = text.replace(BINARY, '').length >= text.length * (1 - MOST_BINARY);
    return claimsText || isText ? text : undefined;
  } catch (error) {
    if (!claimsText && bytes.toString('latin1').search(BINARY) >= 0) return undefined;
    const text = bytes.toString();
    const readable = text.replace(BINARY, '').replaceAll('\ufffd', '');
    if (readable.length >= text.length * (1 - MOST_UNREADABLE)) return UNREADABLE + text;
    throw new Refusal(400, messageOf(error));
  }
}
