import { once } from 'node:events';
import { expect, test } from 'vitest';
import { LIBRARY } from '../../inspector/library.js';
import {
  button,
  dev,
  field,
  openFresh,
  openShared,
  page,
  resultOf,
  run,
  save,
  shows,
  tab,
  timeline,
} from './open-page.js';

const SHAPES = {
  'toolsets/shapes.ts': `import { Tool, Toolset } from 'decotool';
interface Tree { name: string; children?: Tree[] }
type Payment = { kind: 'card'; digits: string } | { kind: 'bank'; account: number };
@Toolset()
export class Shapes {
  @Tool('Give the arguments back.')
  shapes(pay: Payment, tree: Tree, counts: Record<string, number>) { return { pay, tree, counts }; }
}`,
};

test('a call shows what the model reads, and the state before and after', async () => {
  await openFresh();
  expect(await run('borrow', { title: 'Emma' })).toBe('1 of Emma for 14 days; 1 on the card.');
  expect(JSON.parse(await field('State before').innerText())).toEqual({ titles: [] });
  await run('borrow', { title: 'Ulysses' });
  expect(await field('State after').locator('ins').allTextContents()).toEqual(['    "Ulysses"\n']);
});

test('a validation error shows what to change, and leaves the state alone', async () => {
  await openShared(SHAPES);
  expect(await run('borrow', { title: 'Emma', copies: '9' })).toMatch(/VALIDATION_ERROR.*copies/);
  await shows('Result', 'Unchanged');
});

test('raw JSON goes as typed, and its repairs are listed', async () => {
  await openShared(SHAPES);
  await tab('JSON').click();
  const typed = '{"title": "Emma", "copies": "2"}';
  expect(await run('borrow', { 'Arguments as JSON': typed })).toContain('2 of Emma');
  await shows('Repairs', 'copies');
  await tab('Form').click();
  expect(await field('title').inputValue()).toBe('Emma');
  await tab('JSON').click();
  expect(await field('Arguments as JSON').inputValue()).toBe(typed);
});

test('the form builds lists, nested objects, choices and nulls, and leaves out the rest', async () => {
  await openShared(SHAPES);
  await button('order').click();
  for (const title of ['Emma', 'Ulysses']) {
    await button('Add to books').click();
    await page.keyboard.type(title);
    await field('binding').last().selectOption('soft');
  }
  await button('Remove books[0]').click();
  await field('Include address').check();
  await field('city').fill('Cork');
  await field('note is null').check();
  expect(JSON.parse((await resultOf(() => button('Run').click()))!)).toEqual({
    books: [{ title: 'Ulysses', binding: 'soft' }],
    address: { city: 'Cork' },
    note: null,
  });
});

test('the form follows unions, recursion and maps, and carries their values to and from JSON', async () => {
  await openShared(SHAPES);
  const value = {
    pay: { kind: 'bank', account: 7 },
    tree: { name: 'a', children: [{ name: 'b' }] },
    counts: { x: 1 },
  };
  await button('shapes').click();
  await tab('JSON').click();
  await field('Arguments as JSON').fill(JSON.stringify(value));
  await tab('Form').click();
  expect(await field('account').inputValue()).toBe('7');
  expect(JSON.parse((await run('shapes'))!)).toEqual(value);
  await field('Kind of pay').selectOption({ index: 0 });
  expect(await run('shapes', { digits: '42' })).toContain('{"kind":"card","digits":"42"}');
  await field('Indent').check();
  await shows('The model reads', '"digits": "42"');
});

test("the policy is shown, and the schema in each provider's format", async () => {
  await openShared(SHAPES);
  await shows('Policy', 'Loans');
  await tab('Schema').click();
  await field('Strict').check();
  const marks = {
    openai: '"strict": true',
    anthropic: 'input_schema',
    'openai-responses': '"parameters"',
    gemini: 'parametersJsonSchema',
    mcp: 'readOnlyHint',
  };
  for (const [format, mark] of Object.entries(marks)) {
    await field('Format').selectOption(format);
    await page.getByRole('group', { name: 'Schema' }).filter({ hasText: mark }).waitFor();
  }
});

test('a call runs as the chosen session, user and role', async () => {
  await openShared(SHAPES);
  expect(await run('whoami')).toContain('FORBIDDEN');
  expect(await run('whoami', { Session: 'desk', User: 'u1', Roles: 'librarian' })).toBe(
    'u1 in desk',
  );
});

