import { Inject, Injectable, Module, Scope, type ModuleMetadata } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { IsString } from 'class-validator';
import {
  Args,
  Describe,
  MemoryStore,
  State,
  Tool,
  ToolManager,
  Toolset,
  type ToolContext,
} from 'decotool';
import { DecotoolModule } from 'decotool/nestjs';
import { expect, test } from 'vitest';
import { dataOf, sleep } from '../manager/kit.js';

@Injectable()
class Counter {
  count = 0;
  isOpen = true;
  onModuleDestroy() {
    this.isOpen = false;
  }
}

@Toolset()
class Counting {
  isDisposed = false;
  constructor(readonly counter: Counter) {}

  @Tool('Counts.')
  count() {
    return ++this.counter.count;
  }

  @Tool('Says whether the counter is open, after a while.')
  async linger() {
    await sleep(50);
    return this.counter.isOpen;
  }

  dispose() {
    this.isDisposed = true;
  }
}

@Module({ providers: [Counter, Counting], exports: [Counter] })
class CountingModule {}

const builder = ({ imports = [], ...rest }: ModuleMetadata, options = {}) =>
  Test.createTestingModule({ imports: [DecotoolModule.forRoot(options), ...imports], ...rest });

test("a toolset is Nest's own instance, with Nest's singletons", async () => {
  const app = await builder({ imports: [CountingModule] }).compile();
  app.get(Counter).count = 41;
  expect(dataOf(await app.get(ToolManager).call('count'))).toBe(42);
  expect([app.get(Counter).count, app.get(Counting).isDisposed]).toEqual([42, false]);
});

test('overrideProvider reaches a dependency, and the toolset itself', async () => {
  const countWith = async (token: object, value: object) => {
    const testing = builder({ imports: [CountingModule] }).overrideProvider(token);
    return dataOf(await (await testing.useValue(value).compile()).get(ToolManager).call('count'));
  };
  expect(await countWith(Counter, { count: 6 })).toBe(7);
  expect(await countWith(Counting, { count: () => 'fake' })).toBe('fake');
});

test('a request-scoped toolset is built for each call, with the context as REQUEST', async () => {
  @Injectable({ scope: Scope.REQUEST })
  class Caller {
    constructor(@Inject(REQUEST) readonly context: ToolContext) {}
  }
  class Visits {
    count = 0;
  }
  @Toolset()
  class Greeter {
    constructor(
      readonly caller: Caller,
      readonly counter: Counter,
    ) {}

    @Tool({ description: 'Greets.', approval: (_args, { principal }) => principal?.id === 'cy' })
    async greet(@State() visits: Visits) {
      await sleep();
      this.counter.count++;
      return `${this.caller.context.principal?.id} ${++visits.count}`;
    }
  }
  const app = await builder({ imports: [CountingModule], providers: [Caller, Greeter] }).compile();
  const tools = app.get(ToolManager);
  const greet = (id: string) => tools.call('greet', {}, { principal: { id } });
  const results = await Promise.all(['ann', 'bo', 'ann'].map(greet));
  expect(results.map(dataOf)).toEqual(['ann 1', 'bo 1', 'ann 2']);

  await greet('cy');
  const [approval] = await tools.pendingApprovals();
  expect(dataOf(await tools.decide(approval!.id, { approve: true }))).toBe('cy 1');
  expect(app.get(Counter).count).toBe(4);
});

test('a toolset may depend on the manager, and a factory may list the tools', async () => {
  @Toolset()
  class Twice {
    constructor(readonly tools: ToolManager) {}

    @Tool('Counts twice.')
    async twice() {
      await this.tools.call('count');
      return dataOf(await this.tools.call('count'));
    }
  }
  const useFactory = (tools: ToolManager) => tools.listTools().map((tool) => tool.function.name);
  const providers = [Twice, { provide: 'Names', inject: [ToolManager], useFactory }];
  const app = await builder({ imports: [CountingModule], providers }).compile();
  expect(app.get<string[]>('Names').toSorted()).toEqual(['count', 'linger', 'twice']);
  expect(dataOf(await app.get(ToolManager).call('twice'))).toBe(2);
});

test.each([
  ['useClass', { useClass: Counting }],
  ['useValue', { useValue: new Counting(new Counter()) }],
  ['useFactory', { useFactory: () => new Counting(new Counter()) }],
])('a toolset is found under another token, by %s', async (_way, provider) => {
  const alias = { provide: 'Alias', useExisting: 'Tools' };
  const providers = [Counter, { provide: 'Tools', ...provider }, alias];
  const app = await (await builder({ providers }).compile()).init();
  await app.get(ToolManager).call('count');
  expect(app.get<Counting>('Tools').counter.count).toBe(1);
});

test("a toolset that Nest doesn't build can't get a second copy of a provider", async () => {
  await expect(
    builder({ providers: [Counter] }, { toolsets: [Counting] }).compile(),
  ).rejects.toThrow(/Counting → Counter: .*second copy. Add the toolset to a module's `providers`/);
});

test('forRootAsync takes its options from other providers', async () => {
  @Module({ providers: [{ provide: 'Store', useValue: new MemoryStore() }], exports: ['Store'] })
  class StoreModule {}
  const decotool = DecotoolModule.forRootAsync({
    imports: [StoreModule],
    inject: ['Store'],
    useFactory: async (store: MemoryStore) => ({ store, defaults: { approval: true } }),
  });
  const app = await Test.createTestingModule({ imports: [decotool, CountingModule] }).compile();
  await app.get(ToolManager).call('count');
  const other = await ToolManager.create({ store: app.get('Store') });
  expect(await other.pendingApprovals()).toHaveLength(1);
});

test("a field with no rule isn't an argument, unless `whitelist` is turned off", async () => {
  class Profile {
    @IsString() name!: string;
    @Describe('Whether they run the site.') isAdmin: boolean = false;
  }
  @Toolset()
  class Profiles {
    @Tool('Saves.')
    save(@Args() profile: Profile) {
      return profile.isAdmin;
    }
  }
  const app = await builder({ providers: [Profiles] }).compile();
  const tools = app.get(ToolManager);
  expect(Object.keys(tools.listTools()[0]!.function.parameters.properties!)).toEqual(['name']);
  expect(await tools.call('save', { name: 'Ann', isAdmin: true })).not.toMatchObject({
    data: true,
  });

  const open = await builder(
    { providers: [Profiles] },
    { defaults: { whitelist: false } },
  ).compile();
  expect(dataOf(await open.get(ToolManager).call('save', { name: 'A', isAdmin: true }))).toBe(true);
});

test('at shutdown, calls under way finish before their dependencies are destroyed', async () => {
  const app = await (await builder({ imports: [CountingModule] }).compile()).init();
  const tools = app.get(ToolManager);
  const lingering = tools.call('linger');
  await app.close();
  expect(dataOf(await lingering)).toBe(true);
  expect((await tools.call('count')).content).toContain('The manager is closed');
});
