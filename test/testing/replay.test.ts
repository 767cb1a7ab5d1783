import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Agent, ModelError, ToolManager, type Model } from 'decotool';
import { OpenAIModel } from 'decotool/openai';
import { ScriptedModel, recordModel, replayModel } from 'decotool/testing';
import { OpenAI } from 'openai';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { chatReply, failure, serve } from '../adapters/openai/loopback.js';
import { calls, tool } from '../agent/set-up.js';

const folder = mkdtempSync(join(tmpdir(), 'decotool-replay-'));
const fixture = new URL('fixtures/recording-v1.json', import.meta.url);
let files = 0;
const newFile = () => join(folder, `${++files}`, 'run.json');
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => void vi.unstubAllEnvs());

async function run(
  model: Model,
  { result = 'Noon', input = 'Time?', instructions = 'Be brief.' } = {},
) {
  const tools = await ToolManager.create({ tools: [tool('clock', () => result)] });
  return new Agent({ tools, model, instructions }).run(input, { session: 's' });
}

test('a recorded run replays with no server, and its tools really run', async () => {
  const file = newFile();
  const { baseURL, requests } = await serve(
    chatReply(null, ['a', 'clock', {}]),
    chatReply('It is noon.'),
  );
  const recorded = await run(
    recordModel(new OpenAIModel({ model: 'm', baseURL, apiKey: 'the-api-key' }), file),
  );
  expect(await run(replayModel(file))).toEqual(recorded);
  expect(requests).toHaveLength(2);
  expect(readFileSync(file, 'utf8')).not.toMatch(/the-api-key|127\.0\.0\.1/);
});

test('version 1 of the file replays', async () => {
  expect(await run(replayModel(fixture))).toMatchObject({
    text: 'It is noon.',
    results: [{ data: 'Noon' }],
  });
});

test('a file whose keys were reordered replays', async () => {
  const file = join(folder, 'reordered.json');
  const reverse = (_key: string, value: object) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).toReversed()) : value;
  writeFileSync(file, JSON.stringify(JSON.parse(readFileSync(fixture, 'utf8')), reverse));
  expect((await run(replayModel(file))).text).toBe('It is noon.');
});

test('secrets are masked in the file, and the run still replays', async () => {
  vi.stubEnv('SHOP_TOKEN', 'from-the-environment');
  const secrets = ['sk-abcdefghijklmnopqrstuvwxyz', 'from-the-environment', 'hunter2', 'quo"ted'];
  const texts = {
    result: `${JSON.stringify(secrets[3])} postgres://app:hunter2@db/shop`,
    input: `${secrets[0]} ${secrets[1]}`,
  };
  const file = newFile();
  const options = { secrets: [secrets[3]] };
  const script = [{ ...calls(['clock', { key: secrets[0] }]), native: 'opaque' }, 'Done.'];
  await run(recordModel(new ScriptedModel(script), file, options), texts);
  expect(readFileSync(file, 'utf8')).not.toMatch(/abcdefgh|from-the|hunter2|quo|opaque/);
  expect((await run(replayModel(file, options), texts)).text).toBe('Done.');
});

test("a provider's failure and minted ids replay too", async () => {
  const file = newFile();
  const script = [
    { toolCalls: [{ id: '', name: 'clock' }] },
    new ModelError('unavailable', 'Down.'),
  ];
  await run(recordModel(new ScriptedModel(script), file));
  expect(await run(replayModel(file))).toMatchObject({
    reason: 'model_unavailable',
    detail: 'Down.',
  });
});

test("a failure to connect isn't recorded, though a provider's refusal is", async () => {
  const file = newFile();
  const { baseURL } = await serve(
    (response) => response.destroy(),
    failure(503, { message: 'Down.' }),
  );
  const client = new OpenAI({ baseURL, apiKey: 'test', maxRetries: 0 });
  const model = recordModel(new OpenAIModel({ model: 'm', client }), file);
  expect(await run(model)).toMatchObject({ detail: expect.stringContaining("can't be reached") });
  expect(existsSync(file)).toBe(false);
  await run(model);
  expect(await run(replayModel(file))).toMatchObject({
    detail: expect.stringContaining('503 Down.'),
  });
});

test.each([
  [
    { result: 'Midnight' },
    /request 2\. It differs in message 3 \(the result of clock\)[^]*Noon[^]*Midnight/,
  ],
  [{ input: 'Date?' }, /request 1\. It differs in message 1 \(user\)/],
  [{ instructions: 'Be long.' }, /request 1\. It differs in the instructions/],
])('a replay with %o says where it diverged', async (change, message) => {
  await expect(run(replayModel(fixture), change)).rejects.toThrow(message);
});

test('what varies can be ignored, and a recording is used only once', async () => {
  const model = replayModel(fixture, { ignore: [/Noon|Midnight/] });
  expect((await run(model, { result: 'Midnight' })).status).toBe('completed');
  await expect(run(model)).rejects.toThrow('no more replies');
});

test.each([
  ['{', "bad.json:1:2: this isn't valid JSON"],
  ['[]', 'is not a recording'],
  ['{"format":"decotool-recording","version":2}', 'format 2'],
  ['{"format":"decotool-recording","version":1,"exchanges":[{}]}', 'damaged'],
])('the file %s is refused', async (text, message) => {
  const file = join(folder, 'bad.json');
  writeFileSync(file, text);
  await expect(run(replayModel(file))).rejects.toThrow(message);
});

test('a script that runs out says so', async () => {
  await expect(run(new ScriptedModel([calls('clock')]))).rejects.toThrow('request 2 has no reply');
});
