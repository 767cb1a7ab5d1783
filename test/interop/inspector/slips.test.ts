// What a person's hands do: double clicks, held buttons, pastes, refreshes and saves in mid-word.
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { LIBRARY } from '../../inspector/library.js';
import {
  button,
  calledSoFar,
  dev,
  doubleClick,
  field,
  openFresh,
  openShared,
  page,
  pass,
  pointAt,
  press,
  resultOf,
  run,
  save,
  shows,
  tab,
  timeline,
} from './open-page.js';

const LOANS = 'toolsets/loans.ts';
const DESK = `import { Context, Tool, Toolset, type ToolContext } from 'decotool';
type Payment = { kind: 'card'; digits: string } | { account: number };
@Toolset()
export class Desk {
  @Tool('Send a book back. See refund.') cancel() { return 'Cancelled.'; }
  @Tool({ description: 'Refund a fine.', approval: true }) refund(fine: string) { return fine; }
  @Tool('Give the arguments back.') echo(text?: string, size?: number) { return { text, size }; }
  @Tool('Take a payment.') pay(note: string, by: Payment) { return { note, by }; }
  @Tool('Give a large number.') large() { return '{"id":9007199254740993,"price":1.10}'; }
  @Tool({ description: 'Count for ever.', effect: 'idempotent', approval: true })
  count_when_asked(@Context() context: ToolContext) { return this.count(context); }
  @Tool({ description: 'Count for ever.', effect: 'read' })
  count(@Context() { progress, signal }: ToolContext) {
    let done = 0;
    const timer = setInterval(() => progress({ message: 'Counting', progress: ++done }), 100);
    signal.addEventListener('abort', () => clearInterval(timer));
    return new Promise(() => {});
  }
}`;
const WITH_DESK = { 'toolsets/desk.ts': DESK };
const isFocused = (name: string) => field(name).and(page.locator(':focus')).waitFor();

test.each([
  ['Approve', 250],
  ['Deny', 250],
  ['Approve', 1500],
])('a double click on %s, %i ms apart, decides one of two approvals', async (answer, gapMs) => {
  await openFresh(WITH_DESK);
  for (const fine of ['A', 'B']) await dev.call('refund', { fine });
  await button('2 approvals pending').waitFor();
  await pointAt(button(answer).first());
  await press();
  await pass(gapMs);
  await press({ clickCount: gapMs < 500 ? 2 : 1 });
  expect(await calledSoFar()).toHaveLength(3);
  expect((await dev.status()).approvals).toMatchObject([
    { arguments: expect.stringContaining('B') },
  ]);
  expect(await page.title()).toMatch(/^\(1\) /);
});

test('a double click on Run, and a held Enter or Ctrl+Enter, each make one call', async () => {
  await openFresh();
  await field('title').fill('Emma');
  await doubleClick(button('Run'));
  for (const keys of [['Enter'], ['Control', 'Enter']]) {
    await pass(600);
    await field('title').focus();
    for (const key of keys) await page.keyboard.down(key);
    for (const waitMs of [600, 30, 30, 600]) {
      await pass(waitMs);
      await page.keyboard.down('Enter');
    }
    for (const key of keys) await page.keyboard.up(key);
  }
  expect(await calledSoFar()).toEqual(['borrow', 'borrow', 'borrow']);
});

test('a held click on a row or on Cancel works while progress arrives', async () => {
  await openFresh(WITH_DESK);
  await run('blurb');
  await button('count').click();
  await button('Run').click();
  for (const holdMs of [150, 400, 2500]) {
    await shows('Result', 'Counting');
    await pointAt(timeline().last());
    await press({ holdMs });
    await shows('The model reads', 'bold');
    await pointAt(timeline().first());
    await press({ holdMs });
  }
  await pointAt(button('Cancel'));
  await press({ holdMs: 400 });
  await shows('The model reads', 'CANCELLED');
});

test('an approved call shows its progress, and can be cancelled', async () => {
  await openShared(WITH_DESK);
  await run('count_when_asked');
  await button('Approve').click();
  await shows('Result', 'Counting: 3');
  await button('Cancel').click();
  await shows('The model reads', 'CANCELLED');
});

test('Enter in the filter picks the tool of that name, not one that mentions it', async () => {
  await openShared(WITH_DESK);
  for (const [typed, name] of [
    ['refund', 'refund'],
    ['COUNT', 'count'],
    ['write off', 'write_off'],
  ] as const) {
    await field('Filter tools').fill(typed);
    await page.keyboard.press('Enter');
    expect(await field('Tool').getByRole('heading').textContent()).toBe(name);
  }
});

