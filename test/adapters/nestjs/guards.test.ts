import {
  BadGatewayException,
  Body,
  Controller,
  createParamDecorator,
  ForbiddenException,
  Get,
  Inject,
  Injectable,
  Module,
  NotFoundException,
  Param,
  ParseBoolPipe,
  ParseIntPipe,
  Post,
  Query,
  RequestTimeoutException,
  Scope,
  UseGuards,
  UseInterceptors,
  type CallHandler,
  type ExecutionContext,
} from '@nestjs/common';
import { APP_GUARD, ContextIdFactory, LazyModuleLoader, REQUEST } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { IsString } from 'class-validator';
import { Args, Check, Context, State, Tool, ToolManager, Toolset } from 'decotool';
import { DecotoolModule } from 'decotool/nestjs';
import { throwError, timeout } from 'rxjs';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { codeOf, dataOf, sleep, tool } from '../../manager/kit.js';
import { admin, ann, guards, start } from './kit.js';

const requestOf = (context: ExecutionContext) => context.switchToHttp().getRequest();
const FromRequest = createParamDecorator((name: string, context) => requestOf(context)[name]);

class Admins {
  canActivate(context: ExecutionContext) {
    return requestOf(context).user?.roles?.includes('admin');
  }
}

class PayDto {
  @IsString() memo!: string;
}

test('guards run before a receipt can answer, and again before an approved call', async () => {
  const allowed = new Set(['ann']);
  const listed = {
    canActivate(context: ExecutionContext) {
      requestOf(context).account = 'found by the guard';
      return allowed.has(requestOf(context).user.id);
    },
  };
  class Paid {
    count = 0;
  }
  @Controller()
  class Payments {
    @Post(':id')
    @UseGuards(listed)
    @Tool({ description: 'Pays.', approval: true, once: ({ id }) => String(id) })
    pay(
      @Param('id', ParseIntPipe) id: number,
      @Body() dto: PayDto,
      @FromRequest('account') account: string,
      @State() paid: Paid,
    ) {
      return [id, dto.memo, account, ++paid.count];
    }

    @Check('pay')
    preview({ id, memo }: any) {
      return `${id} ${memo}`;
    }
  }
  const { tools } = await start({ controllers: [Payments] });
  const pay = (id: number) => tools.call('pay', { id, memo: 'rent' }, ann);
  const approve = async () =>
    tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });

  expect(codeOf(await pay(1))).toBe('APPROVAL_REQUIRED');
  expect(await tools.pendingApprovals()).toMatchObject([{ preview: '1 rent' }]);
  expect(dataOf(await approve())).toEqual([1, 'rent', 'found by the guard', 1]);
  await pay(2);
  allowed.clear();
  expect([await approve(), await pay(1), await pay(3)].map(codeOf)).toEqual(
    Array(3).fill('FORBIDDEN'),
  );
});

test("a model can't fill a parameter that the request gives", async () => {
  @Toolset()
  class Me {
    @Tool('Names the user.')
    me(@FromRequest('user') user: object) {
      return user;
    }
  }
  const { tools, schemaOf } = await start({ providers: [Me] });
  expect(schemaOf('me').properties).toEqual({});
  expect(dataOf(await tools.call('me', {}, ann))).toEqual(ann.principal);
  expect((await tools.call('me', { user: { admin: true } }, ann)).content).not.toContain('true');
});

test('global guards cover every kind of tool, those added later too', async () => {
  @Injectable({ scope: Scope.REQUEST })
  class Scoped {
    constructor(@Inject(REQUEST) readonly request: any) {}
    canActivate() {
      return this.request.user.id === 'root' && this.request.params.n === 1;
    }
  }
  const providers = [{ provide: APP_GUARD, useClass: Scoped, scope: Scope.REQUEST }];
  const { tools } = await start({ providers }, { guards, tools: [tool('first', () => 1)] });
  tools.addTools([tool('second', () => 2)]);
  for (const name of ['first', 'second']) {
    expect(codeOf(await tools.call(name, { n: 1 }, ann))).toBe('FORBIDDEN');
    expect(codeOf(await tools.call(name, { n: 1 }, admin))).toBe('ok');
  }
});

test.each([
  [
    'under another token',
    (type: any) => [{ providers: [{ provide: 'Other', useClass: type }] }, {}],
  ],
  [
    'by a factory',
    (type: any) => [{ providers: [{ provide: 'Other', useFactory: () => new type() }] }, {}],
  ],
  ['outside Nest', (type: any) => [{}, { toolsets: [type] }]],
])('a toolset that is made %s keeps its guards, as does an override', async (_way, arrange) => {
  class Base {
    @UseGuards(Admins)
    @Tool('Wipes.')
    wipe() {}
  }
  @Toolset()
  class Wiping extends Base {
    override wipe() {}
  }
  const [metadata, options] = arrange(Wiping);
  const { tools } = await start(metadata!, { guards, ...options });
  expect(codeOf(await tools.call('wipe', {}, ann))).toBe('FORBIDDEN');
  expect(codeOf(await tools.call('wipe', {}, admin))).toBe('ok');
});

