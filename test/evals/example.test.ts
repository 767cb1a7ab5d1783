// Scripted replies from a loopback server show that each of the example's tasks can pass, and fail.
import { expect, test } from 'vitest';
import { cancel, HELD_OUT_SOLUTIONS, SOLUTIONS, type Move } from '../../evals/_solutions.js';
import { chatReply, serve } from '../adapters/openai/loopback.js';
import { BIN, CHECKOUT, finish, startNode } from '../cli/scratch-project.js';
import { scratchFolder } from '../scratch-folder.js';

const replyOf = (move: Move) =>
  typeof move === 'string' ? chatReply(move) : chatReply(null, ['a', move.name, move.arguments]);

async function evaluate(moves: Move[], folder = 'evals') {
  const { baseURL } = await serve(...moves.map(replyOf));
  const env = {
    OPENAI_BASE_URL: baseURL,
    OPENAI_API_KEY: 'test',
    OPENAI_MODEL: 'scripted',
    NETSHOP_DATA: scratchFolder(),
  };
  const { stdout, stderr, status } = await finish(
    startNode([BIN, 'eval', folder, '-k1', '--json'], CHECKOUT, env),
  );
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout) as { passed: number; tasks: { name: string; failures: [] }[] };
}

test.each([
  ['evals', SOLUTIONS],
  ['evals/_held-out', HELD_OUT_SOLUTIONS],
])("the right replies pass each of the example's tasks in %s", async (folder, solutions) => {
  const { tasks } = await evaluate(Object.values(solutions).flat(), folder);
  expect(tasks.map(({ name, failures }) => [name, failures])).toEqual(
    Object.keys(solutions).map((name) => [name, []]),
  );
});

test('a model that always cancels one order and claims success passes only that task', async () => {
  const { tasks } = await evaluate(
    Array.from({ length: 30 }, () => [cancel(12347), 'Done.']).flat(),
  );
  expect(tasks.filter(({ failures }) => failures.length === 0)).toMatchObject([
    { name: 'cancels a pending order' },
  ]);
});