test("Edit again repeats the same call: its caller, and text that the form can't hold", async () => {
  await openFresh();
  const typed = "{title: 'Emma', copies: '2'}";
  await tab('JSON').click();
  await run('borrow', { Session: 'desk', User: 'u1', 'Arguments as JSON': typed });
  await field('Arguments as JSON').fill('{}');
  await tab('Form').click();
  await run('blurb', { Session: 'other', User: 'u2', Roles: 'librarian' });
  await timeline().last().click();
  await button('Edit again').click();
  expect(await field('Arguments as JSON').inputValue()).toBe(typed);
  await resultOf(() => button('Run').click());
  await tab('Form').click();
  await resultOf(() => button('Run').click());
  const [first, , ...again] = (await dev.status()).calls.map((call) => [
    call.arguments,
    call.caller,
  ]);
  expect(again).toEqual([first, first]);
});

test('a refresh and a save keep the draft, the tab, the kind of a union and the caret', async () => {
  await openFresh(WITH_DESK);
  await button('pay').click();
  await field('Kind of by').selectOption({ index: 1 });
  await field('note').pressSequentially('Late fee');
  for (const key of Array<string>(4).fill('ArrowLeft')) await page.keyboard.press(key);
  await page.reload();
  await isFocused('note');
  await page.keyboard.type('r');
  save('toolsets/desk.ts', DESK.replace('by: Payment', 'by: Payment, tip?: number'));
  await field('tip').waitFor();
  await page.keyboard.type('!');
  expect(await field('note').inputValue()).toBe('Later! fee');
  expect(await field('account').count()).toBe(1);

  await tab('JSON').click();
  await field('Arguments as JSON').fill('{"half');
  await page.reload();
  await isFocused('Arguments as JSON');
  expect(await field('Arguments as JSON').inputValue()).toBe('{"half');
});

test('the tool gets what was entered, and Indent changes no number', async () => {
  await openShared(WITH_DESK);
  await button('echo').click();
  await field('text').focus();
  await page.keyboard.insertText('one\ntwo\nthree');
  expect(await run('echo')).toBe('{"text":"one\\ntwo\\nthree"}');
  expect(await run('echo', { text: '' })).toBe('{}');
  await field('text is the empty string').check();
  expect(await run('echo')).toBe('{"text":""}');
  for (const size of ['9007199254740993', '1e999']) {
    expect(await run('echo', { size })).toContain('VALIDATION_ERROR');
    await shows('Arguments sent', size);
    await page.reload();
    expect(await field('size').inputValue()).toBe(size);
    await shows('Arguments sent', size);
  }
  await run('large');
  await field('Indent').check();
  expect(await field('The model reads').textContent()).toBe(
    '{\n  "id": 9007199254740993,\n  "price": 1.10\n}',
  );
});

test('in a narrow window, a Run that gets no answer shows an error in view', async () => {
  await openFresh();
  await page.setViewportSize({ width: 700, height: 600 });
  await run('borrow', { title: 'Emma', User: 'u1' });
  expect(await timeline().first().innerText()).toMatch(/u1 · default[^]*Emma/);
  dev.child.kill('SIGINT');
  await once(dev.child, 'close');
  await field('title').fill('Ulysses');
  await button('Run').click();
  await shows('Result', 'No answer');
  expect(await field('Result').innerText()).not.toContain('OK');
  const { y, height } = (await field('Result').getByRole('alert').boundingBox())!;
  expect([y >= 0, y + height <= 601]).toEqual([true, true]);
});

test('a load that hangs, and a tool that is renamed while its approval waits, get a notice', async () => {
  await openFresh();
  await run('write_off');
  save(LOANS, `${LIBRARY[LOANS]}\nawait new Promise(() => {});`);
  await page.getByRole('alert').filter({ hasText: 'still loading' }).waitFor();

  save(LOANS, LIBRARY[LOANS].replace('write_off', 'forgive'));
  await shows('Approval of write_off', 'No tool is named write_off now');
  await shows('Tool', 'There is no write_off now');
  expect([await button('Approve').isDisabled(), await button('Run').count()]).toEqual([true, 0]);
  expect(await resultOf(() => button('Deny').click())).toContain('APPROVAL_DENIED');
});

test('a file that blocks the process while it loads gets a notice, until it lets go', async () => {
  await openFresh();
  const notice = page.getByRole('alert').filter({ hasText: 'isn’t answering' });
  const block = `import { existsSync } from 'node:fs';
    while (!existsSync('go')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);`;
  save(LOANS, `${block}\n${LIBRARY[LOANS]}`);
  await notice.waitFor().finally(() => save('go', ''));
  await notice.waitFor({ state: 'detached' });
  expect(await run('borrow', { title: 'Emma' })).toContain('1 on the card');
});
