import {
  Body,
  Controller,
  createParamDecorator,
  Get,
  Headers,
  Module,
  Next,
  Post,
  Redirect,
  Res,
  Sse,
  UnauthorizedException,
  UploadedFile,
  UseFilters,
  UseGuards,
  UseInterceptors,
  UsePipes,
  ValidationPipe,
} from '@nestjs/common';
import { APP_GUARD, APP_INTERCEPTOR, APP_PIPE } from '@nestjs/core';
import { Context, Param, Tool, ToolManager, Toolset, type ToolContext } from 'decotool';
import { expect, test } from 'vitest';
import { codeOf, dataOf } from '../../manager/kit.js';
import { ann, guards, start, watchWarnings } from './kit.js';

const CurrentUser = createParamDecorator(() => 'from the request');

class Nobody {
  canActivate() {
    return false;
  }
}
class Audit {
  intercept(_context: unknown, next: any) {
    return next.handle();
  }
  transform(value: unknown) {
    return value;
  }
  catch() {}
}

@Toolset()
class Users {
  @Tool('Counts.')
  count(@CurrentUser() @Context() context: ToolContext) {
    return context.tool;
  }

  @UseGuards(Nobody)
  @UseInterceptors(Audit)
  @UsePipes(Audit)
  @UseFilters(Audit)
  @Tool('Wipes.')
  wipe() {}

  @Tool('Names the user.')
  me(@CurrentUser() @Param('user') user: string) {
    return user;
  }

  @Tool('Names the language.')
  language(@Headers('language') @Param('language') language: string) {
    return language;
  }
}

