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
import { IsInt, IsOptional, IsString, Min } from 'class-validator';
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
