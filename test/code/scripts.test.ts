// What a script may look like, and what the model is told when it is wrong.
import { ToolError, toolOutput } from 'decotool';
import { codeMode } from 'decotool/code';
import { expect, test } from 'vitest';
import { dataOf, sleep, tool } from '../manager/kit.js';
import { errorOf, refunds, scripting, valueOf } from './kit.js';

const CALL = 'await tools.echo({ n: 1 })';
const FENCE = '```';

test('a script returns its value and its logs', async () => {
  const tools = await scripting();
  const result = await tools.script(`console.log('got', ${CALL}); return new Set([1n]);`);
  expect(dataOf(result)).toEqual({ value: ['1'], logs: ['got {"n":1}'] });
  expect(dataOf(await tools.script('console.log(2)'))).toEqual({ value: null, logs: ['2'] });
});

test.each([
  `interface A { n: number }\nenum B { X }\nconst a: A = await tools.echo<A>({ n: 1 }) as A; return a!;`,
  `${FENCE}ts\nreturn ${CALL};\n${FENCE}`,
  `${FENCE}\r\nreturn ${CALL};\r\n${FENCE}\r\n`,
  `${FENCE}js return ${CALL}${FENCE}`,
  `Here's the script:\n${FENCE}javascript\nreturn ${CALL};\n${FENCE}\nIt's short.`,
  `\uFEFFreturn ${CALL} // done`,
  `async function main() { return ${CALL}; }`,
  `async function main() { return ${CALL}; }\nmain();`,
  `async function main() { return ${CALL}; } main().catch(console.error)`,
  `const n = 1;\nasync function run() { return get(); }\nfunction get() { return tools.echo({ n }); }`,
  `const main = async (): Promise<object> => { return ${CALL}; };`,
  `async () => { return ${CALL}; }`,
  `async (tools) => ${CALL}`,
  `async function ({ tools }) { return ${CALL}; }`,
  `export default async function main() { return ${CALL}; }`,
  `export default async () => ${CALL};`,
  `export default async function (tools) { return ${CALL}; }`,
  `{ const n = 1; const tools = { n }; return tools; }`,
  `let n = 0; do n++; while (!n)\n;({ n })`,
  `export async function main() { return ${CALL}; }`,
  `(async () => { return ${CALL}; })();`,
  CALL,
  `const a = ${CALL}\na`,
  `const a = ${CALL};`,
  `const { n } = ${CALL};\n{ n }`,
  `let n = 0\nfor (const i of [1]) {\n  n += i\n}\n({ n });;`,
  `if (false) return 0;\nconst t = \`a\${1}\n;b\`\nawait tools\n  .echo({ n: 1 })\n// the end`,
])('it forgives %j', async (code) => {
  expect(valueOf(await (await scripting()).script(code))).toEqual({ n: 1 });
});

test.each([
  ['for (const id of [1, 2])\n  await tools.refund({ id })', [1, 2]],
  ['for await (const id of [1, 2])\n  await tools.refund({ id })', [1, 2]],
  ['let id = 0\nwhile (id++ < 2)\n  await tools.refund({ id })', [1, 2]],
  ['let id = 0\ndo\n  await tools.refund({ id })\nwhile (++id < 2)', [0, 1]],
  ['all: for (const id of [1, 2]) { await tools.refund({ id }) }', [1, 2]],
  ['if (false)\n  await tools.refund({ id: 1 })', []],
  ['if (true) {} else\n  await tools.refund({ id: 1 })', []],
  [
    'await tools.refund({ id: 1 });\nasync function unused() { await tools.refund({ id: 2 }) }',
    [1],
  ],
  ['const a = await tools.refund({ id: 1 });\nconst unused = () => tools.refund({ id: 2 })', [1]],
  [
    'const [a] = [await tools.refund({ id: 1 })];\nconst unused = () => tools.refund({ id: 2 })',
    [1],
  ],
  [
    'const o = { throw: 1, t: { throw() {} } }; o.t.throw(); await tools.refund({ id: o.throw })',
    [1],
  ],
  ['for (const id of []) await tools.echo();\nconst unused = () => tools.refund({ id: 2 })', []],
  [`const id = 1 /*\n${FENCE}js\n*/; await tools.refund({ id })`, [1]],
])('forgiving never changes which calls %j makes', async (code, expected) => {
  const { paid, refund } = refunds();
  const result = await (await scripting([refund])).script(code);
  expect([result.success, paid]).toEqual([true, expected]);
});

test.each([
  ['const a = 1;\nconst b = ;', /^Line 2: SyntaxError/, /Correct that line/],
  ['let a;\nlet a;', /^Line 2: SyntaxError/, /Correct that line/],
  [`${FENCE}ts\ntype A = {\n};\nnull.id;\n${FENCE}`, /^Line 4: TypeError/, /awaited/],
  [`${CALL};\n\nthrow new Error('No.');`, /^Line 3: Error: No\./, /catch/],
  [`const a = ${CALL}\n\nconst { b } = a.c\nreturn b`, /^Line 3: TypeError/, /shape/],
  ["\nthrow 'No.';", /^Line 2: No\./, /catch/],
  ['\nawait new Promise((go) => setTimeout(go, 5));', /^Line 2: .*setTimeout/, /no timers/],
  ["import fs from 'fs';\nreturn fs;", /^Line 1: SyntaxError/, /no modules/],
  ['return echo({});', /^Line 1: ReferenceError/, /tools\.name/],
  ['\nawait tools.ecco({});', /^Line 2: ecco failed with UNKNOWN_TOOL/, /nearest are: echo/],
  ['\nawait tools.echo({ a: tools.echo() });', /^Line 2: TypeError: a promise/, /awaited/],
  ['await new Promise(() => {});', /nothing will settle/, /Await only/],
  ["console.log('so far');\nnull.id", /^Line 2/, /last logged: \["so far"\]/],
])('%j is told its line and what to change', async (code, message, suggestion) => {
  expect(errorOf(await (await scripting()).script(code))).toEqual({
    code: 'SCRIPT_ERROR',
    message: expect.stringMatching(message),
    suggestion: expect.stringMatching(suggestion),
  });
});

