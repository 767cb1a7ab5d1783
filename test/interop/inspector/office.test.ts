// The page says what is true, and keeps it in view. These tests share one inspector.
import { readFileSync } from 'node:fs';
import type { Locator } from 'playwright-core';
import { beforeEach, describe, expect, test } from 'vitest';
import {
  button,
  dev,
  field,
  openShared,
  page,
  pass,
  resultOf,
  run,
  runScript,
  save,
  shows,
  tab,
  timeline,
} from './open-page.js';

const DESK = `import { Tool, Toolset } from 'decotool';
@Toolset()
export class Desk {
  @Tool('Give the arguments back.') echo(text: string, size?: number, box?: { a: string; b?: string; lid?: { c?: string } }) { return { text, box }; }
  @Tool('Give the list back.') mixed(items: (string | number)[]) { return items; }
}`;

const OFFICE = {
  'config/decotool.config.mjs': readFileSync(
    new URL('fixtures/office.config.mjs', import.meta.url),
    'utf8',
  ),
  'toolsets/desk.ts': DESK,
};
beforeEach(() => openShared(OFFICE));

const isInView = (target: Locator) =>
  target.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(element.ownerDocument.elementFromPoint(x + width / 2, y + height / 2));
  });

describe('deciding', () => {
  test.each([
    ['Approve', { approve: true }, 'approved by someone else', 'Paid 5.', '"cents": 5'],
    [
      'Deny',
      { approve: true, arguments: '{"cents":7}' },
      'edited and approved by someone else',
      'Paid 7.',
      '"cents": 7',
    ],
  ])(
    '%s with an edit, a moment after %j, shows what really happened',
    async (mine, theirs, verdict, result, args) => {
      await dev.call('pay', { cents: 5 });
      await button('Edit').click();
      await field('Edited arguments').fill('{"cents": 6}');
      // Both answers find the request pending, since the first is held in the tool's check.
      await page.route('**/api/decide', async (route) => {
        const { id } = route.request().postDataJSON() as { id: string };
        save('hold.log', 'hold');
        await dev.ask('decide', { id, reason: '', ...theirs });
        const response = await route.fetch();
        save('hold.log', '');
        await route.fulfill({ response });
      });
      await button(mine).click();
      await shows('Result', 'Someone else decided first');
      await shows('The model reads', result);
      await shows('Arguments sent', args);
      expect(await field('Approval of pay').locator('strong').textContent()).toBe(verdict);
    },
  );

  test('an answer that comes after the call has run is told what ran', async () => {
    await dev.call('pay', { cents: 5 });
    await page.route('**/api/decide', async (route) => {
      const { id } = route.request().postDataJSON() as { id: string };
      const theirs = { id, reason: '', approve: true, arguments: '{"cents":8}' };
      await dev.finished((await dev.ask<{ started: number }>('decide', theirs)).started);
      await route.continue();
    });
    await button('Deny').click();
    await shows('Result', 'It was approved by inspector, with these arguments: { "cents": 8 }');
  });

  test('the developer decides as members of staff, and the card counts their votes', async () => {
    await run('refund', { User: 'ann', cents: '900', pin: '4711' });
    expect(await field('Policy').innerText()).toMatch(/Approvers\s+2 of finance\s+Mask\s+pin/);
    await shows('Votes', 'Approvers need the role finance');
    expect(await field('Approval of refund').innerText()).not.toContain('4711');
    const approveAs = async (name: string) => {
      await field('Decide as').fill(name);
      return resultOf(() => button('Approve').click());
    };
    expect(await approveAs('ann')).toContain('Nobody can approve their own request');
    await approveAs('bo');
    await shows('Votes', '1 of 2 approvedBy bo.');
    expect(await timeline().first().innerText()).toContain('voted');
    expect(await approveAs('cy')).toBe('Approved by bo and cy.');
  });

  test('a card says which untrusted text was read, and which argument the user never wrote', async () => {
    await run('read_mail', { Session: 'mail' });
    expect(await field('Policy').innerText()).toMatch(/Source\s+untrusted/);
    await run('send_mail', { to: 'eve@example.com' });
    await shows('Policy', 'asks unless the user wrote to');
    await shows('Approval of send_mail', 'strangers can write, from read_mail.');
    await shows('Approval of send_mail', 'The user didn’t write the value of to.');
    await resultOf(() => button('Deny').click());
  });

  test("a script's call is shown with the script, whose invisible characters are spelled out", async () => {
    await dev.call('run_script', { code: '// <b>\u202e\nreturn await tools.pay({ cents: 3 });' });
    await shows('Script', '// <b>\\u{202e} return await tools.pay');
    await resultOf(() => button('Deny').click());
  });
});