test('an approval can be denied with a reason, or approved', async () => {
  await openFresh();
  await run('borrow', { title: 'Emma' });
  expect(await run('write_off')).toContain('APPROVAL_REQUIRED');
  await field('Reason').fill('It turned up');
  expect(await resultOf(() => button('Deny').click())).toMatch(/APPROVAL_DENIED.*It turned up/);
  await button('Deny').waitFor({ state: 'detached' });
  await run('write_off');
  expect(await resultOf(() => button('Approve').click())).toBe('Wrote off 1.');
  await button('Approve').waitFor({ state: 'detached' });
});

test('the timeline counts attempts, shows progress, and lets a call be cancelled', async () => {
  await openShared(SHAPES);
  await run('catalogue');
  expect(await timeline().first().innerText()).toMatch(/catalogue\s+OK.*3 attempts\s+[\d.]+ m?s/s);
  await button('wait').click();
  await button('Run').click();
  await shows('Result', 'Still waiting');
  await button('Cancel').click();
  await shows('The model reads', 'CANCELLED');
  await timeline().nth(1).click();
  await shows('The model reads', 'Reached.');
});

test('a saved edit reloads the tools, and keeps the state and what was typed', async () => {
  await openFresh();
  await run('borrow', { title: 'Emma' });
  const edited = LIBRARY['toolsets/loans.ts']
    .replace('Lend a', 'Hand a')
    .replace('on the card', 'out');
  save('toolsets/loans.ts', edited);
  await shows('Tool', 'Hand a book');
  expect(await run('borrow')).toBe('1 of Emma for 14 days; 2 out.');
});

test('a broken edit shows its error, and the last good tools keep working', async () => {
  await openFresh();
  const alert = page.getByRole('alert').filter({ hasText: 'terms.ts:1' });
  save('lib/terms.ts', 'export const LOAN_DAYS = ;');
  await alert.waitFor();
  expect(await run('borrow', { title: 'Emma' })).toContain('14 days');
  save('lib/terms.ts', 'export const LOAN_DAYS = 7;');
  await alert.waitFor({ state: 'detached' });
  expect(await run('borrow')).toBe('1 of Emma for 7 days; 2 on the card.');
});

test('HTML in a result, a description or the state stays text', async () => {
  await openShared(SHAPES);
  await run('borrow', { title: '<b>Emma</b>' });
  await shows('State after', '<b>Emma</b>');
  expect(await run('blurb')).toBe('<img src="x" onerror="document.title=1"><b>bold</b>');
  await shows('Tool', '<b>markup</b>');
  expect(await page.locator('main :is(img, b)').count()).toBe(0);
});

test('a tool can be found, filled in, run and approved by keyboard alone', async () => {
  await openFresh();
  const { keyboard } = page;
  const press = async (...keys: string[]) => {
    for (const key of keys) await keyboard.press(key);
  };
  await press('/', 'Enter', 'Tab', 'Tab');
  await keyboard.type('Emma');
  expect(await resultOf(() => press('Enter'))).toContain('1 of Emma');
  await press('Shift+Tab', 'Shift+Tab', 'ArrowDown');
  expect(await resultOf(() => press('Control+Enter'))).toContain('APPROVAL_REQUIRED');
  await button('Approve').waitFor();
  await press(...Array<string>(6).fill('Tab'));
  expect(await resultOf(() => press('Enter'))).toBe('Wrote off 1.');
});

test('it follows the dark theme, fits a phone, and names every control', async () => {
  await openShared(SHAPES);
  const background = () =>
    page.evaluate('getComputedStyle(document.documentElement).backgroundColor');
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  await expect.poll(background, { timeout: 60_000 }).not.toBe(light);
  await button('Dark theme').click();
  expect(await background()).toBe(light);

  await page.setViewportSize({ width: 360, height: 740 });
  await run('write_off');
  await run('order');
  await button('Add to books').click();
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);
  const unnamed = /- (button|textbox|searchbox|combobox|checkbox)(?! ")/;
  expect(await page.locator('body').ariaSnapshot()).not.toMatch(unnamed);
});

test('the page says so when the server has stopped', async () => {
  await openFresh();
  dev.child.kill('SIGINT');
  await once(dev.child, 'close');
  await page.getByRole('alert').filter({ hasText: 'decotool dev' }).waitFor();
  expect(await page.getByRole('status').innerText()).toBe('Disconnected');
});

test('the Console link leads through a stand-in sign-in to the console of these tools', async () => {
  await openShared(SHAPES);
  const opening = page.context().waitForEvent('page');
  await page.getByRole('link', { name: 'Console' }).click();
  const staff = await opening;
  await staff.getByLabel('Name').fill('ann');
  await staff.getByRole('button', { name: 'Sign in' }).click();
  await staff.getByRole('link', { name: 'Switches' }).click();
  expect(await staff.getByRole('listitem', { name: 'Borrow' }).innerText()).toContain('Switch off');
});
