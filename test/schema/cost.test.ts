// Each input here would take hours, or all memory, if its cost grew faster than its size.
import { ValidateBy, IsByteLength, IsEmail, Matches, MaxLength } from 'class-validator';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { classWith, probe } from './probe.js';

const holding = (value: unknown, rest: object = {}): object => ({
  type: 'object',
  properties: { value },
  ...rest,
});

describe('a broken length limit ends the checks of its value', () => {
  const SLOW = /^(a+)+$/;
  const [limit, pattern] = [{ maxLength: 5 }, { pattern: SLOW.source }];
  const unreached = ValidateBy({ name: 'unreached', validator: { validate: () => false } });

  test.each<[string, object]>([
    ['a JSON Schema', holding({ type: 'string', ...pattern, ...limit })],
    [
      'parts of an allOf',
      holding({
        type: 'string',
        allOf: [pattern, limit],
      }),
    ],
    ['a class', classWith(String, Matches(SLOW), unreached, MaxLength(5))],
    ['a limit in bytes', classWith(String, Matches(SLOW), IsByteLength(0, 5))],
    ['Zod', z.object({ value: z.string().regex(SLOW).max(5) })],
  ])('in %s', async (_name, parameters) => {
    const message = await (await probe(parameters)).refuse({ value: `${'a'.repeat(200)}!` });
    expect(message).toMatch(
      /^Invalid arguments:\n- value: expected [^\n]*5 [^\n]*201 characters\)$/,
    );
  });

  test('the items of a list that is too long are not checked', async () => {
    const tool = await probe(holding({ type: 'array', items: pattern, maxItems: 1 }));
    expect(await tool.refuse({ value: ['a', `${'a'.repeat(200)}!`] })).toBe(
      'Invalid arguments:\n- value: expected at most 1 item, got an array of 2',
    );
  });

  test("Zod keeps its own message and its other fields' issues, and may still trim", async () => {
    const tool = await probe(
      z.object({
        value: z.string().trim().min(2).max(3, 'Use the short code'),
        other: z.string().refine((text) => text !== 'taken', 'It is taken'),
      }),
    );
    const message = await tool.refuse({ value: 'x'.repeat(50), other: 'taken' });
    expect(message).toMatch(/Use the short code.*\n.*It is taken/);
    expect((await tool.accept({ value: `${' '.repeat(50)}ab`, other: '' })).value).toBe('ab');
  });
});

test('the url format is checked in one pass', async () => {
  const tool = await probe(holding({ type: 'string', format: 'url' }));
  for (const unit of [':', '@', 'a@a.bc/']) {
    await tool.refuse({ value: `http://${unit.repeat(900_000 / unit.length)} ` });
  }
  await tool.refuse({ value: `http://${':'.repeat(900_000)}` });
  await tool.accept({ value: 'https://ann:secret@example.com:8080/a?b=c' });
});

test('half of a surrogate pair is refused by a rule that counts bytes', async () => {
  const tool = await probe(classWith(String, IsEmail()));
  expect(await tool.refuse('{"value":"a\\ud800@example.com"}')).toContain('an email address');
});

describe('a recursive schema costs in proportion to its input', () => {
  const node = { $ref: '#/$defs/node' };
  const branch = (key: string, more: object = {}): object => ({
    type: 'object',
    properties: { value: node, [key]: { type: 'integer', default: 1 } },
    ...more,
  });
  const nested = (leaf: string): string => `${'{"value":'.repeat(60)}${leaf}${'}'.repeat(60)}`;
  const notBad = { not: { required: ['bad'] } };

  test.each<[string, object]>([
    ['anyOf', { anyOf: [branch('a', notBad), branch('b', notBad)] }],
    ['oneOf', { oneOf: [branch('a', notBad), branch('b', { allOf: [{ required: ['b'] }] })] }],
    ['allOf', { allOf: [branch('a'), branch('b', notBad)] }],
    ['if', Object.fromEntries(['if', 'then', 'else'].map((key) => [key, branch('a', notBad)]))],
    ['unevaluatedProperties', { anyOf: [branch('a'), branch('b')], unevaluatedProperties: false }],
  ])('with %s', async (_name, definition) => {
    const tool = await probe(holding(node, { $defs: { node: definition } }));
    await tool.accept(nested('{"a":1}'));
    await tool.refuse(nested('{"bad":1}'));
  });

  test.each([
    [{ $dynamicAnchor: 'node' }, { $dynamicRef: '#node' }],
    [{ $recursiveAnchor: true }, { $recursiveRef: '#' }],
  ])('with %j', async (anchor, value) => {
    const anyOf = ['a', 'b'].map((key) => ({ properties: { value, [key]: true }, ...notBad }));
    const tool = await probe({ $id: 'urn:example:tree', ...anchor, anyOf });
    await tool.accept(nested('{}'));
    await tool.refuse(nested('{"bad":1}'));
  });

  test('repairs and defaults reach the bottom of an allOf', async () => {
    const $defs = { node: { allOf: [branch('a'), branch('b')] } };
    const result = await (await probe(holding(node, { $defs }))).send(nested('{"b":"2"}'));
    expect(result.repairs).toHaveLength(1);
    expect(JSON.stringify(result.received)).toContain('{"b":2,"a":1}');
  });
});
