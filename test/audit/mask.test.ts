import { createWorker, MemoryStore, ToolError, Tool, Toolset, Param } from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { decideAll, dropped, job } from '../jobs/kit.js';
import { codeOf, managerOf, tool } from '../manager/kit.js';
import { audited, dump } from './kit.js';

const SECRET = 'hunter2-"x"';
const TELLTALE = /hunter2|4711/;
const ARGS = { user: 'ann', password: SECRET };
const SHOWN = { user: 'ann', password: '[masked]' };
const object = (properties: object) => ({
  type: 'object',
  properties,
  additionalProperties: false,
});
const parameters = object({
  user: { type: 'string' },
  password: { type: 'string', maxLength: 20 },
  cards: { type: 'array', items: object({ name: { type: 'string' }, pin: { type: 'integer' } }) },
});
const MASKED = { parameters, mask: ['password', 'cards.pin'] };
const password = (args: any) => args.password;

afterEach(() => void vi.useRealTimers());

const ENDINGS = {
  succeeds: (tools: any) => decideAll(tools),
  'is denied': (tools: any) => decideAll(tools, { approve: false }),
  'is edited': (tools: any) => decideAll(tools, { approve: true, args: { ...SHOWN, user: 'al' } }),
  fails: (tools: any) => decideAll(tools, { approve: true, args: { ...SHOWN, user: 'nobody' } }),
  expires(tools: any) {
    vi.setSystemTime(Date.now() + 2 * 86_400_000);
    return createWorker({ tools }).runDue();
  },
};

test.for(
  Object.keys(ENDINGS).flatMap((ending) =>
    [{}, { durable: true }].flatMap((kind) =>
      [true, false].map((audit) => [ending as keyof typeof ENDINGS, kind, audit] as const),
    ),
  ),
)(
  'a masked value is never shown, and is gone once a call %s (%o, audit: %s)',
  async ([ending, kind, audit]) => {
    const [store, ran] = [new MemoryStore(), [] as string[]];
    const run = (args: any) => {
      ran.push(args.password);
      if (args.user === 'nobody') throw new ToolError('NO', `${args.password} is wrong.`);
    };
    const check = (args: any) => ({ note: `Sets ${args.password}.` });
    const policy = { ...MASKED, ...kind, approval: true, once: password, lock: password, check };
    const tools = await managerOf([tool('set', run, policy)], { store, audit });
    await tools.call('set', ARGS);
    const [asked] = await tools.pendingApprovals();
    expect(asked).toMatchObject({ args: SHOWN, preview: { note: 'Sets [masked].' } });
    await ENDINGS[ending](tools);
    expect(ran).toEqual(/denied|expires/.test(ending) ? [] : [SECRET]);
    const shown = [
      await tools.findApproval(asked!.id),
      await tools.listJobs(),
      await tools.audit(),
    ];
    expect(JSON.stringify(shown) + (await dump(store))).not.toMatch(TELLTALE);
  },
);

test('an edit keeps each value whose mask it sends back, though the items have moved', async () => {
  const tools = await audited([tool('set', (args) => args, { ...MASKED, approval: true })]);
  const cards = [1, 2, 3].map((pin) => ({ name: `card ${pin}`, pin }));
  await tools.call('set', { ...ARGS, cards });
  const [{ id, args }] = (await tools.pendingApprovals()) as any;
  const edit = { ...args, password: 'another', cards: [args.cards[2], args.cards[1]] };
  expect(await tools.decide(id, { approve: true, args: JSON.stringify(edit) })).toMatchObject({
    data: { password: 'another', cards: [cards[2], cards[1]] },
  });
  expect(JSON.stringify(await tools.audit())).not.toContain('another');
});

