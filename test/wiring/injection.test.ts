import { ConfigError, Tool, ToolManager, Toolset, type Provider } from 'decotool';
import {
  container,
  delay,
  inject,
  injectable,
  injectAll,
  instanceCachingFactory,
  singleton,
} from 'tsyringe';
import { expect, test } from 'vitest';
import { dataOf, sleep } from '../manager/kit.js';

interface Prices {
  price: number;
}

@singleton()
class Quotes {
  constructor(@inject('Prices') readonly prices: Prices) {}
}

@Toolset()
class Shop {
  constructor(readonly quotes: Quotes) {}

  @Tool('Gives the price.')
  price() {
    return this.quotes.prices.price;
  }
}

const priced = (price: number): Provider => ({ token: 'Prices', useValue: { price } });

async function priceWith(providers: Provider[], toolset: object = Shop, options = {}) {
  return dataOf(
    await (await ToolManager.create({ toolsets: [toolset], providers, ...options })).call('price'),
  );
}

test('two managers never share an override, even through a singleton', async () => {
  expect([await priceWith([priced(1)]), await priceWith([priced(2)])]).toEqual([1, 2]);
  expect(container.isRegistered('Prices')).toBe(false);
});

test('an override reaches a singleton that the parent has already made, and leaves that one alone', async () => {
  const parent = container.createChildContainer();
  parent.registerSingleton(Quotes).register('Prices', { useValue: { price: 7 } });
  const made = parent.resolve(Quotes);
  expect([
    await priceWith([priced(1)], Shop, { container: parent }),
    await priceWith([], Shop, { container: parent }),
  ]).toEqual([1, 7]);
  expect(parent.resolve(Quotes)).toBe(made);
});

test('an async factory is awaited, and the last provider for a token wins', async () => {
  const factory: Provider = {
    token: 'Prices',
    useFactory: (c) => sleep().then(() => ({ price: c.resolve('base') })),
  };
  expect(await priceWith([priced(1), { token: 'base', useFactory: async () => 3 }, factory])).toBe(
    3,
  );
});

test('a subclass with no constructor gets the dependencies of its parent', async () => {
  class Plain extends Quotes {
    extra = 1;
  }
  class Outlet extends Shop {}
  expect(await priceWith([priced(4), { token: Quotes, useClass: Plain }], Outlet)).toBe(4);
});

test("a provider for a toolset swaps its implementation, and keeps the toolset's declaration", async () => {
  class Fake {
    price() {
      return 0;
    }
  }
  expect(await priceWith([{ token: Shop, useClass: Fake }])).toBe(0);
  await expect(priceWith([{ token: Shop, useValue: {} }])).rejects.toThrow(
    /Shop\.price: the provider/,
  );
});

test("a toolset has one instance in a manager, and tsyringe's other decorators work", async () => {
  const made: object[] = [];
  @singleton()
  @Toolset()
  class Inner {
    constructor() {
      made.push(this);
    }
  }
  @Toolset()
  class Outer {
    constructor(
      readonly inner: Inner,
      @injectAll('Prices') readonly all: Prices[],
      @inject('missing', { isOptional: true }) readonly missing: unknown,
      @inject(delay(() => Quotes)) readonly lazy: Quotes,
      readonly rate: number = 5,
    ) {}

    @Tool('Shows what it got.')
    show() {
      return [made.indexOf(this.inner), this.all, this.missing, this.lazy.prices.price, this.rate];
    }
  }
  for (const index of [0, 1]) {
    const tools = await ToolManager.create({
      toolsets: [Outer, Inner],
      providers: [priced(1), priced(2)],
    });
    expect(dataOf(await tools.call('show'))).toEqual([
      index,
      [{ price: 1 }, { price: 2 }],
      undefined,
      2,
      5,
    ]);
  }
  expect(made).toHaveLength(2);
});

test('a missing binding names the toolset and the token', async () => {
  await expect(priceWith([])).rejects.toThrow(
    /Shop → Quotes → 'Prices': nothing provides the token 'Prices'/,
  );
});

test('an abstract class with no provider is never instantiated', async () => {
  abstract class Repository {
    abstract find(): number;
    describe() {}
  }
  @Toolset()
  class Orders {
    constructor(readonly repository: Repository) {}
  }
  await expect(priceWith([], Orders)).rejects.toThrow(
    /Orders → Repository: nothing provides Repository/,
  );
});

