// What a person approved is what runs.
import { randomUUID } from 'node:crypto';
import { MemoryStore, ToolError } from 'decotool';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { faultyStore } from '../faults/faulty-store.js';
import { codeOf, managerOf, tool } from '../manager/kit.js';

const cents = z.number().transform((euros) => Math.round(euros * 100));
const line = z.object({ amount: cents, note: z.string() });

async function asking(parameters: object, text: string, policy = {}, options = {}) {
  const run = vi.fn((_args: any) => 'Paid.');
  const tools = await managerOf(
    [tool('pay', run, { parameters, approval: true, ...policy })],
    options,
  );
  await tools.callTools([{ id: 'c', function: { name: 'pay', arguments: text } }]);
  const [approval] = await tools.pendingApprovals();
  const decide = (args?: object | string) => tools.decide(approval!.id, { approve: true, args });
  return { tools, run, shown: approval!.args as any, decide };
}

describe('an edit transforms nothing again that it leaves alone', () => {
  const renoted = (item: object) => ({ ...item, note: 'new' });

  test.each([
    ['after a repair of the JSON', line, "{amount: 12.5, 'note': 'a',}", renoted],
    [
      'in a nested object',
      z.object({ line }),
      '{"line": {"amount": 12.5, "note": "a"}}',
      (args: any) => ({ line: renoted(args.line) }),
    ],
    [
      'in an object that came as text',
      z.object({ line }),
      JSON.stringify({ line: '{"amount": 12.5, "note": "a"}' }),
      (args: any) => ({ line: renoted(args.line) }),
    ],
    [
      'in a list that loses an item',
      z.object({ lines: z.array(line) }),
      '{"lines": [{"amount": 1, "note": "a"}, {"amount": 2, "note": "b"}, {"amount": 3, "note": "c"}]}',
      (args: any) => ({ lines: [args.lines[2], renoted(args.lines[1])] }),
    ],
    [
      'beside a default that is made anew',
      line.extend({ id: z.string().default(randomUUID) }),
      '{"amount": 1, "note": "a"}',
      renoted,
    ],
  ])('%s', async (_name, parameters, text, edit) => {
    const { run, shown, decide } = await asking(parameters, text);
    expect(codeOf(await decide(edit(shown)))).toBe('ok');
    expect(run.mock.calls[0]![0]).toEqual(edit(shown));
  });

  test('or else it is shown again', async () => {
    const parameters = z.object({ amount: z.number().prefault(5).pipe(cents), note: z.string() });
    const { tools, run, shown, decide } = await asking(parameters, '{"note": "a"}');
    expect([codeOf(await decide(renoted(shown))), run.mock.calls]).toEqual([
      'APPROVAL_REQUIRED',
      [],
    ]);
    expect(await tools.pendingApprovals()).toMatchObject([{ args: { note: 'new' } }]);
  });
});

test('defaults and transforms that come out anew run as they were shown', async () => {
  let day = 0;
  const parameters = z.object({
    amount: cents,
    reference: z.string().default(randomUUID),
    at: z.coerce.date().default(() => new Date(++day)),
    due: z.string().transform((text) => (text === 'tomorrow' ? `day ${++day}` : text)),
  });
  const { run, shown, decide } = await asking(parameters, '{"amount": 12.5, "due": "tomorrow"}');
  expect(codeOf(await decide())).toBe('ok');
  expect(run.mock.calls[0]![0]).toEqual({ ...shown, at: new Date(shown.at) });
});

test.each([
  ['has changed', () => 9000],
  ['is now refused', (note: string) => (note === 'a' ? new ToolError('GONE', 'No.') : 9000)],
])('an edit whose shown preview %s becomes a new request', async (_name, later) => {
  let quote = (_note: string): unknown => 1000;
  const { tools, run, decide } = await asking(z.object({ note: z.string() }), '{"note": "a"}', {
    check: ({ note }: any) => quote(note),
  });
  quote = later;
  expect([codeOf(await decide({ note: 'b' })), run.mock.calls]).toEqual(['APPROVAL_REQUIRED', []]);
  const [again] = await tools.pendingApprovals();
  expect(again).toMatchObject({ args: { note: 'b' }, preview: 9000 });
  expect((await tools.decide(again!.id, { approve: true })).content).toMatch(
    /^Paid.*changed the arguments/s,
  );
});

test('an edit that is too large or too deep is refused, and the request stays', async () => {
  const { tools, decide } = await asking(
    { type: 'object' },
    '{}',
    {},
    { limits: { argumentBytes: 50_000 } },
  );
  const circle: any = {};
  circle.self = circle;
  for (const args of [
    { text: 'x'.repeat(60_000) },
    `{"a":${'['.repeat(20_000)}${']'.repeat(20_000)}}`,
    circle,
  ])
    expect(codeOf(await decide(args))).toBe('LIMIT_EXCEEDED');
  expect(await tools.pendingApprovals()).toHaveLength(1);
});

test.each([
  [true, 'ok', []],
  [false, 'OUTCOME_UNKNOWN', ['b']],
])(
  'an idempotent call whose preview changed in a crash asks again (approve: %s)',
  async (approve, code, left) => {
    const store = new MemoryStore();
    const fault = { at: Infinity, kind: 'dies before it' as const };
    const dying = faultyStore(store, fault);
    const unsent = ['a', 'b'];
    const sending = (run: () => unknown) =>
      tool('send', run, { effect: 'idempotent', approval: true, check: () => unsent });
    const first = await managerOf(
      [sending(() => (unsent.shift(), (fault.at = dying.operations.length)))],
      { store: dying.store },
    );
    await first.call('send');
    const [{ id }] = (await first.pendingApprovals()) as [any];
    void first.decide(id, { approve: true });
    await dying.died;

    const tools = await managerOf([sending(() => unsent.splice(0))], { store });
    expect(codeOf(await tools.decide(id, { approve: true }))).toBe('APPROVAL_REQUIRED');
    const [again] = await tools.pendingApprovals();
    expect(again!.preview).toEqual(['b']);
    expect([codeOf(await tools.decide(again!.id, { approve })), unsent]).toEqual([code, left]);
  },
);
