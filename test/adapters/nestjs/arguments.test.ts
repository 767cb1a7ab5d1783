import {
  BadRequestException,
  Body,
  Controller,
  DefaultValuePipe,
  Get,
  Param,
  ParseArrayPipe,
  ParseEnumPipe,
  ParseIntPipe,
  ParseUUIDPipe,
  Post,
  Query,
  SetMetadata,
  ValidationPipe,
} from '@nestjs/common';
import { ApiProperty } from '@nestjs/swagger';
import { Expose, Type } from 'class-transformer';
import { IsInt, IsOptional, IsString, Min, ValidateNested } from 'class-validator';
import { Args, Param as Argument, Tool, Toolset } from 'decotool';
import { of } from 'rxjs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { codeOf, dataOf } from '../../manager/kit.js';
import { guards, start } from './kit.js';

enum Order {
  Newest = 'newest',
  Oldest = 'oldest',
}

class Page {
  @IsOptional() @IsInt() size: number = 10;
  get twice() {
    return this.size * 2;
  }
}
class Filter {
  @IsString() text!: string;
}
class Member {
  @IsString() id!: string;
}
class Draft {
  @IsOptional({ groups: ['edit'] }) @IsString({ always: true }) title?: string;
}

@Controller('shelves')
class Shelves {
  @Get(':id')
  @Tool('Lists.')
  list(
    @Param('id', ParseUUIDPipe) id: string,
    @Query('order', new DefaultValuePipe(Order.Newest), new ParseEnumPipe(Order)) order: Order,
    @Query('years', new ParseArrayPipe({ items: Number, optional: true })) years: number[],
    @Query('limit', ParseIntPipe) @Argument({ description: 'At most.' }, Min(1)) limit: number,
  ) {
    return { id, order, years, limit };
  }

  @Get()
  @Tool('Searches.')
  search(@Query() page: Page, @Query() filter: Filter, @Query('text') text: string) {
    return [page.twice, filter, text];
  }

  @Post(':id/members')
  @Tool('Adds a member.')
  join(@Param('id') id: string, @Body() member: Member) {
    return [id, member.id];
  }

  @Post('all')
  @Tool('Adds members.')
  join_all(@Body(new ParseArrayPipe({ items: Member })) members: Member[]) {
    return members.map((member) => member instanceof Member && member.id);
  }

  @Get(':row/:column')
  @Tool('Finds a place.')
  place(@Param() params: any) {
    return params;
  }

  @Post(':id/label')
  @Tool('Labels.')
  label(
    @Param('id') @Argument('shelf') id: string,
    @Body() @Args(z.object({ text: z.string() })) body: object,
  ) {
    return [id, body];
  }

  @Post('drafts')
  @Tool('Drafts.')
  draft(@Body(new ValidationPipe({ groups: ['create'] })) draft: Draft) {
    return draft;
  }

  // What @ApiOperation and @ApiQuery record.
  @SetMetadata('swagger/apiOperation', { summary: 'Counts the books.' })
  @SetMetadata('swagger/apiParameters', [
    { name: 'by', in: 'query', description: 'An author.', required: true },
  ])
  @Get('count')
  @Tool()
  count(@Query('by') by: string) {
    return by;
  }
}

const ID = '0b9d2c1e-6f0a-4c53-9d0e-3a1f5b7c8d90';

test("Nest's pipes give each argument its type, default and optionality", async () => {
  const { tools, schemaOf } = await start({ controllers: [Shelves] });
  expect(schemaOf('list')).toMatchObject({
    properties: {
      id: { type: 'string', format: 'uuid' },
      order: { enum: ['newest', 'oldest'], default: 'newest' },
      years: { type: 'array', items: { type: 'number' } },
      limit: { type: 'integer', minimum: 1, description: 'At most.' },
    },
    required: ['id', 'limit'],
  });
  const args = { id: ID, years: [1999], limit: 5 };
  expect(dataOf(await tools.call('list', args))).toEqual({ ...args, order: 'newest' });
  expect(codeOf(await tools.call('list', { ...args, limit: 0 }))).toBe('VALIDATION_ERROR');
});

test.each([{ guards }, {}])(
  'parameters share one object of arguments, with the options %o',
  async (options) => {
    const { tools } = await start({ controllers: [Shelves] }, options);
    const call = async (name: string, args: object) => dataOf(await tools.call(name, args));
    expect(await call('search', { text: 'a', size: '3' })).toEqual([6, { text: 'a' }, 'a']);
    expect(await call('join', { id: 's', body: { id: 'm' } })).toEqual(['s', 'm']);
    expect(await call('join_all', { body: [{ id: 'm' }] })).toEqual(['m']);
    expect(await call('place', { row: 'a', column: 'b' })).toEqual({ row: 'a', column: 'b' });
    expect(await call('label', { shelf: 's', text: 't' })).toEqual(['s', { text: 't' }]);
    expect(await call('place', { row: '', column: 'b' })).toMatchObject({
      code: 'VALIDATION_ERROR',
    });
    expect((await tools.call('search', { size: 'x' })).content).toMatch(/size.*text/);
  },
);

test("a ValidationPipe's groups apply", async () => {
  const { tools } = await start({ controllers: [Shelves] });
  expect(codeOf(await tools.call('draft', {}))).toBe('VALIDATION_ERROR');
  expect(codeOf(await tools.call('draft', { title: 'a' }))).toBe('ok');
});

