import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MemoryStore, Param, State, Tool, ToolError, Toolset, type Middleware } from 'decotool';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../scratch-folder.js';
import { chatCall, codeOf, dataOf, gate, managerOf, sleep, tool } from '../manager/kit.js';

const SHARED_DEFAULT = { tags: ['new'] };

class Book {
  count = 0;
  log: string[] = [];
  nested = SHARED_DEFAULT;
  when = new Date(0);
  note?: string = 'none';

  get size() {
    return this.log.length;
  }
}

@Toolset({ name: 'book' })
class Books {
  @Tool('Adds one.')
  async increment(@State() book: Book) {
    const before = book.count;
    await sleep();
    return (book.count = before + 1);
  }

  @Tool('Appends a line.')
  append(@Param('line') line: string, @State() book: Book) {
    book.log.push(line);
    return book.size;
  }

  @Tool('Reads it all.')
  read(@State() book: Book) {
    return book;
  }
}

/** A manager whose `change` tool runs `edit` on the same state. */
async function editing(edit: (book: any) => unknown, options = {}, policy = {}) {
  @Toolset()
  class Editor {
    @Tool({ description: 'Edits.', ...policy })
    change(@State({ key: 'book' }) book: Book) {
      return edit(book);
    }
  }
  return managerOf([Books, Editor], options);
}

describe('transactions', () => {
  test('100 parallel read-await-write calls give 100, across batches and managers that share a store', async () => {
    const store = new MemoryStore();
    const [one, two] = [await managerOf([Books], { store }), await managerOf([Books], { store })];
    await Promise.all([
      one.callTools(Array(50).fill(chatCall('increment'))),
      ...Array.from({ length: 50 }, () => two.call('increment')),
    ]);
    expect(dataOf(await one.call('read'))).toMatchObject({ count: 100 });
  });

  test('calls on one state keep their order behind a slow middleware', async () => {
    const slowFirst: Middleware = (call, next) =>
      sleep(30 - 10 * Number(call.id)).then(() => next());
    const tools = await managerOf([Books], { middleware: [slowFirst] });
    await tools.callTools(
      [0, 1, 2].map((n) => chatCall('append', n === 1 ? {} : { line: `${n}` }, `${n}`)),
    );
    expect(dataOf(await tools.call('read'))).toMatchObject({ log: ['0', '2'] });
  });

  test('a session belongs to its tenant, principal and name together, and sessions run side by side', async () => {
    const scopes = [
      {},
      { session: 'a' },
      { principal: { id: 'a' } },
      { principal: { id: 'a', tenant: 't' } },
      { principal: { id: 'a', tenant: '' } },
      { session: 'x'.repeat(999) },
    ];
    const everyone = gate();
    let arrived = 0;
    const tools = await editing(async (book) => {
      if (++arrived === scopes.length) everyone.open();
      await everyone.opened;
      return book.nested.tags.push('mine');
    });
    expect(
      (await Promise.all(scopes.map((scope) => tools.call('change', {}, scope)))).map(dataOf),
    ).toEqual(scopes.map(() => 2));
    expect(SHARED_DEFAULT.tags).toEqual(['new']);
  });

  test('a call that throws leaves no trace, nested values included', async () => {
    const tools = await editing((book) => {
      book.nested.tags.push('lost');
      book.when.setFullYear(2000);
      throw new ToolError('NO', 'No.');
    });
    const before = dataOf(await tools.call('read'));
    await tools.call('change');
    expect(dataOf(await tools.call('read'))).toEqual(before);
  });

  test('what is written after a timeout, or through `data`, is lost quietly', async () => {
    const [timedOut, wrote] = [gate(), gate()];
    const tools = await editing(
      (book) => timedOut.opened.then(() => (book.log.push('late'), wrote.open())),
      {},
      { timeoutMs: 1 },
    );
    await tools.call('change');
    timedOut.open();
    (dataOf(await tools.call('read')) as Book).log.push('aliased');
    await wrote.opened;
    expect(dataOf(await tools.call('read'))).toMatchObject({ log: [] });
  });

  test('a call to the state that the caller holds fails at once, and one to another session runs', async () => {
    const tools: Awaited<ReturnType<typeof editing>> = await editing(async () => {
      await sleep();
      await expect(tools.deleteSession({})).rejects.toThrow(/inside a tool/);
      return [
        codeOf(await tools.call('read')),
        codeOf(await tools.call('read', {}, { session: 'other' })),
      ];
    });
    expect(dataOf(await tools.call('change'))).toEqual(['STATE_ERROR', 'ok']);
  });

  test("an approval callback may read the tool's own state through another tool", async () => {
    const approval = async (): Promise<boolean> =>
      (dataOf(await tools.call('read')) as Book).count > 0;
    const tools = await editing((book) => ++book.count, {}, { approval });
    expect([codeOf(await tools.call('change')), codeOf(await tools.call('change'))]).toEqual([
      'ok',
      'APPROVAL_REQUIRED',
    ]);
  });

  test('a call that is cancelled in the queue leaves it at once', async () => {
    const release = gate();
    const tools = await editing(() => release.opened);
    const controller = new AbortController();
    const calls = [
      tools.call('change'),
      tools.call('increment', {}, { signal: controller.signal }),
      tools.call('increment'),
    ];
    controller.abort();
    expect(codeOf(await calls[1])).toBe('CANCELLED');
    release.open();
    expect(dataOf(await calls[2])).toBe(1);
  });

  test.each([
    [(book: any) => void (book.nested[Symbol()] = []), 'state.nested has a symbol for a key'],
    [(book: any) => book.log.push(() => {}), 'state.log[0] is a function'],
    [
      (book: any) => (book.nested.url = new URL('http://127.0.0.1')),
      'state.nested.url is an instance of URL',
    ],
    [(book: any) => void (book.nested.loop = book.nested), 'state.nested.loop refers back'],
    [(book: any) => void (book.note = '語'.repeat(400)), 'limit of 1000 bytes'],
  ])('unstorable state %# is rolled back, with its path', async (edit, why) => {
    const tools = await editing(edit, { limits: { stateBytes: 1000 } });
    const result = await tools.call('change');
    expect(dataOf(result)).toMatchObject({
      code: 'STATE_ERROR',
      message: expect.stringContaining(why),
    });
    expect(result.content).toContain('did run');
    expect(dataOf(await tools.call('read'))).toEqual(new Book());
  });

  test('a field that was cleared or deleted does not get its default back', async () => {
    const tools = await editing((book) => ((book.note = undefined), delete book.when));
    await tools.call('change');
    const book = dataOf(await tools.call('read')) as Book;
    expect([book.note, 'when' in book]).toEqual([undefined, false]);
  });
});

