import { setImmediate } from 'node:timers/promises';
import { defineTool, ToolManager } from 'decotool';
import { describe, expect, test } from 'vitest';
import { DRIVERS, type Call, type Seen } from './drivers.js';

const order = {
  type: 'object',
  properties: { order: { type: 'integer' } },
  required: ['order'],
  additionalProperties: false,
};

async function shop() {
  const effects: string[] = [];
  let onHang = (_signal: AbortSignal): void => {};
  const hanging = new Promise<AbortSignal>((resolve) => (onHang = resolve));
  const hang = (_args: unknown, { signal }: { signal: AbortSignal }) => {
    onHang(signal);
    return new Promise(() => {});
  };
  const effect = (name: string) => () => `${name} ${effects.push(name)}`;
  const description = 'A tool.';
  const tools = await ToolManager.create({
    onError: () => {},
    tools: [
      defineTool({
        name: 'increment',
        description,
        parameters: { type: 'object', properties: { crash: { type: 'boolean' } } },
        state: { count: 0 },
        async run({ crash }, { state }) {
          const before = state.count;
          await setImmediate();
          state.count = before + 1;
          if (crash) throw new Error('password=hunter2');
          return state.count;
        },
      }),
      defineTool({
        name: 'stall',
        description,
        effect: 'read',
        retry: false,
        timeoutMs: 20,
        run: hang,
      }),
      defineTool({ name: 'wait', description, effect: 'read', timeoutMs: 600_000, run: hang }),
      defineTool({
        name: 'refund',
        description,
        parameters: order,
        once: (args) => JSON.stringify(args.order),
        run: effect('refund'),
      }),
      defineTool({ name: 'wipe', description, roles: ['admin'], run: effect('wipe') }),
      defineTool({ name: 'pay', description, approval: true, run: effect('pay') }),
      defineTool({
        name: 'echo-call',
        description,
        parameters: order,
        run: (args, { callId, session, principal }) => [args, callId, session, principal?.id],
      }),
    ],
  });
  return { tools, effects, hanging };
}

const codeOf = (seen?: Seen): unknown => JSON.parse(seen!.content).error.code;

describe.each(DRIVERS)('inside $name', (driver) => {
  test('100 parallel increments give 100', async () => {
    const { tools } = await shop();
    const seen = await driver.run(tools, Array<Call>(100).fill(['increment']));
    const counts = seen.map(({ content }) => Number(content)).sort((a, b) => a - b);
    expect(counts).toEqual(Array.from({ length: 100 }, (_, index) => index + 1));
    expect(seen.some(({ failed }) => failed)).toBe(false);
  });

  test('a tool that throws leaves no state, and its exception stays hidden', async () => {
    const { tools } = await shop();
    const [crashed] = await driver.run(tools, [['increment', { crash: true }]]);
    expect(codeOf(crashed)).toBe('INTERNAL_ERROR');
    expect(crashed?.content).not.toContain('hunter2');
    expect(crashed?.failed).toBe(driver.marksFailures ? true : undefined);
    expect(await driver.run(tools, [['increment']])).toMatchObject([{ content: '1' }]);
  });

  test('a hung tool times out, and the call beside it is answered', async () => {
    const [stalled, other] = await driver.run((await shop()).tools, [['stall'], ['increment']]);
    expect([codeOf(stalled), other?.content]).toEqual(['TIMEOUT', '1']);
  });

  test('a repeated refund happens once', async () => {
    const { tools, effects } = await shop();
    const refund: Call = ['refund', { order: 7 }];
    const seen = [
      ...(await driver.run(tools, [refund, refund])),
      ...(await driver.run(tools, [refund])),
    ];
    expect(seen.map(({ content }) => content)).toEqual(Array(3).fill('refund 1'));
    expect(effects).toEqual(['refund']);
  });

  test('a tool that needs a role runs only for a principal who has it', async () => {
    const { tools, effects } = await shop();
    const guest = { principal: { id: 'guest' } };
    expect(driver.listed(tools, guest).map(({ name }) => name)).not.toContain('wipe');
    // Some frameworks reject the run for a tool that they weren't given.
    await driver
      .run(tools, [['wipe']], guest)
      .catch((error) => expect(String(error)).toContain('wipe'));
    expect(effects).toEqual([]);
    await driver.run(tools, [['wipe']], { principal: { id: 'root', roles: ['admin'] } });
    expect(effects).toEqual(['wipe']);
  });

  test('a call that needs approval runs only when it is decided', async () => {
    const { tools, effects } = await shop();
    const [asked] = await driver.run(tools, [['pay']], { session: 'a' });
    expect([codeOf(asked), effects]).toEqual(['APPROVAL_REQUIRED', []]);
    const [approval] = await tools.pendingApprovals({ session: 'a' });
    await tools.decide(approval!.id, { approve: true });
    expect(effects).toEqual(['pay']);
  });

  test('the manager repairs the arguments, and the tool gets the call id and the scope', async () => {
    const scope = { session: 's', principal: { id: 'u' } };
    const [seen] = await driver.run((await shop()).tools, [['echo-call', { order: '7' }]], scope);
    expect(JSON.parse(seen!.content)).toEqual([{ order: 7 }, 'call_0', 's', 'u']);
  });

  test("the model reads the manager's own words about bad arguments", async () => {
    const { tools } = await shop();
    const [seen] = await driver.run(tools, [['refund', { ordr: 7 }]]);
    expect(seen?.content).toBe((await tools.call('refund', { ordr: 7 })).content);
  });

  test('`only` narrows the tools, which keep their names and schemas', async () => {
    const listed = driver.listed((await shop()).tools, { only: ['echo-*'] });
    expect(listed).toEqual([{ name: 'echo-call', schema: order }]);
  });

  test("aborting the run aborts the tool's signal", async () => {
    const { tools, hanging } = await shop();
    const controller = new AbortController();
    const running = driver.run(tools, [['wait']], { signal: controller.signal });
    const signal = await hanging;
    expect(signal.aborted).toBe(false);
    controller.abort();
    await Promise.allSettled([running]);
    await expect.poll(() => signal.aborted).toBe(true);
  });
});

test.each(DRIVERS)(
  '$name refuses a scope that would land in the default session',
  async (driver) => {
    const tools = await ToolManager.create();
    expect(() => driver.listed(tools, 'alice' as never)).toThrow('A scope must be an object');
    expect(() => driver.listed(tools, { sesion: 'alice' } as never)).toThrow('`session`?');
  },
);
