import { defineTool, ToolManager, type Embed, type SearchOptions } from 'decotool';
import { describe, expect, test, vi } from 'vitest';

const tool = (name: string, description: string, more: object = {}) =>
  defineTool({ name, description, run: () => name, ...more });

const TOOLS = [
  tool('refundOrder', 'Give the money back.', { roles: ['support'] }),
  tool('track_order', 'Say where a parcel is.'),
  tool('lights_on', 'Switch the lamps.'),
  tool('lights_off', 'Switch the lamps.'),
  tool('convert', 'Change a value.', {
    parameters: {
      type: 'object',
      properties: {
        target_scale: { enum: ['celsius', 'kelvin'] },
        rows: { type: 'array', items: { type: 'string', description: 'A thermometer reading.' } },
      },
    },
  }),
  tool('ja', '指定した都市の天気予報を取得します。'),
  tool('ja2', 'カレンダーに予定を追加します。'),
  tool('zh', '查询股票的当前价格'),
  tool('ko', '주문을 취소합니다'),
  tool('th', 'จองตั๋วเครื่องบิน'),
  tool('ru', 'Узнать цену товара'),
  tool('ar', 'إرسال الرسالة'),
  tool('hi', 'मौसम की जानकारी'),
  tool('fr', 'Réserver un hôtel.'),
];

async function names(tools: ToolManager, query: string, options?: SearchOptions) {
  return (await tools.searchTools(query, options)).map(({ name }) => name);
}

describe('a search by words', () => {
  test.each([
    ['Where are my parcels?', 'track_order'],
    ['tracking', 'track_order'],
    ['turn the light off', 'lights_off'],
    ['lights_on', 'lights_on'],
    ['in Kelvin', 'convert'],
    ['thermometers', 'convert'],
    ['scale', 'convert'],
    ['明日の東京の天気は？', 'ja'],
    ['ｶﾚﾝﾀﾞｰ', 'ja2'],
    ['苹果的股价是多少', 'zh'],
    ['주문 취소', 'ko'],
    ['อยากจองตั๋ว', 'th'],
    ['Какая ЦЕНА?', 'ru'],
    ['رسالة', 'ar'],
    ['आज मौसम', 'hi'],
    ['hotel', 'fr'],
  ])('for %s finds %s first', async (query, name) => {
    const tools = await ToolManager.create({ tools: TOOLS });
    expect((await names(tools, query))[0]).toBe(name);
  });

  test('gives only what the caller may use, and fills the limit from that', async () => {
    const tools = await ToolManager.create({ tools: TOOLS });
    const principal = { id: 'a', roles: ['support'] };
    expect(await names(tools, 'refund order', { principal, limit: 1 })).toEqual(['refundOrder']);
    expect(await names(tools, 'refund order', { limit: 1 })).toEqual(['track_order']);
    expect(await names(tools, 'refundOrder', { principal, only: ['lights_*'] })).toEqual([]);
  });

  test('gives five at most by default, and nothing for words that no tool has', async () => {
    const many = Array.from({ length: 9 }, (_, at) => tool(`note_${at}`, 'Keep a note.'));
    const tools = await ToolManager.create({ tools: many });
    expect(await tools.searchTools('notes')).toEqual(tools.describeTools().slice(0, 5));
    for (const query of ['', ' ?! ', 'constructor __proto__', 'zebra '.repeat(100_000)])
      expect(await names(tools, query)).toEqual([]);
  });

  test('follows additions, updates and deletions', async () => {
    const tools = await ToolManager.create();
    expect(await names(tools, 'invoice')).toEqual([]);
    tools.addTools([tool('a', 'Send an invoice.'), tool('b', 'Print an invoice.')]);
    expect(await names(tools, 'invoice')).toEqual(['a', 'b']);
    tools.updateTools([tool('a', 'Send a receipt.')]);
    expect([await names(tools, 'invoice'), await names(tools, 'receipt')]).toEqual([['b'], ['a']]);
    tools.deleteTools(['b']);
    expect(await names(tools, 'invoice')).toEqual([]);
  });

  test('refuses bad options by name', async () => {
    const tools = await ToolManager.create();
    await expect(tools.searchTools('a', { limit: 0 })).rejects.toThrow('`limit`');
    await expect(tools.searchTools('a', { limt: 1 } as never)).rejects.toThrow('limit');
    await expect(tools.searchTools(undefined as never)).rejects.toThrow('takes text');
    await expect(ToolManager.create({ search: { embed: 1 as never } })).rejects.toThrow('embed');
  });
});

