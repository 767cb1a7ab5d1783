import { join } from 'node:path';
import { ToolManager } from 'decotool';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkedProject, echoes } from './checked-project.js';
import { project, schemaOf } from './project.js';

const DECLARATIONS = `
  enum Colour { Red = 'red', Blue = 'blue' }
  enum Level { Low, High = 4 }
  const UNITS = ['c', 'f'] as const;
  interface User { /** Who it is. */ id: string; name?: string | null }
  interface Admin extends User { level: Level }
  interface Page<T> { items: T[]; /** The next
    page. */ next?: number }
  /** Only the checker can read a conditional type. */
  type Checked<T> = [T] extends [infer Same] ? Same : never;`;

const KEYS = ['a', 'b', 'c'];
const leaf = fc.constantFrom(
  ...'string number boolean null Date URL true -1 2 Colour Colour.Red Level User Admin'.split(' '),
  `'x'`,
  `'y'`,
  '(typeof UNITS)[number]',
  'keyof Admin',
  `Admin['level']`,
  `string & { brand: 'Id' }`,
);
const { type } = fc.letrec<{ type: string; object: string }>((tie) => {
  const inner = tie('type');
  const around = (write: (type: string) => string) => inner.map(write);
  const objectAround = (write: (type: string) => string) => tie('object').map(write);
  const field = fc.tuple(inner, fc.boolean(), fc.boolean());
  return {
    object: fc.tuple(field, field, field).map((fields) => {
      const members = fields.map(
        ([each, isOptional, hasDoc], at) =>
          `${hasDoc ? `\n/** Field ${at}. */ ` : ''}${KEYS[at]}${isOptional ? '?' : ''}: ${each}`,
      );
      return `{ ${members.join('; ')} }`;
    }),
    type: fc.oneof(
      { maxDepth: 3 },
      leaf,
      tie('object'),
      around((each) => `(${each})[]`),
      around((each) => `ReadonlyArray<${each}>`),
      around((each) => `Page<${each}>`),
      around((each) => `Record<string, ${each}>`),
      around((each) => `Record<Colour, ${each}>`),
      around((each) => `(${each}) | null`),
      around((each) => `{ value: ${each}; rest: any[] }`),
      around((each) => `NonNullable<(${each})[] | null>`),
      fc.tuple(inner, inner).map(([a, b]) => `[${a}, (${b})?]`),
      fc.tuple(inner, inner).map(([a, b]) => `[${a}, ...(${b})[]]`),
      fc.tuple(inner, inner).map(([a, b]) => `{ kind: 1; a: ${a} } | { kind: 2; b: ${b} }`),
      fc.constant(`Exclude<Colour | 'x' | boolean, 'x' | true>`),
      fc.constant(`Extract<string[] | 2 | 'y', number | string>`),
      objectAround((each) => `Partial<${each}>`),
      objectAround((each) => `Required<${each}>`),
      objectAround((each) => `Readonly<${each}>`),
      objectAround((each) => `Pick<${each}, 'a' | 'c'>`),
      objectAround((each) => `Omit<${each}, 'b'>`),
      objectAround((each) => `${each} & User`),
    ),
  };
});

/** A schema written out in full, with the lists whose order means nothing sorted. */
function plain(schema: Record<string, any>): unknown {
  const visit = (value: any, key = ''): any => {
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) {
      const items = value.map((item) => visit(item));
      if (key === 'prefixItems') return items;
      return items.toSorted((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
    }
    const { $ref, $defs: _defs, ...own } = value;
    const all = { ...($ref && schema.$defs[$ref.split('/').at(-1)]), ...own };
    return Object.fromEntries(
      Object.keys(all)
        .sort()
        .map((name) => [name, visit(all[name], name)]),
    );
  };
  return visit(schema);
}

async function schemasOf(makeProject: typeof project, types: string[]): Promise<unknown[]> {
  const root = makeProject({ 'tools.ts': `${DECLARATIONS}\n${echoes('tool', types)}` });
  const tools = await ToolManager.create();
  await tools.addFileTools(join(root, 'tools.ts'));
  return types.map((_, at) => plain(schemaOf(tools, `tool${at}`)));
}

test("the loader's own reader and TypeScript's checker give the same schema", async () => {
  const types = fc.sample(type, { seed: 13, numRuns: 200 });
  // With no TypeScript in the project, only the loader's own reader can have answered.
  const own = await schemasOf(project, types);
  const checked = await schemasOf(
    checkedProject,
    types.map((each) => `Checked<${each}>`),
  );
  for (const [at, each] of types.entries()) expect(checked[at], each).toEqual(own[at]);
});
