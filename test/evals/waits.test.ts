// The model here is a function that calls the tool that the user names, and reports the latest result.
import { expect, test } from 'vitest';
import { ScratchProject } from '../cli/scratch-project.js';

const CONFIG = `
  import { setTimeout } from 'node:timers/promises';
  import { defineTool } from 'decotool';
  const schema = { type: 'object', properties: { day: { type: 'string' } }, required: ['day'] };
  const tool = (name, options, run) => defineTool({ name, description: 'Does it.', ...options, run });
  const respond = async ({ messages }) => {
    const { role, content } = messages.findLast(({ role }) => role !== 'note');
    if (role === 'tool') return { text: content };
    return { text: '', toolCalls: [{ id: 'one', name: content, arguments: '{}' }] };
  };
  export default {
    tools: [
      tool('book', { durable: true }, async (_, { ask }) => (await ask('day', { question: 'When?', schema })).day),
      tool('export', { background: true }, () => setTimeout(50, 'orders.csv')),
      tool('nap', { durable: true }, (_, { sleep }) => sleep('nap', 3_600_000)),
    ],
    agent: { model: { respond } },
  };`;

function evaluate(tasks: string) {
  return new ScratchProject({
    'package.json': '{ "type": "module" }',
    'config/decotool.config.js': CONFIG,
    'evals/tasks.js': `
      import assert from 'node:assert/strict';
      import { defineEval } from 'decotool/testing';
      const task = (name, tool, code, more = () => {}, answer) => defineEval({
        name, messages: [tool], answer,
        check(trial) {
          assert.deepEqual(trial.calls.map(({ result }) => result.error?.code ?? 'ok'), [code]);
          more(trial);
        },
      });
      export default [${tasks}];`,
  }).run('eval', '--json');
}

test('a trial answers questions, waits for background work, and counts each job as one call', async () => {
  const { stdout, stderr, status } = await evaluate(`
    task('answered', 'book', 'ok', ({ text }) => assert.equal(text, 'Friday'), () => ({ day: 'Friday' })),
    task('unanswered', 'book', 'CANCELLED', ({ questions }) => assert.equal(questions.length, 1)),
    task('background', 'export', 'ok', ({ text }) => assert.equal(text, 'orders.csv')),
    task('sleeping', 'nap', 'IN_PROGRESS')`);
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout).tasks.flatMap(({ failures }: any) => failures)).toEqual([]);
  expect(JSON.parse(stdout)).toMatchObject({ trials: 12, passed: 12 });
});

test("an answer that doesn't fit is the task's mistake, and not the model's", async () => {
  const { stderr, status } = await evaluate(`task('wrong', 'book', 'ok', undefined, () => ({}))`);
  expect(status).not.toBe(0);
  expect(stderr).toContain("`answer` doesn't settle the question of book");
});
