import { SerializeOptions } from '@nestjs/common';
import { OmitType, PartialType } from '@nestjs/swagger';
import { Exclude, Expose, instanceToPlain, Transform, Type } from 'class-transformer';
import { IsInt, IsString } from 'class-validator';
import { Agent, MemoryStore, Tool, ToolManager, Toolset } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { codeOf, dataOf, managerOf, tool } from '../manager/kit.js';
import { plain } from './probe.js';

class User {
  id = 7;
  name = 'Ann';
  @Exclude() passwordHash = 'HASH';
}
const SHOWN = { id: 7, name: 'Ann' };
const ROW = { ...SHOWN, passwordHash: 'HASH' };

async function resultOf(value: unknown, returns?: unknown) {
  const tools = await managerOf([tool('get', () => value, returns ? { returns } : {})]);
  return { ...(await tools.call('get')), errors: tools.errors.map(String) };
}
const shown = async (value: unknown, returns?: unknown) =>
  JSON.parse((await resultOf(value, returns)).content);

afterEach(() => vi.restoreAllMocks());

describe('a result with no `returns`', () => {
  test('an excluded field is left out, wherever its entity is', async () => {
    class Page {
      items = [new User()];
    }
    const user = new User();
    const value = {
      page: new Page(),
      byId: new Map([[7, user]]),
      set: new Set([user]),
      json: { toJSON: () => user },
      values: [user].values(),
    };
    expect(await shown(value)).toEqual({
      page: { items: [SHOWN] },
      byId: { 7: SHOWN },
      set: [SHOWN],
      json: SHOWN,
      values: [SHOWN],
    });
  });

  test('it is what instanceToPlain gives, for any mix of decorators and inheritance', async () => {
    const directions = [{}, { toPlainOnly: true }, { toClassOnly: true }];
    const decorators = (key: string): PropertyDecorator[] => [
      ...directions.flatMap((options, at) => [
        Exclude(options),
        Expose({ ...options, name: `${key}${at}` }),
        Transform(({ value }) => (typeof value === 'string' ? `${value}${at}` : value), options),
      ]),
      Expose(),
      Expose({ groups: ['admin'] }),
      Transform(() => 'for admins', { groups: ['admin'] }),
      Type(() => User),
    ];
    const some = (key: string) => fc.shuffledSubarray(decorators(key), { maxLength: 3 });
    const level = fc.record({
      text: some('text'),
      row: some('row'),
      computed: some('computed'),
      whole: fc.subarray<ClassDecorator>([Exclude(), Expose()]),
    });
    let current: object;
    const tools = await managerOf([tool('get', () => current)]);
    const agrees = fc.asyncProperty(level, level, async (...levels) => {
      class Parent {
        text = 'a';
        row = { id: 1, passwordHash: 'HASH' };
        get computed() {
          return 'c';
        }
      }
      class Child extends Parent {}
      for (const [at, type] of [Parent, Child].entries()) {
        const { whole, ...fields } = levels[at]!;
        whole.forEach((decorate) => decorate(type));
        for (const [key, list] of Object.entries(fields))
          list.forEach((decorate) => decorate(type.prototype, key));
      }
      current = new Child();
      expect(JSON.parse((await tools.call('get')).content)).toEqual(
        plain(instanceToPlain(current)),
      );
    });
    await fc.assert(agrees, { seed: 23, numRuns: 300 });
  });

  test('@Type gives its rules to plain rows, and a discriminator picks the class', async () => {
    class Admin extends User {
      @Exclude() key = 'KEY';
    }
    const discriminator = { property: 'kind', subTypes: [{ name: 'admin', value: Admin }] };
    class Team {
      @Type(() => User) members = [ROW, new Admin()];
      @Type(() => User, { discriminator }) leads = [new Admin(), { kind: 'admin', key: 'KEY' }];
      @Type(() => Number) budget: unknown = '1.50';
    }
    const team = new Team();
    expect(await shown(team)).toEqual({
      members: [SHOWN, SHOWN],
      leads: [{ ...SHOWN, kind: 'admin' }, { kind: 'admin' }],
      budget: 1.5,
    });
    expect(team).toEqual(new Team());
  });

  test('toJSON neither brings a field back nor has a transform run twice', async () => {
    class Card {
      @Exclude() pin = '1234';
      @Transform(({ value }) => `*${value.slice(-2)}`) number = '4242';
      @Expose({ name: 'holder' }) @Transform(({ value }) => `${value}!`) name = 'Ann';
    }
    const expected = { number: '*42', holder: 'Ann!' };
    for (const write of [instanceToPlain, (card: object) => ({ ...card })]) {
      class Written extends Card {
        toJSON() {
          return write(this);
        }
      }
      expect(await shown(new Written())).toEqual(expected);
    }
  });

  test("a toJSON that copies the entities inside, as an ORM's does, brings none of their fields back", async () => {
    class Post {
      author = new User();
      likes = new Set([new User()]);
      toJSON() {
        return plain({ author: this.author, likes: [...this.likes] });
      }
    }
    class Draft extends Post {
      @Exclude() notes = 'NOTES';
    }
    const expected = { author: SHOWN, likes: [SHOWN] };
    for (const returns of [undefined, { type: 'object' }, z.looseObject({ author: z.any() })])
      for (const post of [new Post(), new Draft()])
        expect(await shown(post, returns)).toEqual(expected);
    const tools = await managerOf([tool('get', () => new Post())]);
    expect(JSON.stringify(await tools.call('get'))).not.toContain('HASH');
  });

  test('cycles, values with a JSON form and transforms that throw are written as elsewhere', async () => {
    class Node {
      @Exclude() secret = 'HASH';
      @Type(() => Node) next: object = this;
      @Transform(() => JSON.parse('{')) broken = 1;
      site = new URL('https://shop.example/');
    }
    const row: Record<string, unknown> = { secret: 'HASH' };
    row['next'] = row;
    expect(await shown(new Node())).toEqual({
      next: '[circular]',
      broken: '[unreadable]',
      site: 'https://shop.example/',
    });
    expect((await shown(Object.assign(new Node(), { next: row }))).next).toEqual({
      next: '[circular]',
    });
  });

  test('arguments that are returned are not transformed a second time', async () => {
    class Order {
      @Transform(({ value }) => value * 100) @IsInt() cents!: number;
      @Exclude({ toPlainOnly: true }) @IsString() pin!: string;
    }
    const tools = await managerOf([tool('echo', (args) => args, { parameters: Order })]);
    expect((await tools.call('echo', { cents: 2, pin: '1' })).content).toBe('{"cents":200}');
  });

  test('`data` is still the entity, but the result as JSON hides the field, after middleware too', async () => {
    const user = new User();
    const tools = await managerOf([tool('get', () => ({ user }))], {
      middleware: [async (_call, next) => ({ ...(await next()) })],
    });
    const result = await tools.call('get');
    expect((dataOf(result) as { user: User }).user).toBe(user);
    expect(plain(result)).toMatchObject({ success: true, data: { user: SHOWN } });
    expect(JSON.stringify(result)).not.toContain('HASH');
  });
});

