import { Ajv2020 } from 'ajv/dist/2020.js';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import { IsEmail, IsInt, IsOptional, IsString } from 'class-validator';
import { MemoryStore, Tool, ToolError, ToolManager, toolOutput, Toolset } from 'decotool';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { codeOf, dataOf, managerOf, tool } from '../manager/kit.js';

const ajv = new Ajv2020({ strict: false, validateFormats: false });
const object = (properties: object, more: object = {}): object => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  ...more,
});

/** Calls a tool that returns the value. A success must fit the schema that the tool lists. */
async function returning(returns: unknown, value: unknown) {
  const tools = await managerOf([tool('get', () => value, { returns })]);
  const result = await tools.call('get');
  if (result.success) {
    const sent = typeof result.data === 'string' ? result.data : JSON.parse(result.content);
    expect(ajv.validate(tools.describeTools()[0]!.returns!, sent), ajv.errorsText()).toBe(true);
  }
  return { ...result, data: dataOf(result), errors: tools.errors.map(String) };
}

class Team {
  @IsString() name!: string;
}
class User {
  @IsInt() id!: number;
  @IsOptional() @IsEmail() email?: string;
  @Type(() => Team) teams!: Team[];
}
const user = { id: z.int(), email: z.email().optional() };
const DECLARATIONS: [string, object][] = [
  ['a class', User],
  [
    'a JSON Schema',
    object(
      {
        id: { type: 'integer' },
        email: { type: 'string', format: 'email' },
        teams: { type: 'array', items: object({ name: { type: 'string' } }) },
      },
      { required: ['id', 'teams'] },
    ),
  ],
  ['Zod', z.object({ ...user, teams: z.array(z.object({ name: z.string() })) })],
  [
    'a strict Zod object',
    z.strictObject({
      ...user,
      teams: z.array(z.strictObject({ name: z.string().refine(async () => true) })),
    }),
  ],
  [
    'zod/mini',
    mini.object({
      id: mini.int(),
      email: mini.optional(mini.email()),
      teams: mini.array(mini.object({ name: mini.string() })),
    }),
  ],
];

describe.each(DECLARATIONS)('with %s', (_name, returns) => {
  test("undeclared fields are dropped at any depth, and the tool's own object is left alone", async () => {
    const team: Record<string, unknown> = { name: 'Ops', token: 'secret' };
    const row = { id: 1, email: null, passwordHash: 'secret', teams: [team] };
    team['members'] = [row];
    const result = await returning(returns, row);
    expect(result.data).toEqual({ id: 1, teams: [{ name: 'Ops' }] });
    expect(result.content).toBe('{"id":1,"teams":[{"name":"Ops"}]}');
    expect(row.passwordHash).toBe('secret');
  });

  test.each<[unknown, string]>([
    [{ id: '1', teams: [] }, 'id: '],
    [{ id: 1, teams: [], email: 'secret' }, 'email: '],
    [{ id: 1, teams: '[]' }, 'teams: '],
    [{ id: 1, teams: [{}] }, 'teams[0].name: '],
    [undefined, 'result: '],
    [toolOutput('secret'), 'toolOutput'],
  ])('%j is a misfit, whose details only the programmer gets', async (value, detail) => {
    const result = await returning(returns, value);
    expect(codeOf(result)).toBe('INVALID_RESULT');
    expect(result.content).toContain('did run');
    expect(result.content).not.toContain('secret');
    expect(result.errors).toEqual([expect.stringContaining(detail)]);
  });

  test("it is MCP's outputSchema", async () => {
    const tools = await managerOf([tool('get', () => 1, { returns }), tool('other', () => 1)]);
    const [listed, other] = tools.listTools({ format: 'mcp' });
    expect(listed!.outputSchema).toMatchObject({ type: 'object', required: ['id', 'teams'] });
    expect(other).not.toHaveProperty('outputSchema');
  });
});

test('a class is read as instanceToPlain reads it', async () => {
  class Card {
    @Expose({ name: 'card_id' }) @IsInt() id!: number;
    @Transform(({ value }) => `**${value.slice(-2)}`, { toPlainOnly: true })
    @IsString()
    number!: string;
    @Transform(({ value }) => value * 100, { toClassOnly: true }) @IsInt() limit!: number;
    @Exclude({ toPlainOnly: true }) @IsString() pin: string = '0000';
    @Expose({ groups: ['admin'] }) @IsString() owner!: string;
    @Type(() => Date) made!: Date;
    @Expose() get label(): string {
      return `Card ${this.id}`;
    }
  }
  const made = new Date(0);
  const card = Object.assign(new Card(), { id: 1, number: '4242', limit: 5, owner: 'Ann', made });
  expect((await returning(Card, card)).data).toEqual({
    card_id: 1,
    number: '**42',
    limit: 5,
    made,
    label: 'Card 1',
  });
});

