import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

/** Runs a program in a process of its own, and gives the warnings that it printed. */
async function warningsOf(program: string, mode = 'production') {
  const script = `
    import { MemoryStore, ToolManager, defineTool } from 'decotool';
    const pay = (policy) => defineTool({ name: 'pay', description: 'Pay.', run() {}, ...policy });
    const once = () => 'key';
    ${program}`;
  const { stderr } = await promisify(execFile)(
    process.execPath,
    ['--input-type=module', '--eval', script],
    { env: { ...process.env, NODE_ENV: mode } },
  );
  return stderr.split('\n').filter((line) => line.includes('Warning:'));
}

test.each([
  ['`once`', '{ tools: [pay({ once })] }'],
  ['an approval', '{ tools: [pay()], defaults: { approval: () => false } }'],
  ['a budget', '{ tools: [pay({ budget: { limit: 3, windowMs: 1000 } })], store: undefined }'],
])('in production, %s on the default store is warned of, once', async (policy, options) => {
  const create = `await ToolManager.create(${options});`;
  expect(await warningsOf(create + create)).toEqual([
    expect.stringContaining(`The tool pay has ${policy}, but its manager has no \`store\``),
  ]);
});

test('a tool that is added later is warned of too', async () => {
  expect(await warningsOf('(await ToolManager.create()).addTools([pay({ once })])')).toHaveLength(
    1,
  );
});

test.each([
  ['a memory store that was chosen', '{ tools: [pay({ once })], store: new MemoryStore() }'],
  ['a tool that needs no record', '{ tools: [pay({ approval: false, lock: once })] }'],
  ['development', '{ tools: [pay({ once })] }', 'development'],
])('there is no warning for %s', async (_case, options, mode?: string) => {
  expect(await warningsOf(`await ToolManager.create(${options})`, mode)).toEqual([]);
});