test('an interface without @inject is named', async () => {
  @Toolset()
  class Orders {
    constructor(readonly prices: Prices) {}
  }
  await expect(priceWith([], Orders)).rejects.toThrow(
    /parameter 1 of Orders's constructor.*@inject/,
  );
});

test("a constructor's exception is kept as the cause", async () => {
  const cause = new Error('no database');
  class Broken {
    constructor() {
      throw cause;
    }
  }
  const error = await priceWith([{ token: 'Prices', useClass: Broken }]).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(error).toMatchObject({ cause, message: expect.stringMatching(/Shop.*no database/) });
});

test('a Promise is never injected', async () => {
  const later: Provider[] = [
    { token: 'Prices', useFactory: (c) => ({ price: c.resolve('base') }) },
    { token: 'base', useFactory: async () => 3 },
  ];
  await expect(priceWith(later)).rejects.toThrow(/Put that provider before/);
  const parent = container
    .createChildContainer()
    .register('Prices', { useFactory: async () => ({}) });
  await expect(priceWith([], Shop, { container: parent })).rejects.toThrow(
    /Move it to `providers`/,
  );
});

test('close disposes of what the manager made, in reverse order, and of nothing else', async () => {
  const disposed: string[] = [];
  const resource = (name: string) => ({ dispose: () => void disposed.push(name) });
  @singleton()
  class Shared {
    dispose = resource('singleton').dispose;
  }
  @injectable()
  class Helper {
    dispose = resource('helper').dispose;
  }
  @Toolset()
  class Tools {
    constructor(
      readonly shared: Shared,
      readonly helper: Helper,
      @inject('alias') readonly value: unknown,
    ) {}
    dispose = resource('toolset').dispose;
  }
  const providers: Provider[] = [
    { token: 'value', useValue: resource('value') },
    { token: 'alias', useFactory: (c) => c.resolve('value') },
    { token: 'pool', useFactory: async () => resource('factory') },
  ];
  const tools = await ToolManager.create({ toolsets: [Tools], providers });
  await Promise.all([tools.close(), tools.close()]);
  expect(disposed.splice(0)).toEqual(['toolset', 'helper', 'factory']);

  await expect(ToolManager.create({ toolsets: [Shop], providers })).rejects.toThrow(ConfigError);
  expect(disposed).toEqual(['factory']);
});

test("a binding in the container that is passed stays out of the root's singletons", async () => {
  const holding = (price: number) => ({
    container: container.createChildContainer().register('Prices', { useValue: { price } }),
  });
  expect([await priceWith([], Shop, holding(1)), await priceWith([], Shop, holding(2))]).toEqual([
    1, 2,
  ]);
});

test("an override isn't shared through a delayed dependency or a parent's factory", async () => {
  @singleton()
  class Lazy {
    constructor(@inject(delay(() => Quotes)) readonly quotes: Quotes) {}
    get prices() {
      return this.quotes.prices;
    }
  }
  @Toolset()
  class LazyShop extends Shop {
    constructor(lazy: Lazy) {
      super(lazy);
    }
  }
  expect([await priceWith([priced(1)], LazyShop), await priceWith([priced(2)], LazyShop)]).toEqual([
    1, 2,
  ]);

  const parent = container
    .createChildContainer()
    .registerSingleton(Quotes)
    .register('base', { useValue: 7 });
  const factory = (c: typeof container) => ({ price: c.resolve('base') });
  const withBase = (providers: Provider[]) => priceWith(providers, Shop, { container: parent });
  parent.register('Prices', { useFactory: factory });
  expect([await withBase([]), await withBase([{ token: 'base', useValue: 8 }])]).toEqual([7, 8]);
  parent.register('Prices', { useFactory: instanceCachingFactory(factory) });
  await expect(withBase([{ token: 'base', useValue: 9 }])).rejects.toThrow(/for every manager/);
});

test('close never runs a tool that is called dispose', async () => {
  let ran = false;
  @Toolset()
  class Waste {
    @Tool('Throws the stock away.')
    dispose() {
      ran = true;
    }
  }
  await (await ToolManager.create({ toolsets: [Waste] })).close();
  expect(ran).toBe(false);
});
