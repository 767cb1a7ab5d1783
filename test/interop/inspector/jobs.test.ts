import { expect, test } from 'vitest';
import { DELIVERIES, ELSEWHERE } from '../../inspector/deliveries.js';
import {
  button,
  dev,
  doubleClick,
  field,
  openFresh,
  page,
  pass,
  read,
  run,
  runScript,
  save,
  shows,
} from './open-page.js';

const form = () => field('Question of deliver');
const day = () => form().getByLabel('day', { exact: true });
const job = (tool: string) => field(`Job of ${tool}`);
const steps = async (tool: string) =>
  (await job(tool).getByRole('listitem').allInnerTexts()).map((text) => text.replace(/\s+/g, ' '));
const act = (tool: string, name: string) => job(tool).getByRole('button', { name }).click();

test('a question keeps what was typed through a refusal and a refresh, and a double click answers once', async () => {
  await openFresh(DELIVERIES);
  const sent: string[] = [];
  page.on('request', (request) => sent.push(new URL(request.url()).pathname));
  await run('deliver');
  await shows('Question of deliver', 'When shall <b>we</b> deliver?');
  await shows('Data', '"<i>Monday</i>"');
  await day().fill('Tuesday');
  await button('Answer').click();
  await shows('Question of deliver', 'That day is full');
  expect(await day().getAttribute('aria-invalid')).toBe('true');
  await page.reload();
  expect(await day().inputValue()).toBe('Tuesday');

  await day().fill('Friday');
  await doubleClick(button('Answer'));
  await shows('The model reads', 'It comes on Friday.');
  expect(sent.filter((path) => path === '/api/answer')).toHaveLength(2);
  expect(read('effects.log')).toBe('hold book ');
});

test("an answer that lost a race says so, and another process's job goes on only when asked", async () => {
  await openFresh(DELIVERIES);
  runScript(ELSEWHERE, 'deliver');
  await day().fill('Friday');
  await page.route('**/api/answer', async (route) => {
    const { id } = route.request().postDataJSON() as { id: string };
    await dev.ask('answer', { id, value: '{"day":"<i>Monday</i>"}' });
    await route.continue();
  });
  await button('Answer').click();
  await shows('Question of deliver', 'Someone else answered first');
  await button('Jobs').click();
  await shows('Question of deliver', 'No longer open');
  expect(await day().inputValue()).toBe('Friday');
  await shows('Job of deliver', 'alice · theirs');
  expect(read('effects.log')).toBe('hold ');
  await button('Close').click();
  await form().waitFor({ state: 'detached' });

  await act('deliver', 'Resume');
  await shows('Job of deliver', 'It comes on <i>Monday</i>.');
});

test("a background job's steps show as they run, and a sleeping job is cancelled and undone", async () => {
  await openFresh(DELIVERIES);
  await run('pack');
  await button('Show jobs').click();
  await expect.poll(() => steps('pack'), { timeout: 60_000 }).toEqual(['running <b>wrap</b>']);
  save('go.log', '');
  await shows('Job of pack', 'Packed.');
  expect(await steps('pack')).toEqual(['succeeded <b>wrap</b>']);

  runScript(ELSEWHERE, 'remind');
  await shows('Job of remind', 'It sleeps or waits until');
  page.once('dialog', (dialog) => void dialog.accept());
  await act('remind', 'Cancel');
  await shows('Job of remind', 'CANCELLED');
  expect(read('effects.log')).toBe('hold release ');
});

test('unknown and partly done jobs say so, and a job whose tool is missing is left alone', async () => {
  await openFresh(DELIVERIES);
  for (const tool of ['lose', 'botch', 'foreign']) runScript(ELSEWHERE, tool);
  await button('Jobs').click();
  await shows('Job of botch', 'PARTLY_DONE');
  await shows('Job of lose', 'Nobody knows what a step did');
  await shows('Job of foreign', 'No tool is named foreign here');
  expect(await job('foreign').getByRole('button', { disabled: true }).count()).toBe(2);
  await field('Status of the jobs').selectOption('unknown');
  await job('botch').waitFor({ state: 'detached' });
  expect(await steps('lose')).toEqual(['unknown send']);
});

test('a chat pauses for the form, and shows the late results of background work and of a sleep', async () => {
  await openFresh(DELIVERIES);
  const say = async (message: string) => {
    await field('Message').fill(message);
    await pass(600);
    await button('Send').click();
  };
  await button('Chat').click();
  await say('deliver');
  await shows('Messages', 'It is waiting for an answer.');
  await day().fill('Friday');
  await page.keyboard.press('Control+Enter');
  await shows('Messages', 'I read: It comes on Friday.');
  expect(read('effects.log')).toBe('hold book ');

  await say('pack');
  await shows('Messages', 'Still to come: the result of pack.');
  save('go.log', '');
  await shows('Messages', 'I read: Packed.');
  await shows('Messages', 'The late result of pack');
  await say('nap');
  await shows('Messages', 'I read: Rested.');
});
