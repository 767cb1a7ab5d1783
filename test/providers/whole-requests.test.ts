// A provider refuses a whole request for one tool's schema, so these are about what is never listed.
import { Ajv2020 } from 'ajv/dist/2020.js';
import { defineTool, ToolManager } from 'decotool';
import { describe, expect, test } from 'vitest';
import { FORMATS, listed, managerFor, object, type Schema } from './listed.js';

const ajv = new Ajv2020({ strict: false });
const text = { type: 'string' };
const number = { type: 'number' };

describe.each<[string, Schema, unknown, unknown]>([
  [
    'a tuple',
    { type: 'array', items: [number, text], additionalItems: false },
    [1, 'a'],
    [1, 'a', 2],
  ],
  [
    'a pointer into a tuple',
    { type: 'array', items: [number, { $ref: '#/properties/p/items/0' }] },
    [1, 2],
    [1, 'a'],
  ],
  [
    'an exclusive flag',
    { ...number, minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: false },
    1,
    0,
  ],
  ['nullable', { ...text, nullable: true }, null, true],
  [
    'dependencies',
    { type: 'object', properties: { a: text, b: text }, dependencies: { a: ['b'] } },
    { b: '' },
    { a: '' },
  ],
  [
    'an anchor by $id',
    { type: 'array', items: { $ref: '#n' }, definitions: { n: { ...number, $id: '#n' } } },
    [1],
    ['a'],
  ],
  [
    "a generator's slips",
    {
      ...text,
      $id: '#/properties/p',
      required: true,
      description: null,
      examples: 'a',
      maxLength: null,
      allOf: [],
    },
    'a',
    true,
  ],
  ["OpenAPI's components", { $ref: '#/components/schemas/Price' }, null, 0],
])('%s of an older draft', (_name, p, good, bad) => {
  const Price = { ...number, nullable: true, minimum: 0, exclusiveMinimum: true };
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...object({ p }),
    components: { schemas: { Price } },
  };

  test('is listed as valid 2020-12 that means the same', async () => {
    const tools = await managerFor(schema);
    const plain = await Promise.all(
      FORMATS.map(async (format) => (await listed(schema, format)).schema),
    );
    for (const one of [tools.describeTools()[0]!.parameters, ...plain]) {
      expect([ajv.validate(one, { p: good }), ajv.validate(one, { p: bad })]).toEqual([
        true,
        false,
      ]);
    }
    for (const format of FORMATS) {
      const strict = await listed(schema, format, true);
      expect(ajv.validateSchema(strict.schema), ajv.errorsText()).toBe(true);
    }
    expect((await tools.call('echo', { p: good })).success).toBe(true);
    expect((await tools.call('echo', { p: bad })).success).toBe(false);
  });
});

describe("Anthropic's limits for one request", () => {
  const managerOf = (schemas: Schema[]): Promise<ToolManager> =>
    ToolManager.create({
      tools: schemas.map((parameters, index) =>
        defineTool({ name: `t${index}`, description: 'Does.', parameters, run() {} }),
      ),
    });
  const options = { format: 'anthropic', strict: true } as const;

  test.each<[string, Schema, number]>([
    ['20 tools', object({ a: text }), 20],
    ['24 optional parameters', object({ a: text, b: object({ c: text, d: text }, []) }, []), 6],
    ['16 unions', object({ a: { type: ['string', 'null'] }, b: { anyOf: [text, number] } }), 8],
  ])('past %s, the excess is listed in its ordinary form', async (_name, schema, room) => {
    const tools = await managerOf(Array.from({ length: room + 2 }, () => schema));
    const entries = tools.listTools(options);
    expect(entries.map(({ strict }) => strict)).toEqual([...Array(room).fill(true), false, false]);
    expect(entries.at(-1)!.input_schema).toEqual(schema);
    expect(tools.listTools({ ...options, only: [`t${room}`] })[0]!.strict).toBe(true);
  });

  test('a later tool that fits is still strict', async () => {
    const many = Object.fromEntries(Array.from({ length: 25 }, (_, index) => [`k${index}`, text]));
    const tools = await managerOf([object(many, []), object({ a: text })]);
    expect(tools.listTools(options).map(({ strict }) => strict)).toEqual([false, true]);
  });
});

test("a schema past one of OpenAI's limits is not strict, and one at it is", async () => {
  const values = (count: number, length: number): string[] =>
    Array.from({ length: count }, (_, index) => String(index).padEnd(length, 'x'));
  const cases: [string[], boolean][] = [
    [values(250, 100), true],
    [values(300, 50), true],
    [values(300, 51), false],
    [values(1, 119_999), true],
    [values(1, 120_000), false],
    [['a\nb'], false],
  ];
  for (const [list, strict] of cases) {
    expect((await listed(object({ p: { enum: list } }), 'openai', true)).strict).toBe(strict);
  }
});
