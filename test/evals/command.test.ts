// The model here is a function that reads its calls out of the user's message.
import { readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { failure, serve } from '../adapters/openai/loopback.js';
import { finish, ScratchProject } from '../cli/scratch-project.js';

const MODEL = `
  const usage = { inputTokens: 10, outputTokens: 1, totalTokens: 11 };
  export const model = {
    name: 'obedient',
    async respond({ messages }) {
      const { role, content } = messages.at(-1);
      if (content === 'hang') await new Promise(() => setInterval(() => {}, 1000));
      if (content === 'ramble' || role === 'note') return { text: 'and', cutOff: true, usage };
      if (role === 'tool') return { text: content, usage };
      const toolCalls = content.split(';').map((call) => {
        const [name, args = '{}'] = call.split('|');
        return { id: 'same', name, arguments: args };
      });
      return { text: '', toolCalls, usage };
    },
  };`;
const TOOLS = `
  import { State, Tool, ToolError, Toolset } from 'decotool';
  import { inject } from 'tsyringe';
  export class Bank { paid: number[] = []; }
  class Count { n = 0; }
  @Toolset({ name: 'shop' })
  export class Shop {
    constructor(@inject('Bank') private bank: Bank) {}
    /** Add to the count. */
    @Tool() add(by: number, @State() count: Count) {
      if (by < 0) throw new ToolError('NEGATIVE', 'It only goes up.');
      return (count.n += by);
    }
    /** Pay. */
    @Tool({ approval: true, once: () => 'key' }) pay(cents: number) { return this.bank.paid.push(cents); }
    /** Close the shop. */
    @Tool({ roles: ['admin'] }) shut() { return 'shut'; }
  }`;

function project(tasks: string, config = 'agent: { model }') {
  const head = `
    import assert from 'node:assert/strict';
    import { defineEval } from 'decotool/testing';
    import { Bank } from '../toolsets/shop.js';
    const task = (name, messages, check, more) =>
      defineEval({ name, messages, check, providers: [{ token: 'Bank', useClass: Bank }], ...more });`;
  return new ScratchProject({
    'package.json': '{ "type": "module" }',
    'toolsets/shop.ts': TOOLS,
    'config/model.js': MODEL,
    'config/decotool.config.ts': `
      import * as decotool from 'decotool';
      import { model } from './model.js';
      const refuse = () => { throw new Error('The real one was used.'); };
      export default {
        toolsets: ['./toolsets'],
        providers: [{ token: 'Bank', useFactory: refuse }],
        store: { read: refuse, write: refuse },
        ${config}
      };`,
    'evals/tasks.ts': `${head}\nexport default [${tasks}];`,
  });
}

async function evaluate(tasks: string, ...args: string[]) {
  const { stdout, stderr, status } = await project(tasks).run('eval', '--json', ...args);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

test('each trial has its own state, services and once keys, and the swaps replace the real ones', async () => {
  const result = await evaluate(
    `task('fresh', ['add|{"by":2}', 'pay|{"cents":5}'], async ({ get, tools, scope, runs, calls, text }) => {
      assert.deepEqual(get('Bank').paid, [5]);
      assert.deepEqual(Object.values((await tools.exportState(scope)).states), [{ n: 2 }]);
      assert.deepEqual(runs.map((run) => run.status), ['completed', 'completed']);
      assert.deepEqual(calls.map(({ name, args, result }) => [name, args, result.data]), [['add', { by: 2 }, 2], ['pay', { cents: 5 }, 1]]);
      assert.equal(text, '1');
    }, { approve: true })`,
    '--concurrency=2',
  );
  expect(result.tasks).toEqual([
    { name: 'fresh', trials: 3, passed: 3, inputTokens: 120, outputTokens: 12, failures: [] },
  ]);
});

test('a task says who asks, and how approvals are answered', async () => {
  const paid = (list: string) => `({ get }) => assert.deepEqual(get('Bank').paid, ${list})`;
  const result = await evaluate(
    `task('denied by default', ['pay|{"cents":5}'], ${paid('[]')}),
     task('reason', ['pay|{"cents":5}'], ({ text, approvals }) => text.includes('Too late') && approvals.length === 1,
       { approve: { approve: false, reason: 'Too late' } }),
     task('small', ['pay|{"cents":500}', 'pay|{"cents":5}'], ${paid('[5]')}, { approve: async ({ args }) => args.cents < 100 }),
     task('admin', ['shut'], ({ text }) => text === 'shut', { principal: { id: 'a', roles: ['admin'] } }),
     task('nobody', ['shut'], ({ calls }) => !calls[0].result.success),
     task('edited', ['pay|{"cents":500}'], ${paid('[7]')}, { approve: { approve: true, args: { cents: 7 } } }),
     task('only', ['add|{"by":1}'], ({ calls }) => !calls[0].result.success, { only: ['pay'] })`,
    '-k1',
  );
  expect(result.tasks.flatMap((task: { failures: [] }) => task.failures)).toEqual([]);
  expect(result.passed).toBe(7);
  expect(result.tools).toContainEqual({
    name: 'pay',
    calls: 5,
    repaired: 0,
    failed: 0,
    errors: [],
  });
});

test('a call whose arguments are refused counts as repaired only if its name was', async () => {
  const result = await evaluate(
    `task('refused', ['add|{by:"x"};functions.pay|{cents:"x"}'], ({ calls }) => calls.every(({ result }) => result.repairs))`,
    '-k1',
  );
  expect(result.passed).toBe(1);
  expect(result.tools).toMatchObject([
    { name: 'add', repaired: 0, failed: 1 },
    { name: 'pay', repaired: 1, failed: 1 },
  ]);
});

const MIXED = `
  task('steady', ['add|{"by":"1"}'], () => true),
  task('flaky', ['add|{"by":-1};add|{"by":-2};add|{};made_up'], () => (globalThis.turn = !globalThis.turn)),
  task('wrong', ['ramble'], ({ runs }) => assert.fail('It ' + runs[0].status + '.\\u001b[2J'))`;

test('the report has the pass rate, pass^k, tokens, and the repairs and errors of each tool', async () => {
  const { stdout, stderr, status } = await project(MIXED).run('eval', '-k', '2');
  expect(status).toBe(0);
  expect(stderr).toContain('[5/6] FAIL flaky');
  expect(stdout).toMatchInlineSnapshot(`
    "Task    Passed  First failure
    steady  2/2
    flaky   1/2     The check gave false.
    wrong   0/2     It escalated.\\u001b[2J

    Tool            Calls  Repaired  Failed  Commonest errors
    (unknown tool)  2      0         2       UNKNOWN_TOOL ×2
    add             8      2         6       NEGATIVE ×4, VALIDATION_ERROR ×2

    Model      obedient
    Pass rate  50% (3 of 6 trials)
    pass^2     33.3% (1 of 3 tasks passed every trial)
    Tokens     140 in, 14 out
    "
  `);
});

describe('--against', () => {
  const saved = readFileSync(new URL('fixtures/result-1.json', import.meta.url), 'utf8');
  const against = (tasks: string, content: string, ...args: string[]) => {
    const made = project(tasks);
    made.write('saved.json', content);
    return made.run('eval', '-k2', '--against', 'saved.json', ...args);
  };
  const worse = `${MIXED.replace('() => true', '() => false')}, task('easy', ['add|{"by":1}'], () => true)`;

  test('passes on a result of format 1 that was no better', async () => {
    const { status, stdout } = await against(MIXED, saved, '--json');
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ ...JSON.parse(saved), against: { dropped: false } });
  });

  test("fails on a drop, which a new easy task can't hide", async () => {
    const { status, stdout } = await against(worse, saved);
    expect(status).toBe(1);
    expect(stdout).toMatch(/dropped: 50% → 16.7%[^]*worse +steady: 100% → 0%\nnew +easy/);
  });

  test('allows a drop within --tolerance', async () => {
    expect((await against(worse, saved, '--tolerance', '34')).status).toBe(0);
  });

  test.each([
    ['[]', "isn't the result of an eval"],
    ['{ "version": 1,', 'saved.json'],
    [saved.replace('"version": 1', '"version": 2'), 'a later decotool'],
    [saved.replace('"complete": true', '"complete": false'), "didn't finish"],
    ['{ "version": 1, "tasks": [{ "name": "steady", "trials": 0, "passed": 0 }] }', 'task 1 needs'],
    ['{ "version": 1, "tasks": [{ "name": "other", "trials": 1, "passed": 1 }] }', 'none of these'],
  ])('refuses a file before any trial: %#', async (content, message) => {
    const { status, stderr } = await against(MIXED, content);
    expect(status).toBe(2);
    expect(stderr).toContain(message);
    expect(stderr).not.toContain('[1/');
  });
});

