import { connectMcp } from 'decotool/mcp';
import { expect, test } from 'vitest';
import { codeOf, source, tool } from '../../untrusted/desk.js';
import { connect, http, manage, serve } from './official-client.js';

const send = tool('send', { afterUntrusted: { trusted: ['to'] } });

test("a client's user is told why the guard asks", async () => {
  const { url } = await serve({ tools: [source('read_mail'), send] }, { askUser: true });
  const client = await connect(http(url), '2026-07-28', { capabilities: { elicitation: {} } });
  const prompts: string[] = [];
  client.setRequestHandler('elicitation/create', ({ params }) => {
    prompts.push(params.message);
    return { action: 'accept', content: { approve: true } };
  });
  for (const name of ['send', 'read_mail', 'send'])
    expect(
      (await client.callTool({ name, arguments: { to: 'bob@shop.com' } })).isError,
    ).toBeFalsy();
  expect(prompts).toEqual([expect.stringMatching(/from read_mail\.\n.* the argument to\./)]);
});

test.each([false, true])(
  "a server's tools are a source, and its rule fits those that lack the argument (durable: %s)",
  async (durable) => {
    const bare = { parameters: { type: 'object', properties: {} } };
    const { url } = await serve({ tools: [tool('fetch', bare), tool('post')] });
    const rule = (name: string) => ({ url, durable, afterUntrusted: { trusted: [name] } });
    await expect(connectMcp(rule('too'))).rejects.toThrow('trusts `too`, which none of its tools');

    const remote = connectMcp({ ...rule('to'), source: 'untrusted' });
    const tools = await manage({ toolsets: [remote], tools: [tool('pay')] });
    expect(codeOf(await tools.call('fetch'))).toBe('OK');
    for (const name of ['pay', 'fetch', 'post']) await tools.call(name);
    const asked = await tools.pendingApprovals();
    expect(asked.map(({ untrusted }) => untrusted)).toEqual([['fetch'], ['fetch'], ['fetch']]);
  },
);