describe('a query that names tools', () => {
  const parts = ['comments', 'labels', 'events', 'links', 'watchers', 'votes'];
  const tracker = [
    ...parts.map((part) => tool(`get_issue_${part}`, `Get the ${part} of an issue.`)),
    tool('get_issue', 'Fetch one ticket by its number, with the title, body, author and dates.'),
    tool('mergeBranch', 'Join two lines of work.'),
    tool('merge_branch_preview', 'Merge a branch, to see if a branch can merge.'),
    tool('math_gcd', 'The greatest common divisor.'),
    tool('gcd_steps', 'Show the math of a gcd, gcd by gcd.'),
    tool('search', 'Look through the wiki, and give the pages with their titles and authors.'),
    tool('get', 'Read a setting.'),
    tool('checkout', 'Pay for the cart.'),
    tool('find_flights', 'Search for flights. Use it to search by city.'),
    tool('delete_repo', 'Remove it all.', { roles: ['admin'] }),
  ];

  test.each([
    ['get_issue tool', 'get_issue'],
    ['I need get_issue, to get the labels and comments of an issue.', 'get_issue'],
    ['`get_issue`', 'get_issue'],
    ['"get issue" comments', 'get_issue'],
    ['getIssue for number 7', 'get_issue'],
    ['GET-ISSUE for number 7', 'get_issue'],
    ['get\\_issue for number 7', 'get_issue'],
    ['please get issue 7', 'get_issue'],
    ['functions.get_issue(7)', 'get_issue'],
    ['mcp__tracker__get_issue', 'get_issue'],
    ['get_issueを使って', 'get_issue'],
    ['merge_branch now', 'mergeBranch'],
    ['math.gcd of 4 and 6', 'math_gcd'],
    ['get issue votes for 7', 'get_issue_votes'],
    ['get_issue_votes for 7', 'get_issue_votes'],
    ['get_issue votes', 'get_issue get_issue_votes'],
    ['mergeBranch, get_issue', 'mergeBranch get_issue'],
    ['get issue 7 and then mergeBranch', 'mergeBranch get_issue'],
    ['checkout, search and get_issue', 'get_issue checkout search'],
    ['Search', 'search'],
    ['flights by city, with `search`', 'search'],
    ['the search tool, for flights by city', 'search'],
    ['use search to see flights by city', 'search'],
  ])('%s gives %s first', async (query, first) => {
    const tools = await ToolManager.create({ tools: tracker });
    const expected = first.split(' ');
    expect((await names(tools, query)).slice(0, expected.length)).toEqual(expected);
  });

  test.each([
    ['search for flights to a city', 'find_flights'],
    ['Get me the votes on an issue', 'get_issue_votes'],
    ['check out the flights', 'find_flights'],
    ['forget_issue watchers', 'get_issue_watchers'],
  ])('%s holds a name only by chance, and gives %s first', async (query, first) => {
    const tools = await ToolManager.create({ tools: tracker });
    expect((await names(tools, query))[0]).toBe(first);
  });

  test('gets each once, within the limit, and none that the caller may not use', async () => {
    const tools = await ToolManager.create({ tools: tracker });
    const query = 'delete_repo math_gcd math_gcd mergeBranch get_issue';
    expect(await names(tools, query, { limit: 2 })).toEqual(['math_gcd', 'mergeBranch']);
    const all = await names(tools, query, { limit: Infinity });
    expect(all).toEqual([...new Set(all)]);
    expect(all).not.toContain('delete_repo');
  });

  test('gets the exact spelling before names that differ only in case or separators', async () => {
    const spellings = ['getUser', 'get_user', 'get-user', '_get_user', 'get__user'];
    const tools = await ToolManager.create({ tools: spellings.map((name) => tool(name, 'Read.')) });
    for (const name of spellings) {
      for (const query of [name, `try ${name} on Ann`])
        expect((await names(tools, query))[0]).toBe(name);
    }
  });

  test('gets them before what an embedder prefers', async () => {
    const embed: Embed = async (texts) => texts.map((text) => [+/flights/.test(text), 0.1]);
    const tools = await ToolManager.create({ tools: tracker, search: { embed } });
    expect(await names(tools, 'flights, by get_issue', { limit: 2 })).toEqual([
      'get_issue',
      'find_flights',
    ]);
  });
});

describe('a search with an embedder', () => {
  // Two made-up senses stand in for a model's.
  const senses: Embed = async (texts) =>
    texts.map((text) => [+/parcel|shipment/.test(text), +/lamp|dark/.test(text), 0.1]);

  test('finds a tool that shares no word with the query, and embeds each tool once', async () => {
    const embed = vi.fn(senses);
    const tools = await ToolManager.create({ tools: TOOLS, search: { embed } });
    const found = await Promise.all(['shipment', 'dark'].map((query) => names(tools, query)));
    expect(found.map(([first]) => first)).toEqual(['track_order', 'lights_on']);
    tools.addTools([tool('new', 'Do more.')]);
    await tools.searchTools('shipment');
    expect(embed.mock.calls.map(([texts]) => texts.length)).toEqual([TOOLS.length, 1, 1, 1, 1]);
  });

  test.each<[string, Embed]>([
    ['throws', () => Promise.reject(new Error('Down.'))],
    ['gives too few vectors', async () => []],
    ['gives NaN', async (texts) => texts.map(() => [NaN])],
  ])('goes by words while it %s, and uses it again afterwards', async (_, broken) => {
    const embed = vi.fn(senses).mockImplementationOnce(broken);
    const onError = vi.fn();
    const tools = await ToolManager.create({ tools: TOOLS, search: { embed }, onError });
    expect(await names(tools, 'parcel')).toEqual(['track_order']);
    expect(onError).toHaveBeenCalledOnce();
    expect((await names(tools, 'shipment'))[0]).toBe('track_order');
  });

  test("goes by words if it doesn't answer", async () => {
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    const embed: Embed = () => (setImmediate(() => vi.runAllTimers()), new Promise(() => {}));
    const tools = await ToolManager.create({ tools: TOOLS, search: { embed }, onError() {} });
    expect(await names(tools, 'parcel').finally(vi.useRealTimers)).toEqual(['track_order']);
  });
});