test("a route's OpenAPI text describes the tool and its arguments", async () => {
  const { tools } = await start({ controllers: [Shelves] });
  expect(tools.findTools(['count'])[0]!.function).toMatchObject({
    description: 'Counts the books.',
    parameters: { properties: { by: { description: 'An author.' } }, required: ['by'] },
  });
});

test("a body whose type can't be seen is left to its pipe, with a warning", async () => {
  const schema = z.object({ age: z.number() });
  const parse = {
    transform(body: unknown) {
      if (!schema.safeParse(body).success) throw new BadRequestException('Give an age.');
      return body;
    },
  };
  @Controller()
  class Cats {
    @Post()
    @Tool('Adds.')
    add(@Body(parse) cat: { age: number }) {
      return cat;
    }
  }
  const { tools, warnings } = await start({ controllers: [Cats] });
  expect(warnings()).toMatch(/Cats.add .* takes any body/);
  expect(dataOf(await tools.call('add', { age: 3 }))).toEqual({ age: 3 });
  expect(dataOf(await tools.call('add', {}))).toMatchObject({
    code: 'VALIDATION_ERROR',
    message: 'Give an age.',
  });
});

test("without `guards`, a route keeps the arguments that decotool's decorators declare", async () => {
  @Toolset()
  @Controller()
  class Cats {
    @SetMetadata('swagger/apiOperation', { summary: 'Finds a cat.' })
    @Get(':owner/:id')
    @Tool()
    find(@Param('id') @Argument('cat') id: string) {
      return of(id);
    }
  }
  const { tools } = await start({ controllers: [Cats] }, {});
  expect(dataOf(await tools.call('find', { cat: 'tom' }))).toBe('tom');
});

class SignUp {
  @Expose() @IsString({ always: true }) name!: string;
  @IsOptional({ groups: ['admin'] }) @IsString({ groups: ['admin'] }) role?: string;
}

test.each([
  { whitelist: true, groups: ['user'] },
  { transform: true, transformOptions: { excludeExtraneousValues: true } },
])("a field that a ValidationPipe with %j strips doesn't reach the method", async (options) => {
  @Controller()
  class Users {
    @Post()
    @Tool('Adds.')
    add(@Body(new ValidationPipe(options)) user: SignUp) {
      return { name: user.name, role: user.role };
    }
  }
  const { tools } = await start({ controllers: [Users] });
  expect(dataOf(await tools.call('add', { name: 'a', role: 'admin' }))).toEqual({ name: 'a' });
});

test("a ValidationPipe's subclass is told the parameter's class", async () => {
  class Closed extends ValidationPipe {
    override transform(value: unknown, metadata: any) {
      if (metadata.metatype === SignUp) throw new BadRequestException('Sign-up is closed.');
      return super.transform(value, metadata);
    }
  }
  @Controller()
  class Users {
    @Post() @Tool('Adds.') add(@Body(Closed) _user: SignUp) {}
  }
  const { tools } = await start({ controllers: [Users] });
  expect((await tools.call('add', { name: 'a' })).content).toContain('Sign-up is closed.');
});

test("a list or a field of the body whose type can't be seen takes any value, with a warning", async () => {
  @Controller()
  class Members {
    @Post()
    @Tool('Adds.')
    add(@Body() members: Member[]) {
      return members;
    }

    @Post()
    @Tool('Tags.')
    tag(@Body('tags') tags: string[], @Body('notes') notes: Record<string, string>) {
      return { tags, notes };
    }
  }
  const { tools, warnings } = await start({ controllers: [Members] });
  const args = { tags: ['a'], notes: { b: 'c' } };
  expect(dataOf(await tools.call('tag', args))).toEqual(args);
  expect(dataOf(await tools.call('add', { body: [{ id: 'm' }] }))).toEqual([{ id: 'm' }]);
  expect(warnings().match(/takes any value for/g)).toHaveLength(3);
});

test('a body whose class has only @ApiProperty takes the fields that it describes', async () => {
  class Cat {
    @ApiProperty({ description: 'What it is called.' }) name!: string;
  }
  @Controller()
  class Cats {
    @Post()
    @Tool('Adds.')
    add(@Body() cat: Cat) {
      return cat.name;
    }
  }
  const { tools, warnings } = await start({ controllers: [Cats] });
  expect([dataOf(await tools.call('add', { name: 'Tom' })), warnings()]).toEqual(['Tom', '']);
});

test('two parameters with one name stop start-up, with the fix', async () => {
  @Controller()
  class Cats {
    @Post(':id') @Tool('Moves.') move(@Param('id') _from: string, @Body('id') _to: string) {}
  }
  await expect(start({ controllers: [Cats] })).rejects.toThrow("Rename one with decotool's @Param");
});

test('two parameters that use one recursive class still share an object of arguments', async () => {
  class Topic {
    @IsOptional() @ValidateNested() @Type(() => Topic) parent?: object;
  }
  class From {
    @ValidateNested() @Type(() => Topic) from!: Topic;
  }
  class To {
    @ValidateNested() @Type(() => Topic) to!: Topic;
  }
  @Controller('topics')
  class Topics {
    @Post()
    @Tool('Moves.')
    move(@Query() query: From, @Body() body: To) {
      return [query.from, body.to];
    }
  }
  const { tools } = await start({ controllers: [Topics] });
  const moved = await tools.call('move', { from: {}, to: { parent: {} } });
  expect(moved.content).toBe('[{},{"parent":{}}]');
});
