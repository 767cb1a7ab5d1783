import { OpenAIModel } from 'decotool/openai';
import { expect, test, vi } from 'vitest';
import { ask, connect } from './converse.js';
import { chatReply, failure, json, llamaProps, llamaReply, serve } from './loopback.js';

test("llama.cpp's word that it can't call tools reaches the app once, before the model's text", async () => {
  const heard: string[] = [];
  const { agent, requests } = await connect(
    [llamaReply('It is noon.'), llamaProps(false), llamaReply('Bye.')],
    { stream: true, onWarning: (message) => heard.push(message) },
  );
  for (const message of ['What time is it?', 'Thanks.'])
    await agent.run(message, {
      onEvent: (event) => event.type === 'text' && heard.push(event.text),
    });
  expect(heard).toEqual([
    expect.stringMatching(/can't call tools.*--chat-template-file/),
    'It is noon.',
    'Bye.',
  ]);
  expect(requests[1]).toMatchObject({
    url: '/props?model=test-model',
    headers: { authorization: 'Bearer test' },
  });
});

test.each([
  ['can call tools', llamaProps(true)],
  ['is too old to say', json({})],
  ['hides the page', failure(500, { message: 'No.' })],
])('nothing is reported of a llama.cpp that %s', async (_, props) => {
  const onWarning = vi.fn();
  const { agent, requests } = await connect([llamaReply('Hi.'), props], { onWarning });
  expect((await agent.run('Hi')).text).toBe('Hi.');
  expect([requests.length, onWarning.mock.calls]).toEqual([2, []]);
});

test('another server is never asked, nor is llama.cpp when there are no tools', async () => {
  const other = await connect([chatReply('Hi.')]);
  const toolless = await connect([llamaReply('Hi.')], {}, []);
  for (const { agent, requests } of [other, toolless]) {
    await agent.run('Hi');
    expect(requests).toHaveLength(1);
  }
});

test.each([
  [400, 'library/gemma:2b does not support tools', 'Choose a model'],
  [
    400,
    '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
    'Start vLLM',
  ],
  [500, 'tools param requires --jinja flag', 'Start llama-server'],
  [404, 'No endpoints found that support tool use. To learn more, see the docs.', 'Choose a model'],
])('the refusal %i "%s" rejects at once, with the fix', async (status, message, fix) => {
  const { agent, requests } = await connect([failure(status, { message })]);
  await expect(agent.run('Hi')).rejects.toThrow(
    `${message}\nThis server can't call tools with this model. ${fix}`,
  );
  expect(requests).toHaveLength(1);
});

test('a refusal of one way of using tools gets no such advice', async () => {
  const message = "This model doesn't support tool use in streaming mode.";
  const { baseURL } = await serve(failure(400, { message }));
  await expect(ask(new OpenAIModel({ model: 'm', baseURL }))).rejects.toThrow(/streaming mode\.$/);
});
