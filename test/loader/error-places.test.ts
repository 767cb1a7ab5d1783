import { expect, test } from 'vitest';
import { discover, node, project, REGISTER } from './project.js';

const lines = (...each: string[]) => each.join('\n');
const file = (imports: string, ...members: string[]) =>
  lines(
    `import { ${imports} } from 'decotool';`,
    '@Toolset()',
    'export class Tools {',
    ...members,
    '}',
  );

test.each([
  ['Toolset', 2, file('Tool', "@Tool('Runs.')", 'run() {}')],
  ['Tool', 4, file('Toolset', "@Tool('Runs.')", 'run() {}')],
  ['Context', 6, file('Tool, Toolset', "@Tool('Runs.')", 'run(', '@Context() context) {}')],
  ['Order', 6, file('Args, Tool, Toolset', "@Tool('Runs.')", 'run(', '@Args(Order) order) {}')],
  ['ADMIN', 5, file('Tool, Toolset', '@Tool({', 'roles: [ADMIN] })', 'run() {}')],
  ['Min', 4, file('Toolset', '@Min(1)', 'count = 1;', 'other = 2;')],
])(
  'a decorator that uses %s without importing it is reported at its line',
  async (name, line, source) => {
    await expect(discover({ 'toolsets/a.ts': source })).rejects.toThrow(
      `a.ts:${line}: ${name} is not defined. Import it.`,
    );
  },
);

test('a decorator may be a global', async () => {
  const root = project({
    'main.ts': `globalThis.Mark = () => () => console.log('marked');
      @Mark() export class A { run(@Mark() value: string) {} }`,
  });
  expect((await node(root, ...REGISTER, 'main.ts')).stdout).toBe('marked\nmarked\n');
});

test("an argument's type that isn't imported is reported at its tool", async () => {
  const source = file('Args, Tool, Toolset', "@Tool('Runs.')", 'run(@Args() order: Order) {}');
  await expect(discover({ 'toolsets/a.ts': source })).rejects.toThrow(
    /`Order`.*Import it.*a\.ts:5\./s,
  );
});

test("a mistake in an argument class is reported at its field, in that field's file", async () => {
  const creating = discover({
    'order.ts': lines(
      'class Base {',
      'id = 1;',
      'size!: bigint }',
      'export class Order extends Base {}',
    ),
    'toolsets/a.ts': lines(
      file('Args, Tool, Toolset', "@Tool('Runs.')", 'run(@Args() order: Order) {}'),
      "import { Order } from '../order';",
    ),
  });
  await expect(creating).rejects.toThrow(/Tools\.run.*`size`.*order\.ts:3\.$/s);
});
