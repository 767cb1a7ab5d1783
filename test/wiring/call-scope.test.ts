import {
  Args,
  Check,
  Context,
  MemoryStore,
  Reconcile,
  State,
  Tool,
  ToolError,
  ToolManager,
  Toolset,
  type Provider,
  type ToolContext,
  type ToolManagerOptions,
} from 'decotool';
import { IsString } from 'class-validator';
import {
  container,
  delay,
  inject,
  injectable,
  injectAll,
  instancePerContainerCachingFactory,
  Lifecycle,
  singleton,
} from 'tsyringe';
import { beforeEach, expect, test } from 'vitest';
import { dataOf, never, sleep } from '../manager/kit.js';

declare module 'decotool' {
  interface Locals {
    login?: string;
    connection?: object;
  }
}

interface Api {
  login: string;
}

let events: string[];
beforeEach(() => {
  events = [];
});

const api: Provider = {
  token: 'Api',
  scope: 'call',
  useFactory: async (_container, { locals: { login }, attempt }) => {
    await sleep();
    events.push(`open ${login} ${attempt}`);
    return { login, dispose: () => sleep().then(() => events.push(`close ${login} ${attempt}`)) };
  },
};

@Toolset()
class Account {
  constructor(@inject('Api') readonly api: Api) {}

  @Tool('Says who is signed in.')
  async who() {
    await sleep();
    return this.api.login;
  }
}

const as = (login: string) => ({ locals: { login } });

async function logins(options: ToolManagerOptions) {
  const tools = await ToolManager.create(options);
  const who = async (login: string) => dataOf(await tools.call('who', {}, as(login)));
  return [...(await Promise.all([who('ann'), who('bo')])), await who('cy')];
}

test('each call has its own dependency, which is disposed of before the call returns', async () => {
  expect(await logins({ toolsets: [Account], providers: [api] })).toEqual(['ann', 'bo', 'cy']);
  expect(events.slice(-2)).toEqual(['open cy 1', 'close cy 1']);
  expect(events).toHaveLength(6);
});

test('what depends on it is made for each call, and nothing else is', async () => {
  const made: string[] = [];
  @injectable()
  class Cache {
    constructor() {
      made.push('cache');
    }
    dispose() {
      events.push('cache closed');
    }
  }
  @singleton()
  class Client {
    constructor(@inject('Api') readonly api: Api) {
      made.push('client');
    }
  }
  @Toolset()
  class Tools {
    constructor(
      readonly client: Client,
      readonly cache: Cache,
      @inject('Api') readonly api: Api,
    ) {}

    @Tool('Says who is signed in.')
    who() {
      return this.client.api === this.api && this.api.login;
    }
  }
  const unused: Provider = {
    token: 'Unused',
    scope: 'call',
    useFactory: () => made.push('unused'),
  };
  const providers = [unused, api];
  expect(await logins({ toolsets: [Tools], providers })).toEqual(['ann', 'bo', 'cy']);
  expect(made).toEqual(['cache', 'client', 'client', 'client']);
  expect(events).not.toContain('cache closed');
});

@injectable()
class Session {
  constructor(@inject('Real') readonly real: Api) {}
  get login() {
    return this.real.login;
  }
}
const real = { ...api, token: 'Real' };
const parent = () => container.createChildContainer();

test.each<[string, ToolManagerOptions]>([
  ['a class provider', { providers: [real, { token: 'Api', useClass: Session }] }],
  [
    'a call-scoped class',
    { providers: [real, { token: 'Api', useClass: Session, scope: 'call' }] },
  ],
  ['a factory', { providers: [{ token: 'Api', useFactory: (c) => c.resolve(Session) }, real] }],
  [
    'an async factory',
    {
      providers: [real, { token: 'Api', useFactory: (c) => sleep().then(() => c.resolve('Real')) }],
    },
  ],
  ['an alias', { providers: [real], container: parent().register('Api', { useToken: 'Real' }) }],
  ['a singleton', { providers: [real], container: parent().registerSingleton('Api', Session) }],
  [
    'a container-scoped class',
    {
      providers: [real],
      container: parent().register('Api', Session, { lifecycle: Lifecycle.ContainerScoped }),
    },
  ],
])("one call's dependency never reaches another through %s", async (_through, options) => {
  expect(await logins({ toolsets: [Account], ...options })).toEqual(['ann', 'bo', 'cy']);
  expect(events.filter((event) => event.startsWith('close'))).toHaveLength(3);
});

