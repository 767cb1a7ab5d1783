import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FORMATS, listed, object, type Schema } from './listed.js';

const text = { type: 'string' };

async function listedPatterns(patterns: string[]): Promise<string[]> {
  const properties = patterns.map((pattern, index) => [`p${index}`, { type: 'string', pattern }]);
  const { schema } = await listed(object(Object.fromEntries(properties)), 'gemini');
  return Object.values(schema.properties ?? {}).map(({ pattern }) => String(pattern));
}

test.each(FORMATS)('%s gets character classes in patterns, and nowhere else', async (format) => {
  const code = { type: 'string', pattern: String.raw`^\d[\w.-]\\d$`, description: String.raw`\d` };
  const data = { default: { pattern: String.raw`\d` } };
  const { schema } = await listed(object({ pattern: code, data }), format);
  expect(schema.properties).toEqual({
    pattern: { ...code, pattern: String.raw`^[0-9][A-Za-z0-9_.-]\\d$` },
    data,
  });
});

test('a listed pattern matches exactly what the declared one does', async () => {
  const shorthands = ['\\d', '\\D', '\\w', '\\W', '\\s', '\\S'];
  const member = fc.constantFrom(
    ...shorthands,
    ...shorthands,
    ...String.raw`a 5 _ ^ [ - a-f 3-7 \] \\ \- \n \x41 \p{L} é 😀`.split(' '),
  );
  const brackets = fc
    .tuple(fc.constantFrom('', '^'), fc.array(member, { minLength: 1, maxLength: 4 }))
    .map(([sign, members]) => `[${sign}${members.join('')}]`);
  const piece = fc.oneof(brackets, brackets, fc.constantFrom(...shorthands, '\\\\d', '\\['));
  const patterns = fc
    .sample(piece, { seed: 4, numRuns: 300 })
    .map((each) => `^${each}{1,2}$`)
    .filter(compiles);
  const characters = [...Array(128).keys(), 0xa0, 0xe9, 0x2003, 0x2028, 0xfeff, 0x1f600];
  const samples = [...characters.map((code) => String.fromCodePoint(code)), '\\d', 'a5', ''];

  expect(patterns.length).toBeGreaterThan(200);
  for (const [index, pattern] of (await listedPatterns(patterns)).entries()) {
    const matches = (source: string) =>
      samples.filter((each) => new RegExp(source, 'u').test(each));
    expect(pattern.replaceAll('\\\\', '')).not.toMatch(/\\[dws]/i);
    expect(matches(pattern), `${patterns[index]} as ${pattern}`).toEqual(matches(patterns[index]!));
  }
});

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}

test.each(FORMATS)('%s gets shared definitions inlined', async (format) => {
  const address = object({ city: text });
  const parameters = {
    ...object({
      from: { $ref: '#/definitions/a~1b', description: 'The sender.' },
      to: { $ref: '#/properties/from' },
    }),
    definitions: { 'a/b': address, unused: text },
  };
  const inlined = { ...address, description: 'The sender.' };
  expect((await listed(parameters, format)).schema).toEqual(object({ from: inlined, to: inlined }));
});

test('only recursive definitions stay, under $defs', async () => {
  const children = (items: Schema) => ({ type: 'array', items });
  const parameters = {
    ...object({ name: { $ref: '#/$defs/Name' }, children: children({ $ref: '#' }) }),
    $defs: { Name: text },
  };
  const node = object({ name: text, children: children({ $ref: '#/$defs/Root' }) });
  expect((await listed(parameters, 'gemini')).schema).toEqual({ ...node, $defs: { Root: node } });
});

test('a reference keeps its own rules when the keywords beside it differ', async () => {
  const parameters = {
    ...object({ size: { $ref: '#/$defs/Small', maximum: 100 } }),
    $defs: { Small: { type: 'integer', maximum: 5 } },
  };
  const validate = new Ajv2020({ strict: false }).compile((await listed(parameters, 'mcp')).schema);
  expect([validate({ size: 5 }), validate({ size: 6 })]).toEqual([true, false]);
});

test('definitions that would double at every level are not inlined', async () => {
  const $defs: Schema = { d24: text };
  for (let level = 0; level < 24; level++) {
    const next = { $ref: `#/$defs/d${level + 1}` };
    $defs[`d${level}`] = object({ left: next, right: next });
  }
  const parameters = { ...object({ top: { $ref: '#/$defs/d0' } }), $defs };
  expect((await listed(parameters, 'gemini')).schema).toEqual(parameters);
});

test('a union at the root becomes plain properties where a provider refuses it', async () => {
  const parameters = { type: 'object', oneOf: [object({ id: text }), object({ email: text })] };
  for (const format of ['openai', 'anthropic'] as const) {
    expect(await listed(parameters, format, true)).toEqual({
      strict: false,
      schema: {
        type: 'object',
        properties: { id: text, email: text },
        description: expect.stringContaining('exactly one of'),
      },
    });
  }
  expect((await listed(parameters, 'mcp')).schema).toEqual(parameters);
});

test('OpenAI gets items on every array', async () => {
  const { schema } = await listed(object({ values: { type: 'array' } }), 'openai');
  expect(schema.properties?.values).toEqual({ type: 'array', items: {} });
});

test('listing neither changes nor freezes the schema that was declared', async () => {
  const choice = { enum: ['a', 'b'] };
  const parameters = object({
    choice,
    code: { type: 'string', pattern: '\\d' },
    any: { type: 'array' },
  });
  const before = structuredClone(parameters);
  for (const format of FORMATS) await listed(parameters, format, true);
  expect(parameters).toEqual(before);
  expect([parameters.required, choice, choice.enum].some(Object.isFrozen)).toBe(false);
});