test.for([
  { password: SECRET.repeat(2) },
  { password: SECRET.repeat(20) },
  { password: 4711 },
  { pasword: SECRET },
  { cards: [{ pin: '4711' }] },
  { cards: [{ pin: 'hunter2' }] },
  { cards: '[{"pin": "hunter2"}]' },
  { cards: { pin: '4711' } },
  '{"password": hunter2 !}',
  '"hunter2"',
])('no error or repair quotes a masked value in %j', async (args) => {
  const quotes = async (mask?: string[]) => {
    const tools = await managerOf([tool('set', () => 1, { parameters, mask })]);
    const text = typeof args === 'string' ? args : JSON.stringify(args);
    return JSON.stringify(await tools.callTools([{ id: 'c', name: 'set', arguments: text }]));
  };
  expect(await quotes(MASKED.mask)).not.toMatch(TELLTALE);
});

test.for(['1', 'call', 'the'])(
  "the masked value %j leaves the manager's own sentences whole, which would give it away",
  async (value) => {
    const said = async (mask?: string[]) => {
      const args = { password: value };
      const policy = { parameters, mask };
      const approvers = { roles: ['finance'], count: 2 };
      const tools = await managerOf([
        tool('vote', () => 1, { ...policy, approval: true, approvers }),
        tool('lost', dropped, { ...policy, once: password }),
        tool('spend', () => 1, {
          ...policy,
          budget: { limit: 1, windowMs: 1000, amount: () => 2 },
        }),
        tool('hidden', () => 1, { ...policy, roles: ['admin'] }),
        job('nap', (_, { sleep }) => sleep('nap', 60_000), policy),
      ]);
      const results = [];
      for (const name of ['vote', 'lost', 'lost', 'spend', 'hidden', 'nap'])
        results.push(await tools.call(name, args));
      const as = { id: 'fay', roles: ['finance'] };
      const [asked] = await tools.pendingApprovals();
      results.push(await tools.decide(asked!.id, { approve: true, as }));
      return results.map(({ content }) => content);
    };
    expect(await said(['password'])).toEqual(await said());
  },
);

const quote = (code: string) => Promise.reject(new ToolError(code, SECRET, { suggestion: SECRET }));

test.for([
  ['OUTCOME_UNKNOWN', tool('set', () => quote('TIMEOUT'), MASKED)],
  [
    'MAX_RETRIES_EXCEEDED',
    tool('set', () => quote('RATE_LIMITED'), { ...MASKED, retry: { retries: 1, baseDelayMs: 0 } }),
  ],
  ['OUTCOME_UNKNOWN', job('set', (_, { step }) => step(SECRET, () => quote('TIMEOUT')), MASKED)],
  [
    'PARTLY_DONE',
    job('set', (_, { step }) => step(SECRET, () => 1).then(() => quote('NO')), MASKED),
  ],
  ['PARTLY_DONE', job('set', (_, { step }) => step(SECRET, () => ({ [SECRET]: quote })), MASKED)],
] as const)("%s masks the tool's words that it quotes (%#)", async ([code, set]) => {
  const result = await (await managerOf([set])).call('set', ARGS);
  expect(codeOf(result)).toBe(code);
  expect(result.content).toContain('[masked]');
  expect(result.content).not.toMatch(TELLTALE);
});

test('an error still quotes the other arguments', async () => {
  const tools = await managerOf([tool('set', () => 1, MASKED)]);
  expect(
    (await tools.call('set', { user: [], password: 'a', cards: [{ name: {} }] })).content,
  ).toContain('got an array of 0');
});

test('an unknown call is reconciled with its real value, and listed without it', async () => {
  const store = new MemoryStore();
  const reconcile = (args: any) => ({ happened: args.password === SECRET });
  const tools = await audited([tool('set', dropped, { ...MASKED, once: password, reconcile })], {
    store,
  });
  await tools.call('set', ARGS);
  expect(await tools.unknownOutcomes()).toMatchObject([{ args: SHOWN, key: '[masked]' }]);
  expect(await tools.reconcile()).toMatchObject({ happened: 1 });
  expect(await dump(store)).not.toMatch(TELLTALE);
  expect(codeOf(await tools.call('set', ARGS))).toBe('ALREADY_DONE');
});

