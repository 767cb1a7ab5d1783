import {
  BadRequestException,
  Body,
  Catch,
  ClassSerializerInterceptor,
  ConflictException,
  Controller,
  createParamDecorator,
  DefaultValuePipe,
  Delete,
  ForbiddenException,
  Get,
  Headers,
  Inject,
  Injectable,
  NotFoundException,
  Param,
  ParseBoolPipe,
  ParseIntPipe,
  Patch,
  Post,
  Query,
  Req,
  Res,
  Scope,
  SerializeOptions,
  SetMetadata,
  UnauthorizedException,
  UseFilters,
  UseGuards,
  UseInterceptors,
  ValidationPipe,
  type ArgumentsHost,
  type CallHandler,
  type ExecutionContext,
  type INestApplication,
} from '@nestjs/common';
import { APP_GUARD, BaseExceptionFilter, Reflector, REQUEST } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Test } from '@nestjs/testing';
import { Expose, Transform } from 'class-transformer';
import { IsInt, IsOptional, IsString, MaxLength } from 'class-validator';
import { Tool, ToolManager } from 'decotool';
import { DecotoolModule } from 'decotool/nestjs';
import { map, of } from 'rxjs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';

const USERS: Record<string, { id: string; roles: string[] }> = {
  ann: { id: 'ann', roles: [] },
  root: { id: 'root', roles: ['admin'] },
  guest: { id: 'guest', roles: ['reader'] },
};
const requestOf = (context: ExecutionContext) => context.switchToHttp().getRequest();
const CurrentUser = createParamDecorator(
  (field: string, context) => requestOf(context).user[field],
);

@Injectable()
class Authenticate {
  constructor(readonly reflector: Reflector) {}
  canActivate(context: ExecutionContext) {
    if (this.reflector.get('public', context.getHandler())) return true;
    const request = requestOf(context);
    request.user = USERS[request.headers['x-user']];
    if (!request.user) throw new UnauthorizedException();
    return true;
  }
}

@Injectable()
class HasRole {
  constructor(readonly reflector: Reflector) {}
  canActivate(context: ExecutionContext) {
    const role = this.reflector.getAllAndOverride('role', [
      context.getHandler(),
      context.getClass(),
    ]);
    return of(!role || requestOf(context).user.roles.includes(role));
  }
}

class ReadersOnlyRead {
  canActivate(context: ExecutionContext) {
    const { user, method } = requestOf(context);
    context.switchToHttp().getResponse().header('x-checked', 'yes');
    return method === 'GET' || !user?.roles.includes('reader');
  }
}

@Injectable({ scope: Scope.REQUEST })
class Team {
  name = '';
  constructor(@Inject(REQUEST) readonly request: any) {}
}

@Injectable()
class InTeam {
  constructor(readonly team: Team) {}
  async canActivate() {
    this.team.name = this.team.request.params.team;
    return this.team.name === 'blue';
  }
}

const notTheFirst = { canActivate: (context: any) => requestOf(context).params.id !== '1' };

class Stamp {
  intercept(context: ExecutionContext, next: CallHandler) {
    const { body, user, url } = requestOf(context);
    if (body.title === 'secret') throw new ForbiddenException();
    body.author = user.id;
    return next.handle().pipe(map((data) => ({ data, url })));
  }
}

class Note {
  @Transform(({ value }) => `#${value}`, { toPlainOnly: true }) id = 7;
  @Expose({ groups: ['staff'] }) remark = 'for staff';
}

class FindNote {
  transform(id: string) {
    if (id.trim() !== '7') throw new NotFoundException('There is no such note.');
    return new Note();
  }
}

class NoShouting {
  transform(text: string) {
    if (text === text.toUpperCase()) throw new BadRequestException('No shouting.');
    return text.trim();
  }
}

class Duplicate extends Error {}

@Catch(Duplicate)
class DuplicateFilter extends BaseExceptionFilter {
  override catch(_error: Duplicate, host: ArgumentsHost) {
    super.catch(new ConflictException('It exists already.'), host);
  }
}

class NoteDto {
  @IsString() @MaxLength(10) title!: string;
  @IsOptional()
  @IsInt()
  @Transform(({ value }) => value * 100, { toClassOnly: true })
  cents?: number;
  @IsOptional() @IsString() author?: string;
}

@Controller('teams/:team/notes')
@UseGuards(InTeam)
class Notes {
  constructor(readonly team: Team) {}

  @Get()
  @Tool('Lists.')
  list(
    @Query('page', new DefaultValuePipe(1), ParseIntPipe) page: number,
    @Query('all', new ParseBoolPipe({ optional: true })) all: boolean,
    @Query('text') text: string,
    @CurrentUser('id') user: string,
  ) {
    return of({ page, all, text, user, team: this.team.name });
  }

  @Get('about')
  @SetMetadata('public', true)
  @Tool('Describes.')
  about(@Headers('x-language') language: string, @Req() request: any) {
    return { language, team: request.params.team };
  }

  @Get(':id')
  @UseInterceptors(ClassSerializerInterceptor)
  @SerializeOptions({ groups: ['staff'], type: Note })
  @Tool('Finds.')
  find(@Param('id', FindNote) note: Note) {
    return note;
  }