describe('snapshots', () => {
  test('any storable value comes back the same through JSON', async () => {
    let next: unknown;
    const tools = await managerOf([
      tool('put', (_args, { state }) => ([state.value, next] = [next, state.value])[1], {
        state: {},
      }),
    ]);
    const key = fc.oneof(fc.string(), fc.constantFrom('$type', 'value', '__proto__'));
    const values = fc.anything({
      key,
      withBigInt: true,
      withDate: true,
      withMap: true,
      withSet: true,
      withNullPrototype: true,
      stringUnit: 'binary',
    });
    await fc.assert(
      fc.asyncProperty(values, async (value) => {
        next = value;
        await tools.call('put');
        await tools.importState(JSON.parse(JSON.stringify(await tools.exportState())), {
          session: 'copy',
        });
        expect(dataOf(await tools.call('put', {}, { session: 'copy' }))).toEqual(value);
      }),
      { seed: 11, numRuns: 300 },
    );
  });

  test('loading leaves the session exactly as saved, even from before its first call', async () => {
    const tools = await managerOf([Books]);
    const directory = join(scratchFolder(), 'new');
    await tools.saveState(join(directory, 'empty.json'));
    await tools.call('increment');
    await tools.saveState(join(directory, 'one.json'));
    await tools.loadState(join(directory, 'empty.json'));
    expect(dataOf(await tools.call('increment'))).toBe(1);
    await tools.loadState(join(directory, 'one.json'));
    expect(dataOf(await tools.call('increment'))).toBe(2);
    expect(readdirSync(directory)).toEqual(['empty.json', 'one.json']);
  });

  const fixture = readFileSync(
    new URL('../store/fixtures/snapshot-v1.json', import.meta.url),
    'utf8',
  );

  test.each([
    ['as released', Buffer.from(fixture)],
    [
      'with a byte order mark and CRLF',
      Buffer.from(`\ufeff\r\n${fixture.replaceAll('\n', '\r\n')}`),
    ],
    ['in UTF-16', Buffer.from(`\ufeff${fixture}`, 'utf16le')],
  ])('a version 1 snapshot opens %s, and newer fields get their defaults', async (_name, bytes) => {
    const path = join(scratchFolder(), 'state.json');
    writeFileSync(path, bytes);
    const tools = await managerOf([Books]);
    await tools.loadState(path);
    expect(dataOf(await tools.call('read'))).toEqual({
      count: 3,
      log: [],
      when: new Date('2026-01-31'),
      nested: {
        prices: new Map([['茶', 10n]]),
        seen: new Set([Infinity, undefined]),
        raw: { $type: 'mine' },
      },
    });
  });

  test.each([
    [fixture.replace('"book": {', '"other": {}, "book": {'), /no tool has the state key "other"/],
    [fixture.replace('"version": 1', '"version": 2'), /version is 2.*upgrade/],
    [fixture.replace('2026-01-31', 'soon'), /states\.book\.when isn't a valid/],
    [fixture.replace('"count": 3,', '"count": 3,,'), /state\.json:6:18: .*Expected a key/],
    [fixture.slice(0, 60), /state\.json:4:.*the text ends/],
    ['[]', /isn't a state snapshot/],
  ])('damaged file %# is refused with its cause, and nothing changes', async (text, message) => {
    const path = join(scratchFolder(), 'state.json');
    writeFileSync(path, text);
    const tools = await managerOf([Books]);
    await tools.call('increment');
    await expect(tools.loadState(path)).rejects.toThrow(message);
    expect(dataOf(await tools.call('increment'))).toBe(2);
  });
});

test('deleteSession erases one session, and prune the idle ones', async () => {
  const tools = await managerOf([Books, tool('ask', () => 1, { approval: true })]);
  for (const session of ['a', 'b'])
    await tools.callTools([chatCall('increment'), chatCall('ask')], { session });
  await tools.deleteSession({ session: 'a' });
  expect((await tools.exportState({ session: 'a' })).states).toEqual({});
  expect((await tools.pendingApprovals()).map(({ session }) => session)).toEqual(['b']);
  expect(await tools.prune({ olderThanMs: 60_000 })).toEqual({ sessions: 0, receipts: 0 });
  expect(await tools.prune({ olderThanMs: 0 })).toEqual({ sessions: 1, receipts: 0 });
  expect(dataOf(await tools.call('increment', {}, { session: 'b' }))).toBe(1);
});

test('a write from a promise that the tool left running is not committed', async () => {
  const tools = await editing((book) => void Promise.resolve().then(() => (book.count = 99)));
  await tools.call('change');
  expect(dataOf(await tools.call('read'))).toMatchObject({ count: 0 });
});

test('a self-call fails at once behind a middleware that runs calls from its own queue', async () => {
  const jobs: (() => void)[] = [];
  const worker = setInterval(() => jobs.shift()?.(), 1);
  const queued: Middleware = (_call, next) =>
    new Promise((resolve) => jobs.push(() => resolve(next())));
  const middleware: Middleware = (call, next) =>
    call.name === 'change' ? queued(call, next) : next();
  const tools: Awaited<ReturnType<typeof editing>> = await editing(
    async () => codeOf(await tools.call('read')),
    { middleware: [middleware] },
  );
  expect(dataOf(await tools.call('change'))).toBe('STATE_ERROR');
  clearInterval(worker);
});

test('parallel saves to one file leave the newest state in it', async () => {
  const tools = await managerOf([
    tool('count', (_args, { state }) => ++state.n, { state: { n: 0 } }),
  ]);
  const path = join(scratchFolder(), 'state.json');
  for (let round = 1; round <= 5; round++) {
    await Promise.all(
      Array.from({ length: 4 }, () => tools.call('count').then(() => tools.saveState(path))),
    );
    expect(JSON.parse(readFileSync(path, 'utf8')).states.count.n).toBe(round * 4);
  }
});

test('an update by a class of another name keeps the state', async () => {
  @Toolset()
  class Newer {
    @Tool('Adds ten.')
    increment(@State() book: Book) {
      return (book.count += 10);
    }
  }
  const tools = await managerOf([Books]);
  await tools.call('increment');
  tools.updateTools([Newer]);
  expect(dataOf(await tools.call('increment'))).toBe(11);
});