test('`skip` spares a guard, but not its subclass', async () => {
  class Stricter extends Admins {}
  @Toolset()
  class Doors {
    @UseGuards(Admins) @Tool('Opens.') front() {}
    @UseGuards(Stricter) @Tool('Opens.') back() {}
  }
  const { tools } = await start({ providers: [Doors] }, { guards: { ...guards, skip: [Admins] } });
  expect(codeOf(await tools.call('front', {}, ann))).toBe('ok');
  expect(codeOf(await tools.call('back', {}, ann))).toBe('FORBIDDEN');
});

test('overrideGuard reaches a tool', async () => {
  @Toolset()
  @UseGuards(Admins)
  class Doors {
    @Tool('Opens.') open() {}
  }
  const app = await Test.createTestingModule({
    imports: [DecotoolModule.forRoot({ guards })],
    providers: [Doors],
  })
    .overrideGuard(Admins)
    .useValue({ canActivate: () => true })
    .compile();
  expect(codeOf(await app.get(ToolManager).call('open'))).toBe('ok');
});

test.each([
  [new ForbiddenException('Only on Mondays.'), false, 'FORBIDDEN', false],
  [new ForbiddenException('Only on Mondays.'), true, 'FORBIDDEN', true],
  [new Error('Only on Mondays.'), true, 'INTERNAL_ERROR', false],
])(
  'a guard that throws %s, with httpErrors %s, stops the call',
  async (error, httpErrors, code, shown) => {
    let ran = false;
    @Toolset()
    class Doors {
      @UseGuards({ canActivate: () => throwError(() => error) })
      @Tool('Opens.')
      open() {
        ran = true;
      }
    }
    const { tools } = await start({ providers: [Doors] }, { guards, httpErrors });
    const result = await tools.call('open');
    expect([codeOf(result), result.content.includes('Mondays'), ran]).toEqual([code, shown, false]);
  },
);

test('httpErrors shows a 4xx message and frees the `once` key, and hides a 5xx one', async () => {
  const errors = [
    new NotFoundException('There is no order 7.'),
    new BadGatewayException('The pool is empty.'),
  ];
  const ship = tool('ship', () => Promise.reject(errors.shift()), { once: () => 'key' });
  const { tools } = await start({}, { httpErrors: true, tools: [ship] });
  expect(dataOf(await tools.call('ship'))).toMatchObject({
    code: 'HTTP_404',
    message: 'There is no order 7.',
  });
  expect((await tools.call('ship')).content).toMatch(/^(?!.*pool).*INTERNAL_ERROR/);
});

test("an interceptor's timeout doesn't say that a method which has started had no effect", async () => {
  const impatient = {
    intercept: (_context: unknown, next: CallHandler) =>
      next
        .handle()
        .pipe(timeout({ first: 5, with: () => throwError(() => new RequestTimeoutException()) })),
  };
  let charges = 0;
  @Toolset()
  class Cards {
    @UseInterceptors(impatient)
    @Tool({ description: 'Charges.', once: () => 'key' })
    async charge() {
      charges++;
      await sleep(50);
    }
  }
  const { tools } = await start({ providers: [Cards] }, { guards, httpErrors: true });
  await tools.call('charge');
  expect([codeOf(await tools.call('charge')), charges]).toEqual(['OUTCOME_UNKNOWN', 1]);
});

test('a durable provider is built once for each tenant, or else start-up names it', async () => {
  const roots = new Map();
  ContextIdFactory.apply({
    attach(id, { headers: { tenant } }: any) {
      if (!roots.has(tenant)) roots.set(tenant, ContextIdFactory.create());
      return {
        resolve: (info) => (info.isTreeDurable ? roots.get(tenant) : id),
        payload: { tenant },
      };
    },
  });
  onTestFinished(() => ContextIdFactory.apply(undefined as never));
  let built = 0;
  @Injectable({ scope: Scope.REQUEST, durable: true })
  class Connection {
    readonly number = ++built;
    constructor(@Inject(REQUEST) readonly payload: any) {}
  }
  @Toolset()
  class Tenants {
    constructor(readonly connection: Connection) {}
    @Tool('Names the tenant.')
    which() {
      return `${this.connection.payload.tenant} ${this.connection.number}`;
    }
  }
  const providers = [Connection, Tenants];
  const request = ({ principal }: any) => ({ headers: { tenant: principal.tenant } });
  const { tools } = await start({ providers }, { guards: { request } });
  const seen = [];
  for (const tenant of ['acme', 'globex', 'acme'])
    seen.push(dataOf(await tools.call('which', {}, { principal: { id: 'ann', tenant } })));
  expect(seen).toEqual(['acme 1', 'globex 2', 'acme 1']);

  const { warnings } = await start({ providers }, {});
  expect(warnings()).toContain('Tenants uses durable providers (Connection)');
});

