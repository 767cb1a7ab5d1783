// A message's images, audio and files, as each API takes them.
import type { MediaPart, MessagePart, ModelMessage } from '../../index.js';
import { outputAsText, sayAttached } from '../../core/tool-output.js';
import type { Fields, Target } from './wire.js';

const OPENAI_IMAGE = /^image\/(png|jpe?g|gif|webp)$/;
const TEXT = /^text\/|[/+](json|xml|yaml)$/;
const OFFICE_FILE = /^application\/(msword|rtf|vnd\.(ms-|openxmlformats-|oasis\.opendocument))/;
const AUDIO_FORMAT = /^audio\/(?:x-)?(?:(wav)e?|mpeg|mp3)$/;

/** A part that the API has no place for becomes a note that says so. */
export function contentParts(parts: readonly MessagePart[], target: Target): Fields[] {
  return parts.map((part) => {
    if ('url' in part) return image(part.url, target);
    return (
      ('data' in part && binary(part, target)) || text(outputAsText({ parts: [part] }), target)
    );
  });
}

/** A result's text, which mustn't deny the media that follows it. */
export function resultText(
  { content, parts = [] }: Extract<ModelMessage, { role: 'tool' }>,
  target: Target,
): string {
  const media = parts.filter((part) => 'data' in part);
  return sayAttached(
    content,
    media.filter((part) => binary(part, target)),
  );
}

function text(words: string, { api }: Target): Fields {
  return { type: api === 'chat' ? 'text' : 'input_text', text: words };
}

function image(url: string, { api }: Target): Fields {
  return api === 'chat'
    ? { type: 'image_url', image_url: { url } }
    : { type: 'input_image', image_url: url, detail: 'auto' };
}

function binary(part: MediaPart, target: Target): Fields | undefined {
  const { api, isOpenAI } = target;
  const { data, mimeType = '' } = part;
  const type = mimeType.split(';')[0]!.trim().toLowerCase();
  const url = `data:${type};base64,${data}`;
  const uri = 'uri' in part ? part.uri : '';
  if (TEXT.test(type)) {
    const decoded = Buffer.from(data, 'base64').toString();
    return text(outputAsText({ parts: [{ type: 'resource', uri, text: decoded }] }), target);
  }
  if (isOpenAI ? OPENAI_IMAGE.test(type) : type.startsWith('image/')) return image(url, target);
  const audio = api === 'chat' && AUDIO_FORMAT.exec(type);
  if (audio) return { type: 'input_audio', input_audio: { data, format: audio[1] ?? 'mp3' } };
  const isPdf = type === 'application/pdf';
  if (!isPdf && !(api === 'responses' && OFFICE_FILE.test(type))) return undefined;
  const file = { filename: fileName(uri, isPdf), file_data: url };
  return api === 'chat' ? { type: 'file', file } : { type: 'input_file', ...file };
}

function fileName(uri: string, isPdf: boolean): string {
  const name =
    uri
      .split(/[?#]/)[0]!
      .split(/[/:\\]/)
      .at(-1) || 'file';
  return isPdf && !/\.pdf$/i.test(name) ? `${name}.pdf` : name;
}
