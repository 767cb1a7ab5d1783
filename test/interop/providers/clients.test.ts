import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';
import { afterAll, afterEach, expect, onTestFinished, test } from 'vitest';
import { compileExamples } from './example-project.js';

// Compiling the manual's examples checks our types against the makers' SDKs.
const examples = compileExamples('providers');
const { tools } = await examples.load('tools');
afterEach(() => tools.deleteSession({}));
afterAll(examples.remove);

const name = 'add_item';
const args = { sku: 'A1' };
const content = '["A1"]';

/** Runs an example against a local server with scripted replies, and gives its last request. */
async function lastRequest(example: string, connect: (url: string) => unknown, replies: object[]) {
  const requests: unknown[] = [];
  const server = createServer(async (request, response) => {
    requests.push(await json(request));
    response.setHeader('content-type', 'application/json').end(JSON.stringify(replies.shift()));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const client = connect(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const { answer } = await examples.load(example);
  expect(await answer(client, 'test-model', 'Add A1.')).toBe('Done.');
  return requests.at(-1);
}

const openai = (baseURL: string) => new OpenAI({ baseURL, apiKey: 'test' });

test('the Chat Completions example completes a round with the real client', async () => {
  const call = { id: 'c1', type: 'function', function: { name, arguments: JSON.stringify(args) } };
  const request = await lastRequest('chat', openai, [
    { choices: [{ message: { role: 'assistant', tool_calls: [call] } }] },
    { choices: [{ message: { role: 'assistant', content: 'Done.' } }] },
  ]);
  expect(request).toMatchObject({
    tools: [{ function: { name } }],
    messages: [{}, { tool_calls: [call] }, { role: 'tool', tool_call_id: 'c1', content }],
  });
});

test('the Responses example completes a round with the real client', async () => {
  const call = {
    type: 'function_call',
    id: 'fc1',
    call_id: 'c1',
    name,
    arguments: JSON.stringify(args),
  };
  const message = { type: 'message', content: [{ type: 'output_text', text: 'Done.' }] };
  const request = await lastRequest('responses', openai, [
    { object: 'response', id: 'r1', output: [call] },
    { object: 'response', id: 'r2', output: [message] },
  ]);
  expect(request).toMatchObject({
    tools: [{ name, strict: true }],
    input: [{ type: 'function_call_output', call_id: 'c1', output: content }],
  });
});

test('the Anthropic example completes a round with the real client', async () => {
  const request = await lastRequest(
    'anthropic',
    (baseURL) => new Anthropic({ baseURL, apiKey: 'test' }),
    [
      { content: [{ type: 'tool_use', id: 'c1', name, input: args }] },
      { content: [{ type: 'text', text: 'Done.' }] },
    ],
  );
  expect(request).toMatchObject({
    tools: [{ name, input_schema: { required: ['sku'] } }],
    messages: [{}, {}, { role: 'user', content: [{ tool_use_id: 'c1', content }] }],
  });
});

test('the Gemini example completes a round with the real client', async () => {
  const connect = (baseUrl: string) =>
    new GoogleGenAI({ vertexai: false, apiKey: 'test', httpOptions: { baseUrl } });
  const reply = (part: object) => ({ candidates: [{ content: { role: 'model', parts: [part] } }] });
  const request = await lastRequest('gemini', connect, [
    reply({ functionCall: { name, args } }),
    reply({ text: 'Done.' }),
  ]);
  expect(request).toHaveProperty(
    'tools.0.functionDeclarations',
    tools.listTools({ format: 'gemini' }),
  );
  expect(request).toHaveProperty('contents.2', {
    role: 'user',
    parts: [{ functionResponse: { name, response: { output: content } } }],
  });
});
