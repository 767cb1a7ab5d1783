import { fileURLToPath } from 'node:url';
import { Param, Tool, ToolManager, Toolset } from 'decotool';
import { Transform } from 'class-transformer';
import { IsInt, Min } from 'class-validator';
import { describe, expect, test } from 'vitest';

const schemaOf = (tools: ToolManager, name: string): Record<string, any> =>
  tools.findTools([name], { format: 'mcp' })[0]!.inputSchema;

describe('with the source read by the loader', async () => {
  const tools = await ToolManager.create({
    toolsets: [fileURLToPath(new URL('fixtures/typed', import.meta.url))],
  });
  const contentOf = async (name: string, args: object): Promise<any> =>
    JSON.parse((await tools.call(name, args)).content);

  test('types, doc comments and rules merge, and decorators win', () => {
    const { properties, required, $defs } = schemaOf(tools, 'order');
    expect(required).toEqual(['note']);
    expect(properties).toMatchObject({
      quantity: { type: 'integer', maximum: 9, default: 1, description: 'How many.' },
      payer: { type: 'string', enum: ['me', 'them'], description: 'Who pays.' },
      note: { anyOf: [{ type: 'string', minLength: 2 }, { type: 'null' }] },
      point: {
        prefixItems: [{ type: 'number' }, { type: 'number' }, { type: 'string' }],
        minItems: 2,
        maxItems: 3,
      },
      prices: { type: 'object', additionalProperties: { type: 'number' } },
      lines: { anyOf: [{ items: { required: ['sku'] } }, { type: 'null' }] },
    });
    expect(Object.keys($defs)).toHaveLength(1);
  });

  test('values are repaired and checked by their written types', async () => {
    const given = {
      note: null,
      payer: null,
      point: ['1', 2],
      prices: { a: '3' },
      delivery: { by: 'pickup', at: '2026-01-02' },
    };
    expect(await contentOf('order', given)).toEqual({
      quantity: 1,
      note: null,
      point: [1, 2],
      prices: { a: 3 },
      delivery: { by: 'pickup', at: '2026-01-02T00:00:00.000Z' },
      secret: 'kept',
    });
    const { error } = await contentOf('order', {
      note: 'a',
      point: [1],
      delivery: { by: 'post' },
      secret: 'x',
    });
    for (const mention of [
      'note: expected at least 2',
      'point: expected at least 2 items',
      'delivery.zip',
      'secret: unknown key',
    ]) {
      expect(error.message).toContain(mention);
    }
  });

  test('a recursive interface can be the whole argument object', async () => {
    expect(schemaOf(tools, 'file')).toMatchObject({ type: 'object', required: ['name'] });
    const { error } = await contentOf('file', {
      name: 'a',
      children: [{ name: 'b', children: [{}] }],
    });
    expect(error.message).toContain('children[0].children[0].name: required');
  });

  test("a parameter's default is fresh for each call", async () => {
    expect(schemaOf(tools, 'page')['properties'].size).toEqual({
      type: 'integer',
      maximum: 50,
      default: 20,
      description: 'How many.',
    });
    await contentOf('page', {});
    expect(await contentOf('page', { size: null })).toEqual({ size: 20, tags: ['seen'] });
  });
});

describe('with decorators alone', () => {
  test('rules on parameters apply to their own arguments', async () => {
    @Toolset()
    class Search {
      @Tool('Searches.')
      search(
        @Param('query', Transform(({ value }) => value.trim())) query: string,
        @Param({ name: 'tags', type: [String], optional: true }) tags?: string[],
        @Param('limit', IsInt(), Min(1)) limit: number = 5,
      ): object {
        return { query, tags, limit };
      }
    }
    const tools = await ToolManager.create({ toolsets: [Search] });
    expect(schemaOf(tools, 'search')['required']).toEqual(['query']);
    expect((await tools.call('search', { query: ' a ' })).content).toBe('{"query":"a","limit":5}');
    expect((await tools.call('search', { query: 'a', limit: 0 })).content).toContain(
      'limit: expected at least 1',
    );
  });

  test("an array parameter's item type must be given", async () => {
    @Toolset()
    class Tags {
      @Tool('Counts.')
      count(@Param('tags') tags: string[]): number {
        return tags.length;
      }
    }
    await expect(ToolManager.create({ toolsets: [Tags] })).rejects.toThrow(
      /Tags.count: the item type of `tags`.*\n.*\[String\]/,
    );
  });
});

describe('a @Param typed as Object or Array', async () => {
  const loaded = await ToolManager.create({
    toolsets: [fileURLToPath(new URL('fixtures/vague.ts', import.meta.url))],
  });

  test('takes any object when nothing more is known', async () => {
    @Toolset()
    class Notes {
      @Tool('Keep notes.')
      keep(
        @Param({ name: 'one', type: Object }) one: object,
        @Param({ name: 'many', type: [Object] }) many: object[],
      ): object[] {
        return [one, ...many];
      }
    }
    const tools = await ToolManager.create({ toolsets: [Notes] });
    const kept = await tools.call('keep', { one: { a: 1 }, many: [{ b: [] }] });
    expect(kept.content).toBe('[{"a":1},{"b":[]}]');
    expect((await tools.call('keep', { one: 1, many: [] })).content).toContain(
      'expected an object',
    );
  });

  test('keeps what the source says', () => {
    expect(schemaOf(loaded, 'plot')['properties']).toMatchObject({
      sizes: { additionalProperties: { type: 'number' } },
      labels: { items: { type: 'string' } },
    });
  });

  test('a tuple of one type is listed in a form that draft 7 knows', () => {
    expect(schemaOf(loaded, 'plot')['properties'].point).toEqual({
      type: 'array',
      items: { type: 'number' },
      minItems: 2,
      maxItems: 2,
    });
  });
});
