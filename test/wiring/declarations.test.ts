import { IsInt, Min } from 'class-validator';
import {
  Args,
  ConfigError,
  Context,
  defineTool,
  Param,
  State,
  Tool,
  ToolManager,
  Toolset,
  type ToolContext,
} from 'decotool';
import { expect, expectTypeOf, test } from 'vitest';
import { z } from 'zod';
import { codeOf, dataOf, tool } from '../manager/kit.js';

class Amount {
  @IsInt() amount: number = 1;
}
class Tally {
  total = 0;
}

const create = (...toolsets: object[]) => ToolManager.create({ toolsets });

test('arguments, state and context reach their parameters, and only arguments are in the schema', async () => {
  @Toolset({ prefix: 'shop_' })
  class Shop {
    @Tool('Adds.')
    add(@Context() context: ToolContext, @Args() args: Amount, @State() tally: Tally) {
      return [context.tool, context.session, args instanceof Amount, (tally.total += args.amount)];
    }

    @Tool({ name: 'twice', description: 'Doubles.' })
    static double(
      @Param('n', IsInt(), Min(1)) n: number,
      @Param({ name: 'toString', optional: true }) label?: string,
    ) {
      return [this.name, n * 2, label];
    }
  }
  const tools = await create(Shop);
  expect(
    tools
      .listTools()
      .map((entry) => [
        entry.function.name,
        Object.keys(entry.function.parameters.properties as object),
      ]),
  ).toEqual([
    ['shop_add', ['amount']],
    ['shop_twice', ['n', 'toString']],
  ]);
  expect(dataOf(await tools.call('shop_add', { amount: 2 }))).toEqual([
    'shop_add',
    'default',
    true,
    2,
  ]);
  expect(dataOf(await tools.call('shop_twice', { n: 2 }))).toEqual(['Shop', 4, undefined]);
  expect(codeOf(await tools.call('shop_add', { tally: { total: 9 } }))).toBe('VALIDATION_ERROR');
});

test("a subclass inherits tools and the toolset's policy, and an override wins", async () => {
  @Toolset({ roles: ['staff'] })
  class Base {
    @Tool('One.') one() {
      return 'base';
    }
    @Tool('Two.') two() {
      return 'base';
    }
    @Tool('Three.') three() {
      return 'base';
    }
  }
  @Toolset()
  class Derived extends Base {
    override two() {
      return 'derived';
    }
    @Tool('Another three.') override three() {
      return 'derived';
    }
  }
  const tools = await create(new Derived());
  const principal = { id: 'a', roles: ['staff'] };
  expect(tools.listTools()).toEqual([]);
  expect(tools.listTools({ principal }).map((entry) => entry.function.description)).toEqual([
    'One.',
    'Two.',
    'Another three.',
  ]);
  const results = await Promise.all(
    ['one', 'two', 'three'].map((name) => tools.call(name, {}, { principal })),
  );
  expect(results.map(dataOf)).toEqual(['base', 'derived', 'derived']);
});

test('defineTool infers its arguments and state', async () => {
  const withZod = defineTool({
    name: 'zod',
    description: 'Adds.',
    parameters: z.object({ amount: z.number().default(1) }),
    state: { total: 0 },
    once: (args) => String(args.amount),
    run(args, { state }) {
      expectTypeOf(args).toEqualTypeOf<{ amount: number }>();
      return (state.total += args.amount);
    },
  });
  const withClass = defineTool({
    name: 'class',
    description: 'Adds.',
    parameters: Amount,
    state: Tally,
    run: (args, { state }) => (state.total += args.amount),
  });
  const withMap = defineTool({
    name: 'map',
    description: 'Adds.',
    state: new Map<number, true>(),
    run: (_args, { state }) => state.set(state.size, true).size,
  });
  const tools = await ToolManager.create({ tools: [withZod, withClass, withMap] });
  await tools.call('map');
  expect(
    (await Promise.all(['zod', 'class', 'map'].map((name) => tools.call(name)))).map(dataOf),
  ).toEqual([1, 1, 2]);
});

