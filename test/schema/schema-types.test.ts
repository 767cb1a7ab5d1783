import { fileURLToPath } from 'node:url';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { ToolManager } from 'decotool';
import { describe, expect, test } from 'vitest';
import { codeOf, dataOf } from '../manager/kit.js';

const tools = await ToolManager.create({
  toolsets: [fileURLToPath(new URL('fixtures/schema-types.ts', import.meta.url))],
  onError() {},
});
const infoOf = (name: string) => tools.describeTools({ only: [name] })[0]!;
const call = async (name: string, args: object = {}) => dataOf(await tools.call(name, args));
const refusal = async (name: string, args: object) => ((await call(name, args)) as Error).message;

describe("a type that comes from a schema keeps the schema's rules", () => {
  test('as the whole arguments', async () => {
    expect(await call('whole', { sku: 'tea' })).toEqual({ sku: 'TEA', quantity: 1 });
    expect(await refusal('whole', { sku: 'gone' })).toContain('sku: It is sold out');
  });

  test('as a parameter or an item', async () => {
    const result = await tools.call('parts', {
      lines: [{ sku: 'tea', quantity: '2' }],
      sku: 'jam',
    });
    expect(dataOf(result)).toEqual({ lines: [{ sku: 'TEA', quantity: 2 }], sku: 'JAM' });
    expect(result.repairs).toHaveLength(1);
    const lines = [{ sku: 'tea' }, { sku: 'gone' }];
    const tree = { name: 'a', children: [{ name: 'long' }] };
    expect((await refusal('parts', { lines, sku: 'x', tree })).split('\n- ').slice(1)).toEqual([
      'lines[1].sku: It is sold out (got "gone")',
      'sku: expected at least 3 characters, got "x"',
      'tree.children[0].name: expected at most 3 characters, got "long"',
    ]);
  });

  test('as a renamed field of a class', async () => {
    expect(await call('field', { first_line: { sku: 'tea' }, extras: { a: [1] } })).toEqual({
      first: { sku: 'TEA', quantity: 1 },
      extras: { a: [1] },
    });
  });

  test('in the listed schema, with its recursion', () => {
    const fits = new Ajv2020({ strict: false }).compile(infoOf('parts').parameters);
    const treeOf = (name: string) => ({
      name: 'a',
      children: [{ name: 'b', children: [{ name }] }],
    });
    expect(fits({ lines: [], tree: treeOf('c') })).toBe(true);
    expect(fits({ lines: [], tree: treeOf('long') })).toBe(false);
  });
});

test('a URL, a template type and numeric keys are enforced', async () => {
  const good = { page: 'https://example.com/a', ref: 'ref_1', counts: { 1: 'a' } };
  expect(await call('link', good)).toEqual({
    host: 'example.com',
    ref: 'ref_1',
    counts: { 1: 'a' },
  });
  expect(await refusal('link', { page: 'example', ref: 'x', counts: { a: 'a' } })).toMatch(
    /page: expected an absolute URL.*\n- ref: .*\n- counts: expected keys matching/,
  );
});

test('returns: true follows the return annotation', async () => {
  expect(await call('accounts')).toEqual([{ id: 1, opened: new Date(0), owner: { name: 'Ann' } }]);
  expect(infoOf('accounts').returns).toMatchObject({
    items: { properties: { id: { description: 'Its number.' } } },
  });
  expect(await call('receipt')).toEqual({ id: 'r1' });
  const found = await Promise.all([0, 1, 2].map((id) => tools.call('find', { id })));
  expect(found.map(codeOf)).toEqual(['ok', 'INVALID_RESULT', 'ok']);
});