test('delay(), @injectAll and another toolset get the same one as their call', async () => {
  @Toolset({ prefix: 'inner_' })
  class Inner extends Account {}
  @Toolset()
  class Outer {
    constructor(
      @inject(delay(() => Session)) readonly session: Session,
      @injectAll('Real') readonly all: Api[],
      readonly inner: Inner,
    ) {}

    @Tool('Says who is signed in.')
    async who() {
      await sleep();
      return [this.session.login, this.all[0]!.login, this.inner.api.login].join();
    }
  }
  expect(await logins({ toolsets: [Outer, Inner], providers: [api, real] })).toEqual([
    'ann,ann,ann',
    'bo,bo,bo',
    'cy,cy,cy',
  ]);
});

test("a container's factory, which might keep it, is refused at start-up", async () => {
  const useFactory = instancePerContainerCachingFactory((c) => c.resolve(Session));
  const options = { providers: [real], container: parent().register('Api', { useFactory }) };
  await expect(ToolManager.create({ toolsets: [Account], ...options })).rejects.toThrow(
    /Account → 'Api': its factory in the container needs something with scope: 'call'/,
  );
});

test('a missing token fails at start-up, behind a call-scoped one too', async () => {
  @Toolset()
  class Tools {
    constructor(
      @inject('Api') readonly api: Api,
      @inject('Mail') readonly mail: unknown,
    ) {}
  }
  await expect(ToolManager.create({ toolsets: [Tools], providers: [api] })).rejects.toThrow(
    /Tools → 'Mail': nothing provides/,
  );
  await expect(
    ToolManager.create({ providers: [{ token: 'Api', useClass: Session, scope: 'call' }] }),
  ).rejects.toThrow(/nothing provides the token 'Real'/);
  expect(events).toEqual([]);
});

