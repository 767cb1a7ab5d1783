import { Agent, defineTool, ToolManager, toolOutput, toToolMessages } from 'decotool';
import { OpenAIModel } from 'decotool/openai';
import { expect, test } from 'vitest';
import { callItem, chatReply, json, messageItem, responseOf, serve } from './loopback.js';

const IMAGE = { type: 'image', data: 'AQID', mimeType: 'image/png' } as const;
const ARCHIVE = {
  type: 'resource',
  uri: 'a$&.zip',
  data: 'AQID',
  mimeType: 'application/zip',
} as const;
const TOLD =
  'Taken.\n[image (image/png, 3 bytes) is attached]\n' +
  "[resource a$&.zip (application/zip, 3 bytes) can't be shown as text]";

function camera() {
  const run = () => toolOutput('Taken.', IMAGE, ARCHIVE);
  return ToolManager.create({ tools: [defineTool({ name: 'snap', description: 'Snap.', run })] });
}

test("Gemini's result says which of its parts are attached", async () => {
  const [message] = toToolMessages([await (await camera()).call('snap')], 'gemini');
  expect(message!.parts[0]!.functionResponse.response).toEqual({ output: TOLD });
});

test.each([
  ['chat', [chatReply(null, ['a', 'snap', {}]), chatReply('Nice.')]],
  [
    'responses',
    [callItem('a', 'snap', {}), messageItem('Nice.')].map((item) => json(responseOf([item]))),
  ],
] as const)('so does a result on %s', async (api, replies) => {
  const { baseURL, requests } = await serve(...replies);
  const model = new OpenAIModel({ model: 'm', baseURL, api, toolMedia: true });
  await new Agent({ tools: await camera(), model }).run('Snap.');
  expect(JSON.stringify(requests[1]!.body)).toContain(JSON.stringify(TOLD));
});
