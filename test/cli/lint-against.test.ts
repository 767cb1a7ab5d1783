import { expect, test } from 'vitest';
import { declare, type Declared, lint, object } from './lint-project.js';
import { ScratchProject } from './scratch-project.js';

const text = { type: 'string' };
const whole = { type: 'integer' };
const list = (items: object, more = {}) => ({ type: 'array', items, ...more });
const pet = (kind: string, age: object) =>
  object({ kind: { const: kind }, age }, { required: ['kind'] });

/** In each, the second schema takes less than the first. The reverse change is compatible. */
const NARROWED: [wide: object, narrow: object, message: string][] = [
  [{ type: 'number' }, whole, '`x` took number, and now takes integer.'],
  [{ type: ['string', 'null'] }, text, '`x` no longer takes null.'],
  [{ anyOf: [text, whole] }, whole, '`x` took string, and now takes integer.'],
  [text, { enum: ['a'] }, '`x` now takes only ["a"].'],
  [{ enum: ['a', 'b'] }, { const: 'a' }, '`x` no longer takes "b".'],
  [{ ...whole, maximum: 9 }, { enum: [1, 9] }, '`x` now takes only [1,9].'],
  [{ ...whole, maximum: 9 }, { ...whole, maximum: 5 }, '`x` now has maximum 5 (it was 9).'],
  [
    { type: 'number', minimum: 0 },
    { type: 'number', exclusiveMinimum: 0 },
    '`x` now has exclusiveMinimum 0.',
  ],
  [
    { ...whole, multipleOf: 2 },
    { ...whole, multipleOf: 4 },
    '`x` now has multipleOf 4 (it was 2).',
  ],
  [text, { ...text, minLength: 1 }, '`x` now has minLength 1.'],
  [text, { ...text, pattern: '^a' }, '`x` now has pattern "^a".'],
  [text, { ...text, format: 'email' }, '`x` now has format "email".'],
  [list(text), list(text, { maxItems: 3 }), '`x` now has maxItems 3.'],
  [list(object({ a: text, b: text })), list(object({ a: text })), '`x[].b` was removed.'],
  [object({ a: text }), object({ a: text }, { required: ['a'] }), '`x.a` is now required.'],
  [
    { oneOf: [pet('cat', text), pet('dog', whole)] },
    { oneOf: [pet('dog', { ...whole, minimum: 1 }), pet('cat', text)] },
    '`x.age` now has minimum 1.',
  ],
  [
    { type: 'object', additionalProperties: { type: 'number' } },
    { type: 'object', additionalProperties: whole },
    '`x.*` took number, and now takes integer.',
  ],
];

const toolsOf = (side: 0 | 1): Declared[] =>
  NARROWED.map((row, index) => ({
    name: `t${index}`,
    parameters: object({ x: row[side] }, { required: ['x'] }),
  }));

async function changes(
  before: Declared[],
  after: Declared[],
  listArgs = ['--json'],
  lintArgs: string[] = [],
) {
  const project = declare(new ScratchProject(), before);
  project.write('tools.json', (await project.run('list', ...listArgs)).stdout);
  const found = await lint(
    declare(project, after),
    'breaking-change',
    '--against',
    'tools.json',
    ...lintArgs,
  );
  return found.map(({ tool, message }) => `${tool}: ${message}`).sort();
}

test('whatever narrows an argument, at any depth, is a breaking change', async () => {
  const expected = NARROWED.map(([, , message], index) => `t${index}: ${message}`);
  expect(await changes(toolsOf(0), toolsOf(1))).toEqual(expected.sort());
});

test('widening an argument, adding a tool or respelling a rule is not', async () => {
  const respelled = (x: object) => ({ name: 'same', parameters: object({ x }) });
  const before = [...toolsOf(1), respelled({ ...whole, exclusiveMinimum: 0 })];
  const after = [
    ...toolsOf(0),
    respelled({ ...whole, minimum: 1, description: 'New.' }),
    { name: 'new' },
  ];
  expect(await changes(before, after)).toEqual([]);
});

test.each(['openai --strict', 'openai-responses', 'anthropic --strict', 'gemini', 'mcp'])(
  'a list saved with --format %s serves as well',
  async (format) => {
    const before = [{ name: 'a', parameters: object({ x: text, y: text }) }, { name: 'gone' }];
    const after = [
      { name: 'a', parameters: object({ x: text, y: text, z: text }, { required: ['y'] }) },
    ];
    expect(await changes(before, after, ['--format', ...format.split(' ')])).toEqual([
      'a: `y` is now required.',
      'gone: The tool was removed.',
    ]);
  },
);

test('a recursive schema is compared to its end', async () => {
  const tree = (label: object) => {
    const node = object({ label, children: list({ $ref: '#/$defs/node' }) });
    return [
      { name: 'tree', parameters: object({ root: { $ref: '#/$defs/node' } }, { $defs: { node } }) },
    ];
  };
  expect(await changes(tree(text), tree(whole))).toEqual([
    'tree: `root.label` took string, and now takes integer.',
  ]);
});

test('with --role, a tool that the role has lost is a breaking change, and without it a doubt', async () => {
  const role = ['--role', 'clerk'];
  const [before, after] = [['clerk'], ['admin']].map((roles) => [{ name: 'a', roles }]);
  expect(await changes(before!, after!, ['--json', ...role], role)).toEqual([
    'a: A caller with the role clerk can no longer use it.',
  ]);
  expect(await changes([{ name: 'a' }], after!)).toEqual([expect.stringContaining('needs a role')]);
});

test('a list that PowerShell saved is read, and a damaged one is a usage error', async () => {
  const project = declare(new ScratchProject(), toolsOf(0));
  const { stdout } = await project.run('list', '--json');
  project.write('wide.json', Buffer.from(`\ufeff${stdout.replaceAll('\n', '\r\n')}`, 'utf16le'));
  expect((await project.run('lint', '--against', 'wide.json')).status).toBe(0);

  const damaged = {
    '[\n{"name": }]': 'bad.json:2',
    '{}': 'expected an array',
    '[{"name":"a"}]': 'item 1',
  };
  for (const [content, words] of Object.entries(damaged)) {
    project.write('bad.json', content);
    expect(await project.run('lint', '--against', 'bad.json')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(words),
    });
  }
});

test.each([['--json'], ['--format', 'mcp']])(
  'results are compared the other way round, from list %s',
  async (...listArgs) => {
    const result = (properties: object, required = Object.keys(properties)) =>
      object(properties, { required });
    const pairs: [before: object, after: object | undefined][] = [
      [result({ a: text, b: text }), result({ a: text })],
      [result({ a: text }), result({ a: text }, [])],
      [result({ a: list(whole) }), result({ a: list({ type: ['integer', 'null'] }) })],
      [result({ a: { enum: ['x'] } }), result({ a: { enum: ['x', 'y'] } })],
      [result({ a: { ...whole, minimum: 0 } }), result({ a: whole })],
      [result({ a: text }), undefined],
      [result({ a: { type: 'number' } }, []), result({ a: whole, added: text })],
    ];
    const side = (at: 0 | 1): Declared[] =>
      pairs.map((pair, index) => ({ name: `t${index}`, returns: pair[at] }));
    expect(await changes(side(0), side(1), listArgs)).toEqual([
      't0: `result.b` was removed.',
      't1: `result.a` may now be missing.',
      't2: `result.a[]` may now be null.',
      't3: `result.a` may now be "y".',
      't4: `result.a` no longer keeps to minimum 0.',
      't5: Its result no longer has a schema.',
    ]);
  },
);
