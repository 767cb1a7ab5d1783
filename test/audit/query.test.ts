import { MemoryStore, type AuditEntry, type AuditQuery, type Store } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import fc from 'fast-check';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { tool } from '../manager/kit.js';
import { ANN, audited, dump, story, watched } from './kit.js';

const START = Date.parse('2026-03-01');
const SUBJECTS = ['A', 'a', 'A:1', 'x'.repeat(400), '\0\ud800%'];
const USERS = [
  undefined,
  { id: 'ann' },
  { id: 'ann', tenant: 'acme' },
  { id: 'bob', tenant: 'acme' },
];
const subject = ({ about }: any) => about;
const TOOLS = [
  tool('send', () => 1, { subject }),
  tool('pay', () => 1, { subject, approval: true }),
];

const STORES: Record<string, () => Store> = {
  memory: () => new MemoryStore(),
  SQLite() {
    const store = new SqliteStore(':memory:');
    onTestFinished(() => store.close());
    return store;
  },
  'a store that ignores ranges': () => watched(undefined, { ignoresRanges: true }).store,
};

afterEach(() => void vi.useRealTimers());

function passes(entry: AuditEntry, query: AuditQuery): boolean {
  const { principal, person, tenant, since, until } = query;
  return (
    (['subject', 'tool'] as const).every((name) => (query[name] ?? entry[name]) === entry[name]) &&
    (!principal || JSON.stringify(principal) === JSON.stringify(entry.principal)) &&
    (!person || person === entry.by || person === entry.principal?.id) &&
    (!tenant || tenant === entry.principal?.tenant) &&
    entry.at >= new Date(since ?? entry.at) &&
    entry.at <= new Date(until ?? entry.at)
  );
}

test.for(Object.keys(STORES))(
  'on %s, the pages of any query add up to its entries',
  async (kind) => {
    const made: AuditEntry[] = [];
    const audit = { onEntry: (entry: AuditEntry) => made.unshift(entry) };
    const tools = await audited(TOOLS, { store: STORES[kind]!(), audit });
    const calls = fc.tuple(fc.constantFrom(...SUBJECTS), fc.constantFrom(...USERS), fc.nat(3));
    for (const [index, [about, principal, pick]] of fc
      .sample(calls, { seed: 1, numRuns: 120 })
      .entries()) {
      vi.setSystemTime(START + (index >> 2));
      const result = await tools.call(pick === 0 ? 'pay' : 'send', { about }, { principal });
      if (!result.success)
        await tools.decide(result.error.approvalId!, { approve: true, by: 'bob' });
    }
    expect(await tools.audit()).toEqual(made.slice(0, 100));

    const time = fc.nat(30).map((ms) => new Date(START + ms));
    const filters = {
      subject: fc.constantFrom(...SUBJECTS),
      principal: fc.constantFrom(...USERS),
      person: fc.constantFrom('ann', 'bob'),
      tenant: fc.constantFrom('acme', 'other'),
      tool: fc.constantFrom('send', 'pay'),
      since: time,
      until: time,
    };
    const queries = fc.subarray(Object.entries(filters), { maxLength: 3 });
    const sample = fc.sample(
      queries.chain((some) => fc.record(Object.fromEntries(some)) as fc.Arbitrary<AuditQuery>),
      { seed: 2, numRuns: 30 },
    );
    for (const query of sample) {
      const ids: string[] = [];
      for (let page; page?.length !== 0; ids.push(...page.map(({ id }) => id)))
        page = await tools.audit({ ...query, limit: 70, before: ids.at(-1) });
      expect(ids, JSON.stringify(query)).toEqual(
        made.filter((entry) => passes(entry, query)).map(({ id }) => id),
      );
    }
    await tools.close();
  },
);

test('a page reads no more of a long log, and other listings read none of it', async () => {
  const { store, seen } = watched();
  const tools = await audited(TOOLS, { store });
  const fill = async (about: string, count: number) => {
    for (let left = count; left > 0; left--) await tools.call('send', { about }, ANN);
  };
  const cost = async (work: () => Promise<unknown>) => {
    Object.assign(seen, { rows: 0, operations: [] });
    await work();
    return seen.rows + seen.operations.length;
  };
  const queries = [
    {},
    { subject: 'A' },
    { subject: 'A', tool: 'send' },
    { principal: ANN.principal },
  ];
  const costs = async () => {
    const all = [];
    for (const query of queries) all.push(await cost(() => tools.audit(query)));
    for (const list of ['unknownOutcomes', 'listJobs', 'pendingApprovals'] as const)
      all.push(await cost(() => tools[list]()));
    return [...all, await cost(() => tools.prune({ olderThanMs: 0 }))];
  };
  await fill('A', 60);
  await fill('B', 60);
  const before = await costs();
  await fill('B', 150);
  expect(await costs()).toEqual(before);
});

test.for([(at: Date) => at, (at: Date) => +at, (at: Date) => at.toISOString()])(
  'a time may be a date, a number or ISO text (%#)',
  async (form) => {
    const tools = await audited(TOOLS);
    await tools.call('send', { about: 'old' }, ANN);
    const between = form(new Date(Date.now() + 30_000));
    vi.setSystemTime(Date.now() + 60_000);
    await tools.call('send', { about: 'new' }, ANN);
    const found = async (query: AuditQuery) => (await tools.audit(query)).map((one) => one.subject);
    expect(await found({ since: between })).toEqual(['new', 'new']);
    expect(await found({ until: between })).toEqual(['old', 'old']);
    expect(await found({ until: form(new Date(0)) })).toEqual([]);
  },
);

test('entries outlive their session and prune, until they are older than auditOlderThanMs', async () => {
  const store = STORES['SQLite']!();
  const tools = await audited([...TOOLS, tool('once', () => 1, { once: subject })], { store });
  for (let count = 0; count < 260; count++) await tools.call('send', { about: 'old' }, ANN);
  vi.setSystemTime(Date.now() + 60_000);
  await tools.call('once', { about: 'new' }, ANN);
  await tools.deleteSession(ANN);
  expect(await tools.prune({ olderThanMs: 0 })).toEqual({ sessions: 0, receipts: 1 });
  expect(await tools.audit({ limit: Infinity })).toHaveLength(522);

  await tools.prune({ olderThanMs: 0, auditOlderThanMs: 30_000 });
  expect(await story(tools)).toEqual(['once started', 'once succeeded']);
  await tools.prune({ olderThanMs: 0, auditOlderThanMs: 0 });
  expect(await dump(store)).not.toContain('audit:');
  await expect(tools.prune({ olderThanMs: 0, auditOlderThanMs: -1 })).rejects.toThrow('0 or more');
});

test.for([
  [{ subjet: 'A' }, 'Did you mean `subject`?'],
  [{ principal: 'ann' }, '`principal` must be a user'],
  [{ tenant: null }, '`tenant` must be a string'],
  [{ since: new Date('never') }, '`since` must be a valid Date'],
  [{ until: '7' }, '`until` must be a valid Date'],
  [{ limit: 0 }, '`limit` must be a positive integer'],
  [{ before: 'x' }, '`before` must be the id'],
] as const)('the query %o is refused', async ([query, words]) => {
  await expect((await audited([])).audit(query as any)).rejects.toThrow(words);
});