test('a job passes a masked value to its child across a wait, and neither keeps it', async () => {
  const store = new MemoryStore();
  const child = tool('set', (args) => args.password === SECRET, { ...MASKED, approval: true });
  const parent = job('enrol', (args, { call }) => call('set', 'set', args), MASKED);
  const tools = await audited([parent, child], { store });
  await tools.call('enrol', ARGS);
  expect(JSON.stringify([await tools.pendingApprovals(), await tools.listJobs()])).not.toMatch(
    TELLTALE,
  );
  await decideAll(tools);
  expect(await tools.call('enrol', ARGS)).toMatchObject({ data: true });
  expect(await dump(store)).not.toMatch(TELLTALE);
});

test('a mask that a deploy adds covers the calls that were stored before it', async () => {
  const [store, ran] = [new MemoryStore(), [] as string[]];
  const deploy = (policy: object) => [
    tool('set', (args) => void ran.push(args.password), { ...policy, approval: true }),
    tool('lose', dropped, { ...policy, once: () => 'key' }),
    job('nap', (_args, { sleep }) => sleep('nap', 60_000), policy),
    job('drop', (_args, { step }) => step('send', dropped), policy),
  ];
  const old = await managerOf(deploy({ parameters }), { store });
  for (const { name } of old.describeTools()) await old.call(name, ARGS);
  const tools = await audited(deploy(MASKED), { store });
  const shown = [tools.pendingApprovals(), tools.unknownOutcomes(), tools.listJobs()];
  expect(JSON.stringify(await Promise.all(shown))).not.toMatch(TELLTALE);

  await decideAll(tools, { approve: true, args: { ...SHOWN, user: 'al' } });
  for (const { id } of await tools.unknownOutcomes())
    await tools.resolveOutcome(id, { happened: true });
  for (const { id } of await tools.listJobs()) await tools.cancelJob(id);
  expect(ran).toEqual([SECRET]);
  expect(await dump(store)).not.toMatch(TELLTALE);
});

const refuse = (args: any) => Promise.reject(new ToolError('NO', `${args.password} is wrong.`));

test.for([
  ['a step that fails', (args: any, { step }: any) => step('set', () => refuse(args))],
  [
    'an undo that fails',
    (args: any, { step }: any) =>
      step('set', () => 1, { undo: () => refuse(args) }).then(() => refuse(args)),
  ],
  ['a background call that fails', refuse, { durable: undefined, background: true }],
  ['a child that fails', (args: any, { call }: any) => call('child', 'child', args)],
] as const)('no masked value is kept from the error of %s', async ([, run, kind]) => {
  const store = new MemoryStore();
  const list = [job('set', run, { ...MASKED, ...kind }), tool('child', refuse, MASKED)];
  const tools = await audited(list, { store });
  const first = await tools.call('set', ARGS);
  const last = await tools.resumeJob((await tools.listJobs())[0]!.id);
  expect(last.content).toContain('[masked] is wrong.');
  expect(first.content + (await dump(store))).not.toMatch(TELLTALE);
});

test("a toolset's mask adds to the defaults, and covers the tools that have the argument", async () => {
  @Toolset({ mask: ['pin'] })
  class Cards {
    @Tool({ description: 'Unlocks a card.' })
    unlock(@Param('pin') pin: string, @Param('code') code: string) {
      return pin === code;
    }
    @Tool({ description: 'Blocks a card.' })
    block(@Param('card') card: string) {
      return card;
    }
  }
  const tools = await managerOf([], { toolsets: [Cards], defaults: { mask: ['code'] } });
  expect(tools.describeTools().map(({ policy }) => policy.mask)).toEqual([
    ['code', 'pin'],
    undefined,
  ]);
});

test.for([
  [
    { mask: ['pasword'] },
    {},
    "`mask` names `pasword`, which isn't an argument. The arguments are: user",
  ],
  [{ mask: ['cards.cvc'] }, {}, '`mask` names `cards.cvc`'],
  [{ mask: 'password' }, {}, '`mask` must be a list'],
  [{}, { mask: ['token'] }, '`defaults`: `mask` names `token`'],
] as const)('%o with the defaults %o is refused', async ([policy, defaults, words]) => {
  const create = async () =>
    managerOf([tool('set', () => 1, { parameters, ...policy })], { defaults });
  await expect(create()).rejects.toThrow(words);
});