const mistakes: [RegExp, () => object][] = [
  [
    /T\.run: a rule that decorates a parameter directly/,
    () => {
      @Toolset()
      class T {
        @Tool('d') run(@Param('n') @(Min(1) as any) _n: number) {}
      }
      return T;
    },
  ],
  [
    /T\.run: the tool has no description/,
    () => {
      @Toolset()
      class T {
        @Tool() run() {}
      }
      return T;
    },
  ],
  [
    /T\.run: "a b" can't be a tool's name/,
    () => {
      @Toolset()
      class T {
        @Tool({ name: 'a b', description: 'd' }) run() {}
      }
      return T;
    },
  ],
  [
    /T\.run: .* parameter 1 can't be seen.*@Param/,
    () => {
      @Toolset()
      class T {
        @Tool('d') run(_tally: Tally) {}
      }
      return T;
    },
  ],
  [
    /T\.run: .*Write @Args\(Class\)/,
    () => {
      @Toolset()
      class T {
        @Tool('d') run(@Args() _args: { a: 1 }) {}
      }
      return T;
    },
  ],
  [
    /T\.run: .*Write @State\(Class\)/,
    () => {
      @Toolset()
      class T {
        @Tool('d') run(@State() _state: { a: 1 }) {}
      }
      return T;
    },
  ],
  [
    /at most one @State/,
    () => {
      @Toolset()
      class T {
        @Tool('d') run(@State() _a: Tally, @State() _b: Tally) {}
      }
      return T;
    },
  ],
  [
    /no other argument/,
    () => {
      @Toolset()
      class T {
        @Tool('d') run(@Args() _a: Amount, @Param('b') _b: string) {}
      }
      return T;
    },
  ],
  [
    /two parameters are named `a`/,
    () => {
      @Toolset()
      class T {
        @Tool('d') run(@Param('a') _a: string, @Param('a') _b: string) {}
      }
      return T;
    },
  ],
  [
    /key "T" holds Amount here, but Tally in T\.a/,
    () => {
      @Toolset()
      class T {
        @Tool('d') a(@State() _s: Tally) {}
        @Tool('d') b(@State() _s: Amount) {}
      }
      return T;
    },
  ],
  [
    /T\.run has decorated parameters, but no @Tool/,
    () => {
      @Toolset()
      class T {
        run(@Param('a') _a: string) {}
      }
      return T;
    },
  ],
  [
    /T is not a toolset/,
    () => {
      class T {
        @Tool('d') run() {}
      }
      return T;
    },
  ],
  [
    /@Tool needs parentheses/,
    () => {
      @Toolset()
      class T {
        @(Tool as any) run() {}
      }
      return T;
    },
  ],
  [
    /`once` belongs to one tool/,
    () => {
      @Toolset({ once: () => 'k' } as never)
      class T {}
      return T;
    },
  ],
  [/no option `role`. Did you mean `roles`/, () => tool('t', () => 1, { role: ['admin'] })],
  [/`roles` must be a list of one or more/, () => tool('t', () => 1, { roles: [] })],
  [/`timeoutMs` must be a positive/, () => tool('t', () => 1, { timeoutMs: 0 })],
  [
    /state\.client is an instance of URL/,
    () => tool('t', () => 1, { state: { client: new URL('http://127.0.0.1') } }),
  ],
  [
    /#private members/,
    () =>
      tool('t', () => 1, {
        state: class Secret {
          #n = 0;
          next() {
            return ++this.#n;
          }
        },
      }),
  ],
  [/function plain can't be seen at run time/, () => function plain() {}],
];

test.each(mistakes)('a mistake fails at start-up with %s', async (message, declare) => {
  const creating = (async () => create(declare()))();
  await expect(creating).rejects.toThrow(ConfigError);
  await expect(creating).rejects.toThrow(message);
});

test('a generator is refused, since calling it would run nothing', async () => {
  @Toolset()
  class Reports {
    @Tool('Reports.')
    async *report() {
      yield 1;
    }
  }
  const steps = tool('steps', function* () {
    yield 1;
  });
  await expect(create(Reports)).rejects.toThrow(/Reports.report: a generator .*progress/);
  await expect(ToolManager.create({ tools: [steps] })).rejects.toThrow(/'steps'.*a generator/);
});

test.each([
  { toolset: [] },
  { limits: { concurrency: 0 } },
  { defaults: { once: () => 'k' } },
  { store: {} },
  { tools: {} },
])('the options %j are refused', async (options) => {
  await expect(ToolManager.create(options as never)).rejects.toThrow(ConfigError);
});

test("a policy's callback that reads an argument which the tool lacks stops the call", async () => {
  @Toolset()
  class Payments {
    @Tool<{ amount: number }>({ description: 'Pays.', approval: (args) => args.amount > 100 })
    renamed(@Param('cents') _cents: number) {}

    @Tool<{ note?: string }>({ description: 'Pays.', approval: ({ note }) => note !== undefined })
    optional(@Param({ name: 'note', optional: true }) _note?: string) {}
  }
  const errors: unknown[] = [];
  const tools = await ToolManager.create({
    toolsets: [Payments],
    onError: (error) => errors.push(error),
  });
  expect(codeOf(await tools.call('renamed', { cents: 5000 }))).toBe('INTERNAL_ERROR');
  expect(String(errors)).toMatch(/Payments.renamed: `approval` reads `amount`.*cents/);
  expect([
    codeOf(await tools.call('optional')),
    codeOf(await tools.call('optional', { note: 'x' })),
  ]).toEqual(['ok', 'APPROVAL_REQUIRED']);
});