const refuse = tool('refuse', () => new ToolError('NO_STOCK', 'None left.'));
const slow = tool('slow', () => sleep(20).then(() => 'slow'), { effect: 'read' });

test('a failed call is an exception with a code and a message', async () => {
  const code = 'try { await tools.refuse() } catch (e) { return [e instanceof Error, e] }';
  expect(valueOf(await (await scripting([refuse])).script(code))).toEqual([
    true,
    { code: 'NO_STOCK', message: 'None left.' },
  ]);
});

test('a logged failure shows its code', async () => {
  const result = await (
    await scripting([refuse])
  ).script('await tools.refuse().catch(console.error)');
  expect(result.content).toContain('NO_STOCK');
});

test('a tool that ends a run is left for the model to call directly', async () => {
  const { paid, refund } = refunds({ ends: 'completed' });
  const tools = await scripting([refund]);
  expect(tools.listTools()[0]!.function.description).not.toContain('refund');
  const { suggestion } = errorOf(await tools.script('await tools.refund({ id: 1 })'));
  expect([suggestion, paid]).toEqual([expect.stringContaining('call it directly'), []]);
});

test('a script gets each result whole, as the model would read it', async () => {
  const results = ['12', null, false, new Date(0), 'x'.repeat(200_000), toolOutput('Hi.'), ''];
  const tools = await scripting([tool('get', ({ at }) => results[at])]);
  const code = `const all = [];
    for (let at = 0; at < 7; at++) all.push(await tools.get({ at }));
    return all.with(4, all[4].length);`;
  const expected = ['12', null, false, '1970-01-01T00:00:00.000Z', 200_000, 'Hi.', ''];
  expect(valueOf(await tools.script(code))).toEqual(expected);
});

test.each([
  '\n[1, 2].forEach(async (id) => { await tools.refund({ id }); });',
  "\ntools.refund({ id: 1 }); return 'Done.';",
  '\ntools.refund({ id: 1 });',
  "await Promise.race([tools.slow(), tools.echo()]);\ntools.refund({ id: 1 }); return 'Done.';",
  "\nPromise.all([tools.refund({ id: 1 })]); return 'Done.';",
])('%j fails for its unawaited calls, which never start', async (code) => {
  const { paid, refund } = refunds();
  const error = errorOf(await (await scripting([refund, slow])).script(code));
  expect(error.code).toBe('SCRIPT_ERROR');
  expect(error.message).toMatch(/^Line 2: The script ended without awaiting .*refund/);
  expect(paid).toEqual([]);
});

test('an unawaited call that failed meanwhile fails the script', async () => {
  const tools = await scripting([refuse, slow]);
  const { message } = errorOf(await tools.script('tools.refuse();\nawait tools.slow();'));
  expect(message).toMatch(/^Line 1: refuse failed with NO_STOCK/);
});

test.each([
  ['return Promise.race([tools.slow(), tools.echo({})])', {}],
  [
    'try { await Promise.all([tools.slow(), tools.refuse()]) } catch (e) { return e.code }',
    'NO_STOCK',
  ],
])('the slower call of %j counts as awaited', async (code, value) => {
  expect(valueOf(await (await scripting([refuse, slow])).script(code))).toEqual(value);
});

test('a script that fails after writes is partly done, and lists them', async () => {
  const { refund } = refunds();
  const tools = await scripting([refund, refuse]);
  const result = await tools.script(
    `${CALL};\nfor (let id = 1; id <= 400; id++) await tools.refund({ id, why: 'late' });\nawait tools.refuse();`,
  );
  expect(errorOf(result).message).toContain('{"id":400,"why":"late"}');
  expect(JSON.parse(result.content).error).toMatchObject({
    code: 'PARTLY_DONE',
    message: expect.stringContaining(
      'SCRIPT_ERROR: Line 3: refuse failed with NO_STOCK: None left.\nThese remain done: 400 calls of refund.\nrefund: {"id":1,"why":"late"}, {"id":2,',
    ),
  });
});

test.each([
  [{ limit: {} }, /Did you mean `limits`/],
  [{ limits: { cpu: 1 } }, /no option `limits.cpu`/],
  [{ limits: { calls: 0 } }, /`limits.calls` must be an integer/],
  [{ limits: { memoryBytes: 64 } }, /`limits.memoryBytes` must be an integer from 1048576/],
  [{ only: 'echo' }, /`only` must be a list/],
])('the options %j are refused at start-up', (options, message) => {
  expect(() => codeMode(options as never)).toThrow(message);
});
