import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sampleProject, SAVED_AS } from './sample-project.js';
import { finish, type ScratchProject } from './scratch-project.js';

const name = 'echo';
const args = { city: '東京' };
const text = JSON.stringify(args);
const chatCall = (id: string) => ({ id, type: 'function', function: { name, arguments: text } });

/** What reached the pipeline: each call's id, name and arguments. */
function received(project: ScratchProject): [string, string, string][] {
  return project
    .read('calls.log')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
}

test("every provider's calls, messages and replies are understood", async () => {
  const documents = [
    { id: 'bare', name, arguments: args },
    [chatCall('array')],
    { role: 'assistant', content: null, function_call: null, tool_calls: [chatCall('chat')] },
    { choices: [{ message: { role: 'assistant', tool_calls: [chatCall('completion')] } }] },
    { role: 'assistant', content: 'Only text.', tool_calls: [] },
    {
      object: 'response',
      text: { format: { type: 'text' } },
      output: [
        { type: 'reasoning', id: 'rs_1', summary: [] },
        { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hm.' }] },
        { type: 'function_call', id: 'fc_1', call_id: 'responses', name, arguments: text },
      ],
    },
    {
      type: 'message',
      role: 'assistant',
      content: [
        { type: 'thinking', thinking: 'Hm.' },
        { type: 'server_tool_use', id: 'srv', name: 'web_search', input: {} },
        { type: 'tool_use', id: 'anthropic', name, input: args },
      ],
    },
    {
      candidates: [
        {
          content: {
            role: 'model',
            parts: [{ text: 'Hm.' }, { functionCall: { id: 'gemini', name, args } }],
          },
        },
      ],
    },
    {
      message: {
        role: 'assistant',
        content: '',
        tool_calls: [{ id: 'ollama', function: { name, arguments: args } }],
      },
    },
    { type: 'tool-call', toolCallId: 'ai-sdk', toolName: name, input: args },
  ];
  const project = sampleProject({
    'calls.jsonl': documents.map((one) => JSON.stringify(one)).join('\n'),
  });
  expect((await project.run('call', '--file', 'calls.jsonl')).status).toBe(0);
  const ids = 'bare array chat completion responses anthropic gemini ollama ai-sdk'.split(' ');
  expect(received(project)).toEqual(ids.map((id) => [id, name, text]));
});

test('arguments reach the pipeline exactly as they were written', async () => {
  const samples = fc.sample(fc.dictionary(fc.string(), fc.jsonValue()), { seed: 1, numRuns: 100 });
  const written = [
    '{"id": 12345678901234567890123, "tiny": 1e-999, "price": 1.10}',
    '{"a": 1, "a": 2, "__proto__": {"b": "],:\\\\"}}',
    ...samples.map((value, index) => JSON.stringify(value, undefined, index % 2)),
  ];
  const calls = written.map((one) => `{"arguments" : ${one} , "name": "echo"}`);
  const project = sampleProject({ 'calls.json': `[\n${calls.join(',\n')}\n]` });
  await project.run('call', '--file', 'calls.json');
  expect(received(project).map((call) => call[2])).toEqual(written);
});

test.each(SAVED_AS)('JSON Lines on stdin %s give a row for each call', async (_how, save) => {
  const lines = `{"name": "echo", "arguments": ${text}}\n{"name": "count"}\n\ufeff{"name": "refuse"}\n`;
  const run = await finish(sampleProject().start(['call', '--file', '-']), save(lines));
  expect(run.status).toBe(1);
  expect(run.stdout.split('\n')).toEqual([
    `ok      echo    ${text}`,
    'ok      count   1',
    'failed  refuse  {"error":{"code":"NO","message":"Not today."}}',
    '',
  ]);
});

test.each([
  ['', 'calls.json is empty'],
  ['[\n  {"name": "count"},\n  {"name": count}\n]', 'calls.json:3:12'],
  ['{"name": "count"}\n\n{"name": "echo", "arguments": {"a"', 'calls.json:3:'],
  ['{"name": "count"\n{"name": "count"}', 'calls.json:1:'],
  ['[{"name": "count"},\n 42]', "calls.json:2: 42 isn't a tool call"],
  ['[{"name": "count"},\n]', 'but found ]. Remove the comma before it.'],
  ['// Mine\n{"name": "count"}', "calls.json:1:1: this isn't valid JSON. Expected no comments"],
  ['{"name": "C:\\users"}', "calls.json:1:10: this isn't valid JSON. Expected four hex digits"],
  ['{"name": "echo", "argumnets": {}}', '"argumnets" but no "arguments"'],
  ['{"function": {"name": "echo"}, "arguments": {"a": 1}}', 'belong beside the name'],
  ['{"name": "count",\n "name": "echo"}', 'calls.json:2: "name" is given twice'],
  ['[{"name": "count"}, {"role": "user", "content": "Hi"}]', '"user" message'],
  ['{"role": "assistant", "toolcalls": [{"name": "count"}]}', "isn't a tool call"],
  [Buffer.from('{"name": "count"}\n{"name": "caf\xe9"}', 'latin1'), "calls.json:2: the text isn't"],
])('the damaged file %j is refused whole', async (content, message) => {
  const project = sampleProject({ 'calls.json': content });
  const run = await project.run('call', '--file', 'calls.json');
  expect(run).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
  expect(existsSync(project.path('calls.log'))).toBe(false);
});

test.each([
  ['whole', '['.repeat(100_000) + ']'.repeat(100_000), 'calls.json:1: this is nested too deeply'],
  ['cut off', '['.repeat(100_000), "calls.json: this isn't valid JSON"],
])(
  'a file that is nested very deeply and %s is refused in words',
  async (_how, content, message) => {
    const run = await sampleProject({ 'calls.json': content }).run('call', '--file', 'calls.json');
    expect(run).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
  },
);