test('a provider that keeps failing stops the run, and passes no check', async () => {
  const { baseURL, requests } = await serve(...Array(9).fill(failure(401, { message: 'Who?' })));
  const env = { OPENAI_BASE_URL: baseURL, OPENAI_MODEL: 'm' };
  const made = project(`task('does no harm', ['hi'], () => true)`, '');
  const { status, stdout, stderr } = await finish(made.start(['eval', '-k9', '--json'], env));
  expect([status, requests.length]).toEqual([1, 3]);
  expect(JSON.parse(stdout)).toMatchObject({ complete: false, passed: 0 });
  expect(stderr).toMatch(/the provider failed in 3 trials: .*Who\?/);
});

test('Ctrl-C reports the trials that finished', async () => {
  const made = project(`task('a', ['add|{"by":1}'], () => true), task('b', ['hang'], () => true)`);
  const child = made.start(['eval', '--json']);
  const finished = finish(child);
  let notes = '';
  child.stderr.on('data', (text: string) => (notes += text));
  await vi.waitUntil(() => notes.includes('[1/6]'), 100_000);
  child.kill('SIGINT');
  const { status, stdout } = await finished;
  expect(status).toBe(130);
  expect(JSON.parse(stdout)).toMatchObject({ complete: false, trials: 1, passed: 1 });
});

test.each([
  ['', [], 'There is no task in evals'],
  [`task('a', 'hi', () => true)`, [], "defineEval('a'): `messages` must be a list"],
  [`task('a', ['hi'])`, [], '`check` must be a function'],
  [`task('a', ['hi'], () => true, { aprove: true })`, [], 'Did you mean `approve`?'],
  [`task('a', ['hi'], () => true, { approve: 'yes' })`, [], '`approve` must be'],
  [`task('a', ['hi'], () => true), task('a', ['ho'], () => true)`, [], 'Rename it'],
  [`{ name: 'a', messages: ['hi'], check() {} }`, [], 'without defineEval'],
  [`task('a', ['shut'], ({ get }) => get('Bnak'))`, [], `The task "a": 'Bnak': nothing provides`],
  [
    `task('a', ['pay|{"cents":1}'], () => true, { approve: { approve: true, args: {} } })`,
    [],
    "doesn't settle the request for pay",
  ],
  [MIXED, ['--task', 'nope'], `no task's name holds "nope"`],
  [MIXED, ['-k', '0'], 'whole number'],
  [MIXED, ['missing.ts'], 'no file or folder'],
])('a mistake is named: %#', async (tasks, args, message) => {
  const { status, stderr } = await project(tasks).run('eval', ...args);
  expect(stderr).toContain(message);
  expect(status).toBe(2);
});