test("a lazily loaded module's tools are added with their guards, or else are named", async () => {
  @Toolset()
  @UseGuards(Admins)
  class Reports {
    @Tool('Reports.') report() {}
  }
  @Toolset()
  @Injectable({ scope: Scope.REQUEST })
  class Drafts {
    @Tool('Drafts.') draft() {}
  }
  @Toolset()
  class Edits {
    constructor(readonly drafts: Drafts) {}
    @Tool('Edits.') edit() {}
  }
  const slow = { provide: 'Slow', useFactory: () => sleep(20) };
  @Injectable()
  @Toolset()
  class Late {
    constructor(@Inject('Slow') readonly value: unknown) {}
    @Tool('Comes late.') late() {}
  }
  @Module({ providers: [Reports, Drafts, Edits, Late, slow] })
  class Lazy {}
  const { app, tools, names, warnings } = await start({});
  const loading = app.get(LazyModuleLoader).load(() => Lazy, { logger: false });
  await sleep(5);
  names();
  await loading;
  expect(codeOf(await tools.call('report', {}, ann))).toBe('FORBIDDEN');
  expect(codeOf(await tools.call('late'))).toBe('ok');
  expect(names()).toEqual(['report', 'late']);
  expect(warnings()).toMatch(/Drafts are left out[^]*Edits are left out/);
});

test("a provider sees both the request's fields and the call's in REQUEST", async () => {
  @Controller()
  class Me {
    constructor(@Inject(REQUEST) readonly request: any) {}
    @Get()
    @Tool('Names the user.')
    me() {
      return [this.request.user.id, this.request.principal.id, this.request.tool];
    }
  }
  const { tools } = await start({ controllers: [Me] });
  expect(dataOf(await tools.call('me', {}, ann))).toEqual(['ann', 'ann', 'me']);
});

test.each([
  [{ guards: true }, '`guards` must be false, or like { request'],
  [{ guards: { ...guards, skips: [] } }, 'Did you mean `guards.skip`?'],
  [{ guards: { ...guards, skip: [undefined] } }, '`guards.skip` must be a list of classes'],
  [{ guards: { ...guards, urlValues: true } }, "`guards.urlValues` must be 'validated' or 'text'"],
  [{ httpErrors: 'yes' }, '`httpErrors` must be true or false'],
])('the options %j stop start-up', async (options, message) => {
  await expect(start({}, options as never)).rejects.toThrow(message);
});

test.each([PayDto, z.object({ memo: z.string() })])(
  'a durable route asks its guards on every pass, and keeps its arguments across a pause (%#)',
  async (type) => {
    let asked = 0;
    @Controller()
    class Payments {
      @Post(':id')
      @UseGuards({ canActivate: () => ++asked > 0 })
      @Tool({ description: 'Pays.', durable: true })
      async pay(
        @Param('id', ParseIntPipe) id: number,
        @Body() @Args(type) dto: PayDto,
        @FromRequest('user') user: any,
        @Context() context: any,
      ) {
        await context.call('confirm', 'confirm', {});
        return [id, (type !== PayDto || dto instanceof PayDto) && dto.memo, user.id];
      }
    }
    const confirm = tool('confirm', () => true, { approval: true });
    const { tools } = await start({ controllers: [Payments] }, { guards, tools: [confirm] });
    const pay = () => tools.call('pay', { id: 7, memo: 'rent' }, ann);
    expect([codeOf(await pay()), asked]).toEqual(['APPROVAL_REQUIRED', 1]);
    await tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });
    const [job] = await tools.listJobs();
    expect([dataOf(await tools.resumeJob(job!.id)), asked]).toEqual([[7, 'rent', 'ann'], 2]);
  },
);