test('no receipt, approval, preview, event or conversation holds an excluded field', async () => {
  const written: unknown[] = [];
  const store = new MemoryStore();
  const write = store.write.bind(store);
  store.write = (...args) => (written.push(args[0]), write(...args));
  const policy = { approval: true, once: () => 'A', check: () => ({ user: new User() }) };
  const tools = await managerOf([tool('ban', () => [new User()], policy)], { store });
  const call = { toolCalls: [{ name: 'ban', arguments: {} }] };
  const agent = new Agent({ tools, model: new ScriptedModel([call, call, 'Done.']) });

  const events: unknown[] = [];
  const onEvent = (event: unknown) => void events.push(event);
  const paused = await agent.run('Ban her.', { session: 'ann', onEvent });
  const [request] = await tools.pendingApprovals();
  expect(request!.preview).toEqual({ user: SHOWN });
  const decided = await tools.decide(request!.id, { approve: true });
  const resumed = await agent.resume({ session: 'ann', onEvent });
  const replayed = await tools.call('ban');
  expect(dataOf(replayed)).toEqual([SHOWN]);

  for (const seen of [written, events, paused, decided, resumed]) {
    expect(JSON.stringify(seen)).toContain('Ann');
    expect(JSON.stringify(seen)).not.toContain('HASH');
  }
});

test('the result of a call that an approver edited hides the field as JSON too', async () => {
  const tools = await managerOf([tool('ban', () => new User(), { approval: true })]);
  await tools.call('ban', { days: 30 });
  const [request] = await tools.pendingApprovals();
  const result = await tools.decide(request!.id, { approve: true, args: { days: 7 } });
  expect(result.content).toContain('changed the arguments');
  expect((plain(result) as { data: unknown }).data).toEqual(SHOWN);
});

