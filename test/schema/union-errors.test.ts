import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { probe } from './probe.js';

const [text, count] = [z.string(), z.number()];
const closed = z.strictObject;
const tagged = (type: string, fields: object = {}) => closed({ type: z.literal(type), ...fields });

const transfer = closed({ iban: text });
const card = closed({ card: text, month: count, year: count });
const blocks = [
  tagged('divider'),
  tagged('image', { url: text }),
  tagged('image', { file: text, title: text }),
  tagged('section', { text }),
];
const anyBlock = closed({ type: text, id: text.optional() });

const CASES: [string, z.ZodType[], value: unknown, blamed: string[]][] = [
  ['by its tag, where others share one', blocks, { type: 'section' }, ['.text']],
  ['by its tag, against its keys', blocks, { type: 'divider', text: 'a' }, ['.text']],
  ['by its keys, among those with its tag', blocks, { type: 'image', file: 'a' }, ['.title']],
  [
    'by its tag, beside a member that takes any',
    [anyBlock, ...blocks],
    { type: 'image', file: 'a' },
    ['.title'],
  ],
  [
    'by its tag, beside a member that has none',
    [transfer, ...blocks],
    { type: 'section', url: 'a' },
    ['.text', '.url'],
  ],
  ['by its keys', [transfer, card], { card: '4242' }, ['.month', '.year']],
  ['by a misspelt key', [transfer, card], { crad: '4242' }, ['.card', '.month', '.year', '.crad']],
  [
    'by its keys, though one of its enums is wrong',
    [transfer, card.extend({ brand: z.enum(['visa', 'amex']) })],
    { card: '4242', brand: 'other' },
    ['.month', '.year', '.brand'],
  ],
  [
    'by the keys of an object inside it',
    [closed({ by: transfer }), closed({ by: card })],
    { by: { card: '4242' } },
    ['.by.month', '.by.year'],
  ],
  [
    'by the keys of its items',
    [z.array(transfer), z.array(card)],
    [{ card: '4242' }],
    ['[0].month', '[0].year'],
  ],
];

describe.each<[string, (schema: z.ZodType) => object]>([
  ['Zod', (schema) => schema],
  ['a JSON Schema', (schema) => z.toJSONSchema(schema)],
])('in %s', (_name, declare) => {
  const holding = (members: z.ZodType[]) => probe(declare(closed({ value: z.union(members) })));

  test.each(CASES)('an error speaks of the member meant %s', async (_, members, value, blamed) => {
    const message = await (await holding(members)).refuse({ value });
    expect([...message.matchAll(/^- value([^:]*):/gm)].map(([, path]) => path)).toEqual(blamed);
  });

  test('a tag that no member has is answered with every tag', async () => {
    const tool = await holding(blocks);
    expect(await tool.refuse({ value: { type: 'video', url: 'a' } })).toContain(
      'value.type: expected one of "divider", "image", "section"',
    );
  });

  test('an object that could be any of several members is told what each one lacks', async () => {
    expect(await (await holding(blocks)).refuse({ value: { type: 'image' } })).toContain(
      'value: expected an object that also has "url", or else "file", "title", got an object',
    );
  });

  test('each of the members that share a tag is accepted, with repairs', async () => {
    const tool = await holding(blocks);
    const value = { type: 'image', file: 'a', title: 'b' };
    expect(await tool.accept({ value: { ...value, type: 'Image' } })).toEqual({ value });
    await tool.accept({ value: { type: 'image', url: 'a' } });
  });
});