test('without `guards`, start-up names each rule that is dropped, and each tool that is left out', async () => {
  const { tools, names, warnings } = await start({ providers: [Users] }, {});
  expect(names()).toEqual(['count', 'wipe']);
  expect(codeOf(await tools.call('wipe'))).toBe('ok');
  expect(warnings()).toMatch(
    /Users.wipe .* guards \(Nobody\).* interceptors .* pipes .* filters .*guards: \{ request/,
  );
  expect(warnings()).toMatch(/Users.me .* is left out: parameter 1 has a Nest decorator/);
  expect(warnings()).toMatch(/Users.language .* is left out: parameter 1 has @Headers\(\)/);
  expect(warnings()).not.toContain('Users.count');
});

test('a manager that is made outside Nest does the same', async () => {
  const warnings = watchWarnings();
  const tools = await ToolManager.create({ toolsets: [Users] });
  expect(tools.describeTools().map(({ name }) => name)).toEqual(['count', 'wipe']);
  expect(warnings()).toMatch(/Users.wipe .* runs without Nobody/);
});

test("`guards: false` ignores Nest's decorators in silence", async () => {
  const providers = [Users, { provide: APP_GUARD, useClass: Nobody }];
  const { tools, warnings } = await start({ providers }, { guards: false });
  expect(codeOf(await tools.call('wipe'))).toBe('ok');
  expect(dataOf(await tools.call('me', { user: 'given' }))).toBe('given');
  expect(warnings()).toBe('');
});

@Controller()
class Health {
  @Get()
  @Tool('Says that it is up.')
  health() {
    return 'up';
  }
}

test('an app with no rules but a ValidationPipe needs no option, and hears nothing', async () => {
  const providers = [{ provide: APP_PIPE, useClass: ValidationPipe }];
  const { tools, warnings } = await start({ controllers: [Health], providers }, {});
  expect([dataOf(await tools.call('health')), warnings()]).toEqual(['up', '']);
});

test('without `guards`, global rules are named, and @Tool alone opens no guarded route', async () => {
  const providers = [
    { provide: APP_GUARD, useClass: Nobody },
    { provide: APP_INTERCEPTOR, useClass: Audit },
  ];
  const { tools, warnings } = await start({ controllers: [Health], providers }, {});
  expect(warnings()).toContain("global guards (Nobody) don't run for health");
  expect(warnings()).toContain("global interceptors (Audit) don't run for health");
  expect(codeOf(await tools.call('health'))).toBe('FORBIDDEN');
});

test("without `guards`, a mistake in a class that has no @Toolset doesn't stop the app", async () => {
  @Controller()
  class Vague {
    @Tool() vague() {}
  }
  const { warnings } = await start({ controllers: [Vague] }, {});
  expect(warnings()).toMatch(/The tools of Vague are left out: .*no description/);
});

test('a method that works only over HTTP is left out, by name', async () => {
  @Controller()
  class Files {
    @Get() @Tool('Sends.') send(@Res() _response: object) {}
    @Get() @Tool('Passes.') pass(@Next() _next: object) {}
    @Post() @Tool('Takes.') take(@UploadedFile() _file: object) {}
    @Sse() @Tool('Streams.') stream() {}
    @Get() @Redirect('/') @Tool('Moves.') move() {}
  }
  const { names, warnings } = await start({ controllers: [Files] });
  expect(names()).toEqual([]);
  expect(warnings().match(/Files\.\w+ .* is left out/g)).toHaveLength(5);
});

test("middleware, a host and pipes that can't apply are named until they are skipped", async () => {
  @Controller({ host: 'admin.example.com' })
  class Hosted {
    @Get() @Tool('Greets.') greet() {}
    @UsePipes(Audit) @Tool('Echoes.') echo(@Param('text') _text: string) {}
  }
  @Module({ controllers: [Hosted] })
  class Site {
    configure() {}
  }
  const quiet = await start(
    { imports: [Site] },
    { guards: { ...guards, skip: [Site, Hosted, Audit] } },
  );
  expect(quiet.warnings()).toBe('');
  const { warnings } = await start({ imports: [Site] });
  expect(warnings()).toContain("The middleware of Site doesn't run for greet");
  expect(warnings()).toMatch(/Hosted.greet .* has a `host`/);
  expect(warnings()).toMatch(/Hosted.echo .* without its pipes \(Audit\)/);
});

test('a body whose class has no rules is named', async () => {
  class Bare {
    name!: string;
  }
  @Controller()
  class Cats {
    @Post() @Tool('Adds.') add(@Body() _cat: Bare) {}
  }
  const { warnings } = await start({ controllers: [Cats] });
  expect(warnings()).toContain('Cats.add: a model can give nothing for parameter 1');
});

test('a guard that wants credentials from a known user is named once, with the fix', async () => {
  class NeedsToken {
    canActivate(): boolean {
      throw new UnauthorizedException();
    }
  }
  const providers = [{ provide: APP_GUARD, useClass: NeedsToken }];
  const { tools, warnings } = await start({ controllers: [Health], providers });
  await tools.call('health');
  expect(warnings()).toBe('');
  await Promise.all([tools.call('health', {}, ann), tools.call('health', {}, ann)]);
  expect(warnings().match(/NeedsToken .* guards.skip/g)).toHaveLength(1);
});

test('a class that has only @Tool offers nothing under `guards: false`, and a provider needs `guards`', async () => {
  class Cleaner {
    @Tool('Wipes.') wipe() {}
  }
  @Controller()
  class Admin {
    @Get() @UseGuards(Nobody) @Tool('Resets.') reset() {}
  }
  const app = { providers: [Cleaner], controllers: [Admin] };
  const silent = await start(app, { guards: false });
  expect([silent.names(), silent.warnings()]).toEqual([[], '']);
  const { names, warnings } = await start(app, {});
  expect(names()).toEqual(['reset']);
  expect(warnings()).toContain('The tools of Cleaner are left out, since it has no @Toolset()');
  expect(warnings()).toMatch(/Admin.reset .* refuses every call, since its guards \(Nobody\)/);
  expect((await start(app)).names()).toEqual(['wipe', 'reset']);
});