  @Patch(':id')
  @UseInterceptors(Stamp)
  @Tool('Edits.')
  edit(@Param('id', ParseIntPipe) id: number, @Body() note: NoteDto) {
    return { id, note, isDto: note instanceof NoteDto };
  }

  @Post()
  @UseFilters(DuplicateFilter)
  @Tool('Adds.')
  add(@Body('title', NoShouting) title: string, @Res({ passthrough: true }) response: any) {
    if (title === 'old') throw new Duplicate();
    response.header('location', '/somewhere');
    return { title };
  }

  @Delete(':id')
  @SetMetadata('role', 'admin')
  @UseGuards(notTheFirst)
  @Tool('Removes.')
  remove(@Param('id', ParseIntPipe) id: number) {
    return { id };
  }
}

const STATUSES: Record<string, number> = {
  FORBIDDEN: 403,
  VALIDATION_ERROR: 400,
  HTTP_404: 404,
  HTTP_409: 409,
};
const METHODS: Record<string, string> = { edit: 'PATCH', add: 'POST', remove: 'DELETE' };

describe.each([
  ['Express', ExpressAdapter],
  ['Fastify', FastifyAdapter],
])('under %s, HTTP and the tool give one verdict', (_name, Adapter) => {
  let app: INestApplication;
  beforeAll(async () => {
    const decotool = DecotoolModule.forRoot({
      httpErrors: true,
      guards: {
        request: ({ principal }) => ({ user: principal, headers: { 'x-language': 'nl' } }),
        skip: [Authenticate],
        urlValues: 'text',
      },
    });
    const global = [Authenticate, HasRole].map((useClass) => ({ provide: APP_GUARD, useClass }));
    const module = await Test.createTestingModule({
      imports: [decotool],
      controllers: [Notes],
      providers: [Team, ...global],
    }).compile();
    app = module.createNestApplication(new Adapter(), {
      logger: false,
      forceCloseConnections: true,
    });
    app.setGlobalPrefix('api').useGlobalGuards(new ReadersOnlyRead());
    app.useGlobalPipes(
      new ValidationPipe({ transform: true, whitelist: true, forbidNonWhitelisted: true }),
    );
    await app.listen(0, '127.0.0.1');
  });
  afterAll(() => app.close());

  test.each<[string, number, string, string, Record<string, any>]>([
    ['a default value and @CurrentUser()', 200, 'ann', 'list', {}],
    ['parsed query values', 200, 'ann', 'list', { page: 2, all: true, text: 'a b' }],
    ['ParseIntPipe', 400, 'ann', 'list', { page: 1.5 }],
    ['a caller with no user', 403, '', 'list', {}],
    ['a public route, @Headers() and @Req()', 200, '', 'about', {}],
    [
      "a guard on a part of the path that the method doesn't take",
      403,
      'ann',
      'list',
      { team: 'red' },
    ],
    ["a pipe that finds an entity, and a serializer's groups", 200, 'ann', 'find', { id: '7' }],
    ['a pipe that finds nothing', 404, 'ann', 'find', { id: '8' }],
    [
      'a DTO beside a path parameter, transformed once',
      200,
      'ann',
      'edit',
      { id: 7, title: 'a', cents: 2 },
    ],
    [
      'an interceptor that overwrites a field',
      200,
      'ann',
      'edit',
      { id: 7, title: 'a', author: 'root' },
    ],
    ['an interceptor that refuses', 403, 'ann', 'edit', { id: 7, title: 'secret' }],
    ["a DTO's rule", 400, 'ann', 'edit', { id: 7, title: 'far too long a title' }],
    ['a field that the DTO lacks', 400, 'ann', 'edit', { id: 7, title: 'a', pinned: true }],
    ['a guard on the HTTP method, for a read', 200, 'guest', 'list', {}],
    ['a guard on the HTTP method, for a write', 403, 'guest', 'add', { title: 'new' }],
    ["a pipe on one of the body's fields", 200, 'ann', 'add', { title: ' new ' }],
    ['a pipe that refuses', 400, 'ann', 'add', { title: 'NEW' }],
    ['an exception filter', 409, 'ann', 'add', { title: 'old' }],
    ['a role that the user lacks', 403, 'ann', 'remove', { id: 7 }],
    ['a role that the user has', 200, 'root', 'remove', { id: 7 }],
    ['a guard that compares the path with text', 403, 'root', 'remove', { id: 1 }],
  ])('on %s', async (_rule, status, user, name, args) => {
    const { team = 'blue', id = name === 'about' ? name : '', ...rest } = args;
    const method = METHODS[name] ?? 'GET';
    const url = new URL(`/api/teams/${team}/notes${id && `/${id}`}`, await app.getUrl());
    if (method === 'GET') url.search = new URLSearchParams(rest).toString();
    const response = await fetch(url, {
      method,
      headers: { 'x-user': user, 'x-language': 'nl', 'content-type': 'application/json' },
      body: method === 'GET' ? null : JSON.stringify(rest),
    });
    const overHttp = response.ok
      ? [200, await response.json()]
      : [response.status === 401 ? 403 : response.status];

    const result = await app
      .get(ToolManager)
      .call(name, { team, ...args }, { principal: USERS[user] });
    const asTool = result.success
      ? [200, JSON.parse(result.content)]
      : [STATUSES[result.error.code] ?? result.error];
    expect(asTool).toEqual(overHttp);
    expect(overHttp[0]).toBe(status);
  });
});
