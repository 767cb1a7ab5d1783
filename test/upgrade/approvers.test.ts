import { expect, test } from 'vitest';
import { codeOf } from '../manager/kit.js';
import { work } from '../worker/kit.js';
import { reopen } from './reopen.js';

test('a request that was stored with one vote needs one more, and its result comes late', async () => {
  const { tools, agent, id, effects } = await reopen('one-vote');
  const vote = (name: string) =>
    tools.decide(id, { approve: true, as: { id: name, roles: ['finance'] } });
  expect([await vote('ann'), await vote('bob')].map(codeOf)).toEqual(['APPROVAL_REQUIRED', 'ok']);
  expect(await work(tools, { agent })).toMatchObject([{ text: 'Did refund A.' }]);
  expect(effects).toEqual(['refund A']);
});