const text = { type: 'string' };
const pet = (kind: string, key: string): object => object({ kind: { const: kind }, [key]: text });
test.each<[string, object, unknown, unknown]>([
  ['a list', { type: 'array', items: object({ a: text }) }, [{ a: 'x', b: 1 }], [{ a: 'x' }]],
  ['text', z.string().trim(), ' x ', 'x'],
  [
    'a map',
    { additionalProperties: object({ a: text }) },
    { k: { a: 'x', b: 1 } },
    { k: { a: 'x' } },
  ],
  ['a free-form object', object({ a: { type: 'object' } }), { a: { b: 1 } }, { a: { b: 1 } }],
  ['a loose Zod object', z.looseObject({ a: z.string() }), { a: 'x', b: 1 }, { a: 'x', b: 1 }],
  [
    'a union',
    { type: 'object', oneOf: [pet('cat', 'purr'), pet('dog', 'bark')] },
    { kind: 'dog', purr: 'x', bark: 'y' },
    { kind: 'dog', bark: 'y' },
  ],
  [
    'an intersection',
    { allOf: [object({ a: text }), object({ b: text })] },
    { a: 'x', b: 'y', c: 1 },
    { a: 'x', b: 'y' },
  ],
  ['a date as text', object({ at: text }), { at: new Date(0) }, { at: '1970-01-01T00:00:00.000Z' }],
  ["Zod's date", z.object({ at: z.date() }), { at: new Date(0) }, { at: new Date(0) }],
  ['toJSON', object({ price: text }), { price: { toJSON: () => '1.50' } }, { price: '1.50' }],
  [
    "Zod's defaults and transforms",
    z.object({ n: z.string().transform(Number), m: z.int().default(2) }),
    { n: '1' },
    { n: 1, m: 2 },
  ],
])('%s keeps what it declares', async (_name, returns, value, kept) => {
  expect((await returning(returns, value)).data).toEqual(kept);
});

test('a cycle that the schema follows, and a getter that throws, are misfits', async () => {
  const loop: Record<string, unknown> = {};
  loop['next'] = loop;
  expect(codeOf(await returning({ properties: { next: { $ref: '#' } } }, loop))).toBe(
    'INVALID_RESULT',
  );
  const broken = Object.defineProperty({}, 'a', { get: () => JSON.parse('{') });
  expect(codeOf(await returning(object({ a: text }), broken))).toBe('INVALID_RESULT');
});

test('a list has a schema, but no outputSchema', async () => {
  const tools = await managerOf([tool('get', () => [], { returns: z.array(z.string()) })]);
  expect(tools.describeTools()[0]!.returns).toEqual({ type: 'array', items: text });
  expect(tools.listTools({ format: 'mcp' })[0]).not.toHaveProperty('outputSchema');
});

describe('with the other guarantees', () => {
  const returns = object({ id: text });

  test('a misfit commits its state, receipt and budget, and is not retried', async () => {
    let runs = 0;
    const pay = tool('pay', (_args, { state }) => ({ id: (state.paid += ++runs) }), {
      returns,
      state: { paid: 0 },
      once: ({ order }: any) => order,
      retry: { baseDelayMs: 0 },
      budget: { limit: 1, windowMs: 60_000 },
    });
    const store = new MemoryStore();
    const tools = await managerOf([pay], { store });
    expect(codeOf(await tools.call('pay', { order: 'A' }))).toBe('INVALID_RESULT');
    expect(JSON.stringify(await tools.exportState())).toContain('"paid":1');

    const restarted = await managerOf([pay], { store });
    expect(codeOf(await restarted.call('pay', { order: 'A' }))).toBe('INVALID_RESULT');
    expect(codeOf(await restarted.call('pay', { order: 'B' }))).toBe('BUDGET_EXCEEDED');
    expect(await restarted.unknownOutcomes()).toEqual([]);
    expect(runs).toBe(1);
  });

  test('middleware, an approval and a receipt see only declared fields', async () => {
    const seen: unknown[] = [];
    const pay = tool('pay', () => ({ id: 'p1', card: 'secret' }), {
      returns,
      approval: true,
      once: () => 'A',
    });
    const tools = await managerOf([pay], {
      middleware: [
        async (_call, next) => {
          const result = await next();
          seen.push(result);
          return result;
        },
      ],
    });
    await tools.call('pay');
    const [{ id }] = (await tools.pendingApprovals()) as unknown as [{ id: string }];
    expect(dataOf(await tools.decide(id, { approve: true }))).toEqual({ id: 'p1' });
    expect(dataOf(await tools.call('pay'))).toEqual({ id: 'p1' });
    expect(JSON.stringify([seen, await tools.findApproval(id)])).not.toContain('secret');
  });

  test('a reconciled result is held to it too', async () => {
    const lost = (): never => {
      throw new ToolError('TIMEOUT', 'No answer.');
    };
    const reconcile = () => ({ happened: true, result: { id: 'p1', card: 'secret' } });
    const tools = await managerOf([tool('pay', lost, { returns, once: () => 'A', reconcile })]);
    await tools.call('pay');
    expect(dataOf(await tools.call('pay'))).toEqual({ id: 'p1' });
  });
});

test.each<[unknown, string]>([
  [String, 'a class of your own'],
  [true, 'true on a method'],
  [{ id: text }, '`id` is no JSON Schema keyword'],
  [z.object({ tags: z.set(z.string()) }), 'JSON has no set'],
])('returns: %o is refused at start-up', async (returns, words) => {
  await expect(managerOf([tool('get', () => 1, { returns })])).rejects.toThrow(words);
});

test('returns: true is refused where no annotation can be seen', async () => {
  @Toolset()
  class Unseen {
    @Tool({ description: 'Gets it.', returns: true }) get() {}
  }
  await expect(ToolManager.create({ toolsets: [Unseen] })).rejects.toThrow(
    /Unseen.get.*return annotation/,
  );
});
