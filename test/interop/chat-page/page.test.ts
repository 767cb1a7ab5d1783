// The example's own server and page. The model is a loopback server with written replies.
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { asEvents, delta, serve, stream, type Reply } from '../../adapters/openai/loopback.js';
import { scratchFolder } from '../../scratch-folder.js';
import { IMAGE } from '../mcp/conformance-tools.js';
import { open, say, settled } from './browse.js';
import { startExample } from './start-example.js';

function calling(name: string, args: object): Reply {
  const call = { index: 0, id: 'call_1', function: { name, arguments: JSON.stringify(args) } };
  return stream(delta({ tool_calls: [call] }), delta({}, 'tool_calls'));
}

/** A reply that stops after its first words, until it is told to finish. */
function held(first: string, rest: string) {
  let open: ServerResponse;
  const reply: Reply = (response) =>
    (open = response)
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .write(asEvents([delta({ content: first })]));
  return { reply, finish: () => open.end(asEvents([delta({ content: rest }, 'stop')])) };
}

test('a customer sends a photo, confirms a return and reloads, and another sees none of it', async () => {
  const [looked, refunded] = [held('It has', ' shipped.'), held('Your refund', ' is on its way.')];
  const { baseURL, requests } = await serve(
    calling('get_order_details', { order_id: 'ORD-12345' }),
    looked.reply,
    calling('return_order', { order_id: 'ORD-12345', reason: '<b>Cracked</b>' }),
    refunded.reply,
  );
  const { url } = await startExample({
    NETSHOP_DATA: scratchFolder(),
    OPENAI_BASE_URL: baseURL,
    OPENAI_API_KEY: 'none',
    OPENAI_MODEL: 'scripted',
  });
  const page = await open(url);

  await say(page, 'Where is ORD-12345?');
  await page.getByText('It has', { exact: true }).waitFor();
  looked.finish();
  const first = ['Where is ORD-12345?', 'get_order_details: done It has shipped.'];
  expect(await settled(page, 'shipped.')).toEqual(first);

  const buffer = Buffer.from(IMAGE.data, 'base64');
  await page
    .getByLabel('Photo', { exact: true })
    .setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer });
  await say(page, 'It came cracked.');
  const asked = await settled(page, 'Confirm return_order');
  expect(asked[3]).toMatch(/<b>Cracked<\/b>.* amount \d+ currency JPY/);
  expect(JSON.stringify(requests[2]!.body.messages.at(-1))).toContain(IMAGE.data);

  const other = await open(`${url}?customer=CUST-002`);
  await other.getByText('Signed in as CUST-002').waitFor();
  expect(await other.getByRole('article').count()).toBe(0);

  await page.reload();
  expect(await settled(page, 'Confirm return_order')).toEqual(asked);
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.getByText('Your refund', { exact: true }).waitFor();

  await page.reload();
  await page.locator('[aria-busy=true]', { hasText: 'return_order: done' }).waitFor();
  refunded.finish();
  expect(await settled(page, 'on its way.')).toEqual([
    ...first,
    'It came cracked.',
    'return_order: done Your refund is on its way.',
  ]);
  expect(await page.getByAltText('Your photo').getAttribute('src')).toContain(IMAGE.data);
  expect(requests).toHaveLength(4);
});

test('with no model, a question outlives its server, and the customer can deny it', async () => {
  const env = { NETSHOP_DATA: scratchFolder() };
  const first = await startExample(env);
  const page = await open(first.url);
  await say(page, 'Return ORD-12345');
  await settled(page, 'Confirm return_order');
  await first.kill();

  await page.getByText('Connecting').waitFor();
  await startExample({ ...env, PORT: new URL(first.url).port });
  await page.getByText('Connecting').waitFor({ state: 'detached' });
  await page.getByRole('button', { name: 'Deny' }).click();
  expect(await settled(page, '[scripted]')).toEqual([
    'Return ORD-12345',
    'return_order: not approved [scripted] return_order failed.',
  ]);
});

test('a customer answers a question in a form, and the open page shows the late confirmation', async () => {
  const { url, finishPacking } = await startExample({ NETSHOP_DATA: scratchFolder() });
  const page = await open(url);
  await say(page, 'Buy a Desk lamp');
  await settled(page, 'place_order: needs your answer');

  await page.reload();
  const form = page.getByRole('group', { name: 'When shall we deliver?' });
  await form.getByRole('combobox').selectOption('evening');
  await form.getByRole('button', { name: 'Answer' }).click();
  await settled(page, '[scripted] place_order is under way.');
  finishPacking();
  const shown = await settled(page, 'place_order worked.');
  expect(shown).toEqual([
    'Buy a Desk lamp',
    'place_order: result comes separately [scripted] place_order is under way. place_order: done [scripted] place_order worked.',
  ]);
  expect(await page.getByRole('log').textContent()).toContain('"delivery_slot": "evening"');
  expect(await form.count()).toBe(0);

  await page.reload();
  expect(await settled(page, 'place_order worked.')).toEqual(shown);
});

test('a customer chooses a slot, closes the page, and finds the confirmation, though the server was killed twice', async () => {
  const NETSHOP_DATA = scratchFolder();
  const rowsIn = (file: string, query: string) => {
    const database = new DatabaseSync(join(NETSHOP_DATA, file), { readOnly: true, timeout: 5000 });
    try {
      return database.prepare(query).all();
    } finally {
      database.close();
    }
  };
  const { baseURL, requests } = await serve(
    calling('place_order', { product: 'Desk lamp', shipping_address: 'Kyoto' }),
    stream(delta({ content: 'We are packing it.' }, 'stop')),
    stream(delta({ content: 'Your order is confirmed.' }, 'stop')),
  );
  const model = { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: 'none', OPENAI_MODEL: 'scripted' };
  const env = { NETSHOP_DATA, ...model };

  const first = await startExample(env);
  const asked = await open(first.url);
  await say(asked, 'A desk lamp to Kyoto, please.');
  await settled(asked, 'place_order: needs your answer');
  await asked.close();
  await first.kill();

  const second = await startExample(env);
  const answering = await open(second.url);
  const form = answering.getByRole('group', { name: 'When shall we deliver?' });
  await form.getByRole('combobox').selectOption('evening');
  await form.getByRole('button', { name: 'Answer' }).click();
  await settled(answering, 'We are packing it.');
  await answering.close();
  await second.kill();
  expect(requests).toHaveLength(2);

  // No page is open, so it is the worker that finishes the order and tells the model.
  const third = await startExample(env);
  third.finishPacking();
  await expect.poll(() => requests.length, { timeout: 90_000 }).toBe(3);
  expect(JSON.stringify(requests[2]!.body.messages)).toMatch(/ORD-12381.*evening/);

  const page = await open(third.url);
  expect(await settled(page, 'confirmed.')).toEqual([
    'A desk lamp to Kyoto, please.',
    'place_order: result comes separately We are packing it. place_order: done Your order is confirmed.',
  ]);
  expect(requests).toHaveLength(3);
  expect(rowsIn('warehouse.db', 'SELECT quantity FROM holds')).toEqual([{ quantity: 1 }]);
  expect(rowsIn('payments.db', 'SELECT amount FROM charges')).toEqual([{ amount: 5600 }]);
});