test('an approver sees every argument, and one that results hide still tells two calls apart', async () => {
  class Login {
    @Exclude({ toPlainOnly: true }) @IsString() pin!: string;
  }
  const tools = await managerOf([tool('set', () => 'ok', { parameters: Login, approval: true })]);
  for (const pin of ['1', '2']) await tools.call('set', { pin });
  const pins = (await tools.pendingApprovals()).map(({ args }) => args['pin']);
  expect(new Set(pins)).toEqual(new Set(['1', '2']));
});

test("Nest's @SerializeOptions holds, on a method or on its class", async () => {
  class Staff extends User {
    @Expose({ groups: ['admin'] }) salary = 10;
    _cache = 1;
  }
  const loop: Record<string, unknown> = {};
  loop['next'] = loop;
  @Toolset()
  @SerializeOptions({ type: User })
  class People {
    @Tool('Rows.') rows() {
      return [ROW];
    }
    @Tool('Staff.') @SerializeOptions({ groups: ['admin'], excludePrefixes: ['_'] }) staff() {
      return new Staff();
    }
    @Tool('A cycle.') cycle() {
      return loop;
    }
  }
  const tools = await ToolManager.create({ toolsets: [People], onError() {} });
  expect(dataOf(await tools.call('rows'))).toEqual([SHOWN]);
  expect(dataOf(await tools.call('staff'))).toEqual({ ...SHOWN, salary: 10 });
  expect(codeOf(await tools.call('cycle'))).toBe('INVALID_RESULT');
});

describe('a result with `returns`', () => {
  class Row {
    @IsInt() id!: number;
    @Expose() passwordHash?: unknown;
  }
  test.each<[string, unknown, object]>([
    ['a loose object', z.looseObject({ id: z.int() }), SHOWN],
    ['a record', z.record(z.string(), z.unknown()), SHOWN],
    ['anything', z.unknown(), SHOWN],
    ['a free-form object', { type: 'object' }, SHOWN],
    [
      'a schema that names it',
      z.object({ id: z.int(), passwordHash: z.string().optional() }),
      { id: 7 },
    ],
    ['another class that names it', Row, { id: 7 }],
  ])("%s doesn't bring back an excluded field", async (_name, returns, expected) => {
    class Written extends User {
      toJSON() {
        return Object.assign({}, this);
      }
    }
    for (const user of [new User(), new Written()])
      expect(await shown(user, returns)).toEqual(expected);
  });

  test("a misfit's details don't quote an excluded field", async () => {
    const result = await resultOf(new User(), z.object({ passwordHash: z.int() }));
    expect(codeOf(result)).toBe('INVALID_RESULT');
    expect(result.errors.join()).toContain('passwordHash');
    expect(result.errors.join()).not.toContain('HASH');
  });

  test("a schema gets the entity's masked value, under either of its names", async () => {
    class Card {
      @Expose({ name: 'pan' }) @Transform(({ value }) => `*${value.slice(-2)}`) number = '4242';
    }
    expect(await shown(new Card(), z.object({ number: z.string() }))).toEqual({ number: '*42' });
    expect(await shown(new Card(), z.object({ pan: z.string() }))).toEqual({ pan: '*42' });
  });
});

describe('`returns` with a class that was compiled for ES2021, which defines no fields', () => {
  test('one with no rules keeps all but its excluded fields, and start-up says so', async () => {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    class Entity {}
    Exclude()(Entity.prototype, 'passwordHash');
    for (const value of [ROW, Object.assign(new Entity(), ROW)])
      expect(await shown(value, Entity)).toEqual(SHOWN);
    expect(warned.mock.calls).toEqual([[expect.stringMatching(/Entity.*keeps every field/)]]);
  });

  test('one that OmitType made never gives the omitted field, and says what it left out', async () => {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    class Entity {}
    class Public extends OmitType(Entity, ['passwordHash'] as never) {}
    for (const type of [Public, class Patch extends PartialType(Public) {}])
      expect((await resultOf(ROW, type)).content).not.toContain('HASH');
    expect(warned).toHaveBeenCalledWith(expect.stringMatching(/Public.*`id` was left out/));
  });

  test('one with some rules says once that it dropped a field', async () => {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    class Entity {}
    IsInt()(Entity.prototype, 'id');
    Exclude()(Entity.prototype, 'passwordHash');
    expect(await shown({ id: 7, passwordHash: 'HASH' }, Entity)).toEqual({ id: 7 });
    expect(warned).not.toHaveBeenCalled();
    for (let round = 0; round < 2; round++) expect(await shown(SHOWN, Entity)).toEqual({ id: 7 });
    expect(warned.mock.calls).toEqual([[expect.stringMatching(/Entity.*`name` was left out/)]]);
  });
});
