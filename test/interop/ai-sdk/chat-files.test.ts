import { Agent, ToolManager } from 'decotool';
import { expect, test } from 'vitest';
import { replying, serving } from './chat-client.js';

const TEXT = 'order,note\nORD-1,café 日本\n';
const utf16 = (text: string) => Buffer.from(text, 'utf16le');
const SAVED = {
  'UTF-8': Buffer.from(TEXT),
  'a byte order mark and CRLF': Buffer.from(`\ufeff${TEXT.replaceAll('\n', '\r\n')}`),
  'UTF-16': utf16(`\ufeff${TEXT}`),
  'big-endian UTF-16': utf16(`\ufeff${TEXT}`).swap16(),
  'UTF-16 with no mark': utf16(TEXT),
};
const TYPES = [
  '',
  'text/csv',
  'application/octet-stream',
  'application/vnd.ms-excel',
  'application/json',
  'image/svg+xml',
  'video/mp2t',
  'audio/x-mpegurl',
];

async function attach(bytes: Buffer, mediaTypes: string[]) {
  const model = replying('Read.', 'Read again.');
  const { load } = await serving(new Agent({ tools: await ToolManager.create(), model }));
  const chat = await load();
  const files = mediaTypes.map((mediaType) => ({
    type: 'file' as const,
    filename: 'orders.csv',
    mediaType,
    url: `data:${mediaType || 'application/octet-stream'};base64,${bytes.toString('base64')}`,
  }));
  await chat.sendMessage({ files });
  const message = model.requests[0]?.messages[0];
  return { chat, load, model, parts: message?.role === 'user' ? message.parts : undefined };
}

test.each(Object.entries(SAVED))('a file in %s is text under any type', async (_, bytes) => {
  const { parts, load, model } = await attach(bytes, TYPES);
  expect(parts).toMatchObject(TYPES.map(() => ({ uri: 'file:///orders.csv', text: TEXT })));
  await (await load()).regenerate();
  expect(model.requests[1]!.messages).toEqual(model.requests[0]!.messages);
});

test.each([
  ['a workbook', 'd0cf11e0a1b11ae1000000', 'application/vnd.ms-excel'],
  ['a zip file', '504b030414000000', 'application/octet-stream'],
  ['a video', '000000186674797069736f6d', 'video/mp4'],
])('%s keeps its bytes', async (_, hex, mimeType) => {
  const bytes = Buffer.from(hex, 'hex');
  const { parts } = await attach(bytes, [mimeType]);
  expect(parts).toMatchObject([{ mimeType, data: bytes.toString('base64') }]);
});

test('a PDF that is all ASCII is a PDF, even with no type', async () => {
  const { parts } = await attach(Buffer.from('%PDF-1.4\n%%EOF\n'), ['', 'application/pdf']);
  const pdf = { mimeType: 'application/pdf', data: expect.any(String) };
  expect(parts).toMatchObject([pdf, pdf]);
});

test('an empty file is text, and so is one with a stray NUL', async () => {
  for (const text of ['', `${TEXT}\0`])
    expect((await attach(Buffer.from(text), [''])).parts).toMatchObject([{ text }]);
});

test('text with a few unreadable bytes reaches the model, which is told of them', async () => {
  const types = ['text/csv', 'application/vnd.ms-excel', ''];
  const { parts } = await attach(Buffer.from('order,note\nORD-1,café\n', 'latin1'), types);
  const text = expect.stringMatching(
    /^\[This file isn't valid UTF-8.*\norder,note\nORD-1,caf\ufffd\n$/,
  );
  expect(parts).toMatchObject(types.map(() => ({ text })));
});

test.each(['text/csv', ''])('text in another encoding is refused (type "%s")', async (type) => {
  const shiftJis = Buffer.from('order\n\x93\xfa\x96\x7b\n', 'latin1');
  const { chat, load } = await attach(shiftJis, [type]);
  expect(chat.error?.message).toBe(
    "orders.csv:2: the text isn't valid UTF-8. Save the file as UTF-8.",
  );
  expect((await load()).messages).toEqual([]);
});
