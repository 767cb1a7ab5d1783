import type { ModelMessage } from 'decotool';

export const PNG = 'iVBORw0K';
const image = { type: 'image', data: PNG, mimeType: 'image/png' } as const;

/** A conversation with every kind of part. */
export const MEDIA_MESSAGES: ModelMessage[] = [
  {
    role: 'user',
    content: 'What are these?',
    parts: [
      { type: 'text', text: 'What are these?' },
      image,
      { type: 'image', url: 'https://example.com/a.png' },
      { type: 'audio', data: 'UklG', mimeType: 'audio/mpeg' },
      { type: 'resource', uri: 'file:///in/bill?v=1', data: 'JVBE', mimeType: 'application/pdf' },
      { type: 'resource', uri: 'a.csv', data: btoa('a,b'), mimeType: 'text/csv; charset=utf-8' },
      { type: 'resource', uri: 'a.zip', data: 'UEsD', mimeType: 'application/zip' },
    ],
  },
  {
    role: 'assistant',
    content: '',
    toolCalls: ['a', 'b'].map((id) => ({ id, name: 'look', arguments: '{}' })),
  },
  {
    role: 'tool',
    toolCallId: 'a',
    name: 'look',
    success: true,
    content: 'A chart',
    parts: [image],
  },
  { role: 'tool', toolCallId: 'b', name: 'look', success: true, content: 'Words' },
];
