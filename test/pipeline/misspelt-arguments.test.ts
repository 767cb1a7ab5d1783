import { inspect } from 'node:util';
import { Expose, Type } from 'class-transformer';
import { IsInt, IsOptional, ValidateNested } from 'class-validator';
import { Args, Param, Tool, Toolset } from 'decotool';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { codeOf, managerOf, tool } from '../manager/kit.js';

class Line {
  @IsInt() amount!: number;
}
class Refund {
  @IsInt() amount!: number;
  @IsOptional() @IsInt() fee?: number;
  @ValidateNested() @Type(() => Line) line!: Line;
}
const line = { type: 'object', properties: { amount: { type: 'integer' } } };
const ARGS = { amount: 999_999, line: { amount: 1 } };
const over = (field: string) => (args: any) => args[field] > 1000;

describe.each([
  ['a class', Refund],
  [
    'Zod',
    z.object({
      amount: z.number(),
      fee: z.number().optional(),
      line: z.object({ amount: z.number() }),
    }),
  ],
  [
    'a JSON Schema',
    { type: 'object', properties: { ...line.properties, fee: { type: 'integer' }, line } },
  ],
])('with arguments from %s', (_name, parameters) => {
  const budget = { limit: 1, windowMs: 1 };

  test.each([
    ['approval', { approval: ({ cents }: any) => cents > 1000 }],
    ['approval, through a helper', { approval: over('cents') }],
    ['approval, in a nested object', { approval: (args: any) => args.line.cents > 1000 }],
    [
      'approval, which catches the error',
      {
        approval: (args: any) =>
          Promise.resolve(args)
            .then(over('cents'))
            .catch(() => false),
      },
    ],
    ['once', { once: ({ cents }: any) => `key ${cents}` }],
    ['lock', { lock: ({ cents }: any) => `key ${cents}` }],
    ['amount', { budget: { ...budget, amount: ({ cents }: any) => cents ?? 0 } }],
    ['per', { budget: { ...budget, per: ({ cents }: any) => `key ${cents}` } }],
    ['check', { check: ({ cents }: any) => ({ cents }) }],
  ])('a misspelt name in %s stops the call', async (_option, policy) => {
    const run = vi.fn();
    const tools = await managerOf([tool('refund', run, { parameters, ...policy })]);
    expect(codeOf(await tools.call('refund', ARGS))).toBe('INTERNAL_ERROR');
    expect(String(tools.errors)).toMatch(/reads `(line\.)?cents`.*amount/);
    expect(run).not.toHaveBeenCalled();
  });

  test('a callback may read an absent optional argument, and log or copy them all', async () => {
    const approval = (args: any) => {
      expect([JSON.parse(JSON.stringify(args)), structuredClone(args)]).toEqual([ARGS, ARGS]);
      expect(inspect(args)).toContain('999999');
      expect(args instanceof Refund).toBe(parameters === Refund);
      return args.fee > 0;
    };
    const tools = await managerOf([tool('refund', () => 1, { parameters, approval })]);
    expect([codeOf(await tools.call('refund', ARGS)), tools.errors]).toEqual(['ok', []]);
  });
});

test('a renamed field is known by the name that the tool sees', async () => {
  class Renamed {
    @Expose({ name: 'order_id' }) @IsInt() orderId!: number;
  }
  const tools = await managerOf(
    ['orderId', 'order_id'].map((name) =>
      tool(name, () => 1, { parameters: Renamed, approval: over(name) }),
    ),
  );
  const codes = [
    codeOf(await tools.call('orderId', { order_id: 1 })),
    codeOf(await tools.call('order_id', { order_id: 1 })),
  ];
  expect(codes).toEqual(['ok', 'INTERNAL_ERROR']);
});

test('a schema that allows other names lets a callback read them', async () => {
  const parameters = { ...line, additionalProperties: true };
  const tools = await managerOf([tool('refund', () => 1, { parameters, approval: over('cents') })]);
  expect(codeOf(await tools.call('refund', { amount: 1 }))).toBe('ok');
});

describe.each(['toolset', 'defaults'])('a callback of the %s', (level) => {
  test.each([
    ['may read what any of its tools has', 'amount', ['APPROVAL_REQUIRED', 'ok']],
    ['fails on what none has', 'cents', ['INTERNAL_ERROR', 'INTERNAL_ERROR']],
  ])('%s', async (_name, field, codes) => {
    const policy = { approval: over(field) };
    @Toolset(level === 'toolset' ? policy : {})
    class Refunds {
      @Tool('Refunds.') refund(@Args() _refund: Refund) {}
      @Tool('Looks.') status(@Param('order') _order: string) {}
    }
    const tools = await managerOf([Refunds], { defaults: level === 'defaults' ? policy : {} });
    expect([
      codeOf(await tools.call('refund', ARGS)),
      codeOf(await tools.call('status', { order: 'A' })),
    ]).toEqual(codes);
  });
});
