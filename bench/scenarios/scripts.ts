// Code mode beside the `run` package, in one process and on the memory store. The times are elapsed
// ones, since a script's work is shared between two threads.
import assert from 'node:assert/strict';
import { defineTool, ToolManager, type Effect } from 'decotool';
import { codeMode } from 'decotool/code';
import { run } from 'run';
import { median, publish } from '../measure.js';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 21);
const CALLS = 200;

const add = ({ n }: { n: number }) => ({ n: n + 1 });
const parameters = { type: 'object', properties: { n: { type: 'integer' } } };
const adding = (effect: Effect) =>
  defineTool({ name: effect, description: 'Add one.', effect, parameters, run: add });
const confirm = defineTool({ name: 'confirm', description: 'Ask.', approval: true, run: () => {} });
const tools = await ToolManager.create({
  tools: [adding('read'), adding('write'), confirm, codeMode({ limits: { calls: 1001 } })],
});

const loop = (tool: string, calls: number, then = '') =>
  `let n = 0; while (n < ${calls}) ({ n } = await tools.${tool}({ n })); ${then} return n;`;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

const ours = (code: string, value: number) => async () =>
  assert.equal((await tools.call('run_script', { code })).content, `{"value":${value},"logs":[]}`);

const theirs = (source: string, value: number) => async () =>
  assert.equal(
    Reflect.get(await run({ source, hostFunctions: { tools: { read: add } } }), 'value'),
    value,
  );

/** The median milliseconds of each, with their rounds interleaved after as many to warm up. */
async function compare(repeats: number, ...all: (() => Promise<void>)[]): Promise<number[]> {
  const samples = all.map((): number[] => []);
  for (let round = 0; round < 2 * ROUNDS; round++)
    for (const [index, work] of all.entries())
      for (let count = 0; count < repeats; count++) samples[index]!.push(await timed(work));
  return samples.map((each) => median(each.slice(each.length / 2)));
}

async function timePasses(calls: number) {
  const code = loop('write', calls, 'await tools.confirm();');
  const first = await timed(() => tools.call('run_script', { code }));
  const [approval] = await tools.pendingApprovals();
  await tools.decide(approval!.id, { approve: true });
  return { first, replay: await timed(ours(code, calls)) };
}

const empty = await compare(5, ours('return 0;', 0), theirs('return 0;', 0));
const [read, write, peer] = await compare(
  1,
  ours(loop('read', CALLS), CALLS),
  ours(loop('write', CALLS), CALLS),
  theirs(loop('read', CALLS), CALLS),
);
const perCall = (ms: number, emptyMs: number) => ((ms - emptyMs) * 1000) / CALLS;

const passes: { first: number; replay: number }[][] = [];
for (let round = 0; round < 9; round++)
  passes.push([await timePasses(100), await timePasses(1000)]);
const lengths = (pass: 'first' | 'replay') =>
  [0, 1].map((index) => median(passes.map((pair) => pair[index]![pass])));

publish({
  emptyMs: empty,
  callUs: {
    read: perCall(read!, empty[0]!),
    write: perCall(write!, empty[0]!),
    peer: perCall(peer!, empty[1]!),
  },
  first: lengths('first'),
  replay: lengths('replay'),
});
process.exit();