test.each([
  [{ useValue: 1, scope: 'call' }, /a value can't be made for each call/],
  [{ useClass: Session, scope: 'request' }, /`scope` must be 'call'/],
  [{ useClass: Session, dispose() {} }, /goes with useFactory/],
  [{ useFactory: (_: unknown, { locals }: ToolContext) => locals }, /Only with scope: 'call'/],
])('a mistaken provider is refused: %o', async (rest, message) => {
  const providers = [{ token: 'Api', ...rest } as Provider];
  await expect(ToolManager.create({ providers })).rejects.toThrow(message);
});

test("it leaves the manager's and the caller's objects alone, and follows `dispose`", async () => {
  const resource = (name: string) => ({ login: name, dispose: () => events.push(name) });
  const disposedBy = async (provider: object) => {
    const tools = await ToolManager.create({
      toolsets: [Account],
      providers: [
        { token: 'Pool', useFactory: () => resource('pool') },
        { token: 'Api', scope: 'call', ...provider } as Provider,
      ],
    });
    await tools.call('who', {}, { locals: { connection: resource('local') } });
    return events.splice(0);
  };
  expect(await disposedBy({ useFactory: (c: typeof container) => c.resolve('Pool') })).toEqual([]);
  expect(
    await disposedBy({ useFactory: (_: unknown, { locals }: ToolContext) => locals!.connection }),
  ).toEqual([]);
  const dispose = ({ login }: Api) => events.push(`released ${login}`);
  expect(await disposedBy({ useFactory: () => resource('own'), dispose })).toEqual([
    'released own',
  ]);
});

test('each attempt has its own, outside `around`', async () => {
  @Toolset()
  class Flaky extends Account {
    @Tool({
      description: 'Fails once.',
      effect: 'read',
      retry: { retries: 1, baseDelayMs: 1 },
      around: async (_call, next) => {
        events.push('begin');
        return next().finally(() => events.push('end'));
      },
    })
    flaky(@Context() { attempt }: ToolContext) {
      if (attempt === 1) throw new ToolError('RATE_LIMITED', 'Slow down.');
    }
  }
  const tools = await ToolManager.create({ toolsets: [Flaky], providers: [api] });
  expect((await tools.call('flaky', {}, as('ann'))).success).toBe(true);
  expect(events.join()).toBe('open ann 1,begin,end,close ann 1,open ann 2,begin,end,close ann 2');
});

class Order {
  @IsString() id!: string;
}
class Tally {
  paid = 0;
}

@Toolset({ timeoutMs: 60_000 })
class Payments extends Account {
  @Tool<Order>({ description: 'Pays.', once: ({ id }) => id, approval: ({ id }) => id === 'big' })
  pay(@Args() { id }: Order, @State() tally: Tally) {
    events.push(`pay ${this.api.login}`);
    if (id === 'lost') throw new Error('The line dropped.');
    return ++tally.paid;
  }

  @Reconcile('pay')
  paid() {
    return { happened: true as const, result: `found by ${this.api.login}` };
  }

  @Tool({ description: 'Quotes.', approval: true })
  quote() {}

  @Check('quote')
  preview() {
    return this.api.login;
  }
}

const signIn: Provider = {
  ...api,
  useFactory: (c, context) => {
    if (context.locals.login === 'broken') throw new Error('secret host name');
    if (!context.locals.login) throw new ToolError('SIGNED_OUT', 'Ask the user to sign in.');
    return (api as Extract<Provider, { useFactory: unknown }>).useFactory(c, context);
  },
};

const payments = (more: ToolManagerOptions = {}) =>
  ToolManager.create({ toolsets: [Payments], providers: [signIn], onError() {}, ...more });

test("a provider that fails uses up no `once` key, and only a ToolError's text is shown", async () => {
  const tools = await payments();
  const pay = (options = {}) => tools.call('pay', { id: 'a' }, options);
  expect(await pay()).toMatchObject({ error: { code: 'SIGNED_OUT' } });
  const { content } = await pay(as('broken'));
  expect(content).toContain("didn't run");
  expect(content).not.toContain('secret');
  expect(dataOf(await pay(as('ann')))).toBe(1);
});

test("an approved call gets the decision's locals, and stays pending if its provider fails", async () => {
  const store = new MemoryStore();
  await (await payments({ store })).call('pay', { id: 'big' }, as('ann'));
  expect(events).toEqual([]);

  const tools = await payments({ store });
  const { id } = (await tools.pendingApprovals())[0]!;
  for (const options of [as('broken'), {}]) {
    expect((await tools.decide(id, { approve: true, ...options })).success).toBe(false);
    expect((await tools.findApproval(id))?.status).toBe('pending');
  }
  expect(dataOf(await tools.decide(id, { approve: true, ...as('bo') }))).toBe(1);
  expect(events).toEqual(['open bo 1', 'pay bo', 'close bo 1']);
});

test('@Check and @Reconcile methods have them too', async () => {
  const tools = await payments();
  await tools.call('quote', {}, as('ann'));
  expect((await tools.pendingApprovals())[0]?.preview).toBe('ann');
  expect(events.splice(0)).toEqual(['open ann 1', 'close ann 1']);

  await tools.call('pay', { id: 'lost' }, as('ann'));
  expect(dataOf(await tools.call('pay', { id: 'lost' }, as('bo')))).toBe('found by bo');
});

test('a call that is cancelled while it waits for a provider never starts', async () => {
  const controller = new AbortController();
  let isClosed = false;
  const slow: Provider = {
    token: 'Api',
    scope: 'call',
    useFactory: async (_container, { locals }) => {
      controller.abort();
      await sleep();
      return { ...locals, dispose: () => (isClosed = true) };
    },
  };
  const tools = await payments({ providers: [slow] });
  const result = await tools.call('pay', { id: 'a' }, { ...as('ann'), signal: controller.signal });
  expect(result).toMatchObject({ error: { code: 'CANCELLED' } });
  await expect.poll(() => isClosed, { timeout: 60_000 }).toBe(true);
  expect(dataOf(await tools.call('pay', { id: 'a' }, as('bo')))).toBe(1);
  expect(events).toEqual(['pay bo']);
});

test('a provider that outlasts the timeout uses up no key and no budget', async () => {
  @Toolset({ timeoutMs: 5, budget: { limit: 1, windowMs: 3_600_000 } })
  class Hasty extends Payments {}
  const hanging: Provider = { token: 'Api', scope: 'call', useFactory: never };
  const stuck = await payments({ toolsets: [Hasty], providers: [hanging] });
  for (const id of ['a', 'a', 'b']) {
    expect(await stuck.call('pay', { id })).toMatchObject({
      error: { code: 'TIMEOUT', message: expect.stringContaining("didn't run") },
    });
  }
  expect(await stuck.unknownOutcomes()).toEqual([]);
});

test("a failure to dispose is reported, and doesn't undo a success", async () => {
  const errors: unknown[] = [];
  const dispose = () => Promise.reject(new Error('already closed'));
  const tools = await payments({
    providers: [{ token: 'Api', scope: 'call', useFactory: () => ({ dispose }) }],
    onError: (error) => errors.push(error),
  });
  expect(dataOf(await tools.call('pay', { id: 'a' }))).toBe(1);
  expect(String(errors)).toContain('already closed');
});
