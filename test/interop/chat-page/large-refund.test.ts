// The example's chat and console, with the scripted rule that stands in for a model.
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../scratch-folder.js';
import { button, open, say, settled } from './browse.js';
import { addLargeOrder, startExample } from './start-example.js';

test('a large refund needs two people on two replicas, while the customer chats on and is told when it is paid', async () => {
  const env = { NETSHOP_DATA: scratchFolder() };
  const [one, two] = await Promise.all([startExample(env), startExample(env), addLargeOrder(env)]);
  const [customer, ann, bob] = await Promise.all([
    open(`${one.url}?customer=CUST-004`),
    open(`${one.url}console?staff=ann`),
    open(`${two.url}console?staff=bob`),
  ]);
  const payments = (): unknown[] => {
    const database = new DatabaseSync(join(env.NETSHOP_DATA, 'payments.db'));
    // The gateway makes its table at its first payment.
    const hasTable = database.prepare("SELECT 1 FROM sqlite_master WHERE name = 'payments'").get();
    const rows = hasTable ? database.prepare('SELECT * FROM payments').all() : [];
    database.close();
    return rows;
  };

  await say(customer, 'Refund ORD-12381');
  await settled(customer, 'refund_large_order is waiting for our staff');
  expect(await button(customer, 'Approve').count()).toBe(0);
  await button(ann, 'Approve').dblclick();
  await bob.getByText('1 of 2 approvals from finance: ann.').waitFor();
  await say(customer, 'Show ORD-12372');
  await settled(customer, 'get_order_details worked');
  expect(payments()).toEqual([]);

  await button(bob, 'Approve').click();
  await bob.getByRole('article').getByText('Approved by ann and you, and carried out.').waitFor();
  await ann.getByText('Approved by you and bob, and carried out.').waitFor();
  await settled(customer, 'refund_large_order worked');
  expect(payments()).toMatchObject([{ reference: 'ORD-12381' }]);

  await ann.getByRole('link', { name: 'Audit log' }).click();
  await ann.getByText('Succeeded').waitFor();
  const rows = await ann.getByRole('row').filter({ hasText: 'order:ORD-12381' }).allInnerTexts();
  expect(rows.toReversed()).toEqual(
    [/Requested/, /Approved[^]*ann/, /Approved[^]*bob/, /Started/, /Succeeded/].map((row) =>
      expect.stringMatching(row),
    ),
  );
});