test.each([
  ['a guard refuses a later pass', 'resumeJob', false, 'FORBIDDEN'],
  ['it is cancelled', 'cancelJob', true, 'CANCELLED'],
  ['it is cancelled for a user who is now refused', 'cancelJob', false, 'CANCELLED'],
] as const)(
  "a job is undone, with its request's providers, when %s",
  async (_when, act, later, code) => {
    let isAllowed: boolean = true;
    const undone: string[] = [];
    @Controller()
    class Orders {
      constructor(@Inject(REQUEST) readonly request: any) {}
      @Post(':id')
      @UseGuards({ canActivate: () => isAllowed })
      @Tool({ description: 'Orders.', durable: true })
      async order(@Param('id') id: string, @Context() job: any) {
        await job.step('hold', () => 1, { undo: () => undone.push(id, this.request.user.id) });
        await job.call('confirm', 'confirm', {});
      }
    }
    const confirm = tool('confirm', () => true, { approval: true });
    const { tools } = await start({ controllers: [Orders] }, { guards, tools: [confirm] });
    await tools.call('order', { id: 'A' }, ann);
    isAllowed = later;
    const [job] = await tools.listJobs();
    expect([codeOf(await tools[act](job!.id)), undone]).toEqual([code, ['A', 'ann']]);
  },
);

test("with httpErrors, a step's 4xx exception had no effect, so the job is undone", async () => {
  let undone = false;
  @Toolset()
  class Orders {
    @Tool({ description: 'Orders.', durable: true })
    async order(@Context() job: any) {
      await job.step('hold', () => 1, { undo: () => (undone = true) });
      await job.step('book', () => Promise.reject(new NotFoundException()));
    }
  }
  const { tools } = await start({ providers: [Orders] }, { httpErrors: true });
  expect([codeOf(await tools.call('order')), undone]).toEqual(['HTTP_404', true]);
});

test.each<[string, (context: any) => object, object, string]>([
  ['finds the user', guards.request, ann, 'ok'],
  ['looks for no user', () => ({}), {}, 'ok'],
  ['has no principal to give', guards.request, {}, 'FORBIDDEN'],
  ['gives nothing without a principal', ({ principal }) => ({ ...principal }), {}, 'FORBIDDEN'],
  ["doesn't find the principal's user", () => ({ user: null }), ann, 'FORBIDDEN'],
  ['throws a 4xx exception', () => Promise.reject(new NotFoundException()), ann, 'FORBIDDEN'],
])(
  'under a skipped guard, a `request` that %s decides the call',
  async (_what, request, caller, code) => {
    const needsToken = { canActivate: () => false };
    @Toolset()
    class Doors {
      @UseGuards(needsToken) @Tool('Opens.') open() {}
    }
    const { tools } = await start(
      { providers: [Doors] },
      { guards: { request, skip: [needsToken] } },
    );
    expect(codeOf(await tools.call('open', {}, caller))).toBe(code);
  },
);

test.each([
  [undefined, true, 1],
  ['validated', true, 0],
  ['text', 'true', 0],
] as const)(
  'with urlValues %s, a guard sees %j, and a pipe sees text',
  async (urlValues, value, warned) => {
    const seen: unknown[] = [];
    const guard = { canActivate: (context: any) => seen.push(requestOf(context).query.force) > 0 };
    const pipe = { transform: (given: unknown) => (seen.push(given), given) };
    @Controller()
    class Files {
      @Post(':id')
      @UseGuards(guard)
      @Tool('Removes.')
      remove(
        @Param('id', ParseIntPipe) id: number,
        @Query('force', pipe, ParseBoolPipe) force: boolean,
      ) {
        return [id, force];
      }
    }
    const { tools, warnings } = await start(
      { controllers: [Files] },
      { guards: { ...guards, urlValues } },
    );
    const remove = async () => dataOf(await tools.call('remove', { id: 7, force: true }, ann));
    expect([await remove(), seen]).toEqual([
      [7, true],
      [value, 'true'],
    ]);
    await remove();
    expect(warnings().match(/read \S+ which is text/g) ?? []).toEqual(
      Array(warned).fill('read query.force, which is text'),
    );
  },
);

test("the fields of an untyped body don't pass for parts of the path", async () => {
  const Team = createParamDecorator((_data, context) => requestOf(context).params.team ?? 'own');
  @Controller()
  class Notes {
    @Post()
    @Tool('Adds.')
    add(@Body() _note: any, @Team() team: string) {
      return team;
    }
  }
  const { tools } = await start({ controllers: [Notes] });
  expect(dataOf(await tools.call('add', { team: 'other' }, ann))).toBe('own');
});

test("a tool is left out if its @Check would take the model's arguments for the user", async () => {
  @Toolset()
  class Doors {
    @Tool('Opens.') open() {}
    @Check('open') mayOpen(@FromRequest('user') _user: any) {}
  }
  const { names, warnings } = await start({ providers: [Doors] });
  expect(names()).toEqual([]);
  expect(warnings()).toMatch(/Doors.open .* is left out: the first parameter of mayOpen/);
});