test('a change is shown by itself, wherever it is in a long state', async () => {
  const marked = async (at: number[]) => {
    await resultOf(() => dev.call('amend', { at }));
    return field('State after').locator('ins').allInnerTexts();
  };
  expect(await marked([8990])).toEqual([expect.stringContaining('Amended')]);
  await field('Result').getByText('Changed', { exact: true }).waitFor();
  expect(await field('State after').innerText()).toMatch(
    /"ledger": \{\s+"lines": \[\s+… 8988 unchanged lines/,
  );
  expect(await marked([3, 4500, 8999])).toHaveLength(3);
  expect(await field('State after').locator('.line').count()).toBeLessThan(30);
  expect(await marked([])).toEqual([expect.stringMatching(/"memo".{1,200} and a postscript/)]);
  expect(await marked([3])).toEqual([]);
  await shows('Result', 'Unchanged');
});

test('chat shows an approved call, and the call behind it, as running while each runs', async () => {
  await field('Session').fill('chat');
  await button('Chat').click();
  await field('Message').fill('Do both');
  await page.keyboard.press('Enter');
  await field('Approval of slow').getByRole('button', { name: 'Approve' }).click();
  const results = page.locator('.traffic', { hasText: '←' });
  await results.first().filter({ hasText: 'Running…' }).waitFor();
  expect(await button('Resume').count()).toBe(0);
  save('slow.log', '');
  await timeline()
    .filter({ hasText: /next\s*Running/ })
    .waitFor();
  await field('Messages').filter({ hasNotText: "hasn't run" }).waitFor();
  save('next.log', '');
  await shows('Messages', 'Both are done.');
});

test('a reconcile report goes when a new outcome is unknown, even under the same key', async () => {
  await run('wire', { cents: '7' });
  await pass(600);
  await button('Reconcile').click();
  await shows('Unknown outcomes', '0 happened, 1 freed');
  await run('wire', { cents: '7' });
  await shows('Unknown outcomes', 'wire 7');
  expect(await field('Unknown outcomes').innerText()).not.toContain('freed');
});

test('at any size, a tool from the end of a long list opens in view', async () => {
  for (const [width, height] of [
    [375, 740],
    [681, 800],
    [1000, 700],
    [1200, 500],
    [1360, 860],
  ] as const) {
    await page.setViewportSize({ width, height });
    await button('borrow').click();
    await timeline().last().scrollIntoViewIfNeeded();
    await button('filler_59').click();
    expect([width, await isInView(field('Tool').getByRole('heading'))]).toEqual([width, true]);
    if (width > 680) expect([width, await isInView(button('Run'))]).toEqual([width, true]);
  }
});

test('the timeline scrolls to a new call, from this page or another', async () => {
  for (let times = 0; times < 8; times++) await dev.call('blurb');
  await button('blurb').click();
  for (const call of [() => button('Run').click(), () => dev.call('filler_0')]) {
    await timeline().last().click();
    await field('Session').hover();
    expect(await isInView(timeline().first())).toBe(false);
    const earlier = await timeline().count();
    await call();
    await timeline().nth(earlier).waitFor();
    expect(await isInView(timeline().first())).toBe(true);
  }
});

test("removing an item of a list leaves its neighbours' kinds alone", async () => {
  await button('mixed').click();
  const kinds = page.getByLabel(/^Kind of items/);
  for (const kind of ['1. string', '2. number', '1. string']) {
    await button('Add to items').click();
    await kinds.last().selectOption(kind);
  }
  await button('Remove items[0]').click();
  await field('items[0] value').fill('1');
  await field('items[1] value').fill('2');
  await page.reload();
  expect(await run('mixed')).toBe('[1,"2"]');
});

test('a refusal lists the repairs that were made before it', async () => {
  await tab('JSON').click();
  expect(await run('borrow', { 'Arguments as JSON': `{title: 'Emma', "copies": "9"}` })).toContain(
    'VALIDATION_ERROR',
  );
  await shows('Repairs', 'quoted a bare key');
  await shows('Repairs', 'copies');
});

test("the filter's words match in any order, across a tool's name, toolset and description", async () => {
  for (const [typed, name] of [
    ['off write', 'write_off'],
    ['mail send', 'send_mail'],
    ['list desk', 'mixed'],
  ]) {
    await field('Filter tools').fill(typed!);
    await page.keyboard.press('Enter');
    expect(await field('Tool').getByRole('heading').textContent()).toBe(name);
  }
});

test('a disabled tool is marked in the list, and says who disabled it', async () => {
  const script = `import { ToolManager } from 'decotool';
    import config from './config/decotool.config.mjs';
    const tools = await ToolManager.create({ store: config.store, tools: config.tools });
    await tools.disable(process.argv[1], { by: 'di', reason: 'An outage' });
    await tools.close();`;
  runScript(script, 'filler_1');
  await button('filler_1').filter({ hasText: 'disabled' }).click();
  await shows('Tool', 'Disabled by di (An outage)');
});

describe('after a save', () => {
  test('a field that the tool has lost is no longer sent, at any depth', async () => {
    await button('echo').click();
    await field('Include box').check();
    await field('Include lid').check();
    await run('echo', { text: 'x', size: '2', a: 'A', b: 'B', c: 'C' });
    save('toolsets/desk.ts', DESK.replace(/size\?: number, |; b\?: string|c\?: string/g, ''));
    await field('size').waitFor({ state: 'detached' });
    await run('echo');
    expect(JSON.parse(await field('Arguments sent').innerText())).toEqual({
      text: 'x',
      box: { a: 'A', lid: {} },
    });
  });

  test('two toolsets of one name are each named by file and line', async () => {
    const toolset = (tool: string) => `import { State, Tool, Toolset } from 'decotool';
      class Tally { count = 0; }
      @Toolset() export class Twin {
        @Tool('Count.') ${tool}(@State() tally: Tally) { return ++tally.count; }
      }`;
    for (const name of ['one', 'two']) save(`toolsets/${name}.ts`, toolset(name));
    await page
      .getByRole('alert')
      .filter({ hasText: /toolsets\/two\.ts:4.*toolsets\/one\.ts:4/ })
      .waitFor();
  });
});
