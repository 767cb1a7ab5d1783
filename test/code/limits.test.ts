// Scripts that run away, and the threads that hold them.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Agent, MemoryStore } from 'decotool';
import { codeMode } from 'decotool/code';
import { expect, onTestFinished, test } from 'vitest';
import { replying } from '../jobs/kit.js';
import { codeOf, gate, sleep, tool } from '../manager/kit.js';
import { errorOf, refunds, scripting, valueOf } from './kit.js';

const threads = () => (process.report.getReport() as { workers: object[] }).workers.length;
/** A built-in that QuickJS doesn't interrupt. */
const STUCK = 'Array.prototype.indexOf.call({ length: 2 ** 50 }, 1); 7n ** 900000n; for (;;);';
const deep = (levels: number) => `let a = []; for (let i = 0; i < ${levels}; i++) a = [a];`;

test.each([
  ['an endless loop', 'for (;;) try { for (;;); } catch {}', /cpuMs/],
  ['an endless loop of promises', 'for (;;) await 0;', /cpuMs/],
  ['a slow regular expression', "/(a+)+$/.test('a'.repeat(60) + '!')", /cpuMs/],
  ['a slow built-in', STUCK, /cpuMs/],
  ['a result that never ends', 'return { toJSON() { for (;;); } }', /cpuMs/],
  [
    'many slow stretches',
    'for (;;) { for (let i = 0; i < 3e5; i++); await tools.echo(); }',
    /cpuMs/,
  ],
])('%s ends within its time, and the next script runs', async (_, code, message) => {
  const tools = await scripting([], { limits: { cpuMs: 150 } });
  const running = tools.script(code);
  const first = await Promise.race([running, sleep(20).then(() => tools.call('echo'))]);
  expect(first.name).toBe('echo');
  expect(errorOf(await running)).toMatchObject({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringMatching(message),
  });
  expect(valueOf(await (await scripting()).script('1'))).toBe(1);
});

test.each([
  [
    'a memory bomb',
    'const a = []; for (;;) try { a.push(new Array(1e5).fill(1)) } catch {}',
    /memoryBytes/,
  ],
  ['a bomb of small objects', 'await tools.echo(); let a; for (;;) a = { a };', /memoryBytes/],
  ['a huge buffer', 'new ArrayBuffer(1e9)', /memoryBytes/],
  ['a huge string', "let s = 'x'; for (;;) s += s;", /memoryBytes/],
  ['a flood of calls', 'for (;;) try { tools.echo() } catch {}', /1000 calls/],
  ['a flood of arguments', "const s = 'x'.repeat(2e5); for (;;) tools.echo({ s });", /memoryBytes/],
  ['a flood of logs', 'for (;;) console.log()', /10000 lines/],
  ['a flood of long logs', "for (;;) console.log('x'.repeat(1e4))", /resultBytes/],
  ['a huge result', "'é'.repeat(6e4)", /resultBytes/],
  [
    "a tool's huge result",
    "await tools.echo({ s: 'x'.repeat(2e5) }).catch(() => {})",
    /echo returned/,
  ],
  ['a deep result', `${deep(300)} a`, /nested/],
])('%s exceeds a limit', async (_, code, message) => {
  const tools = await scripting([], { limits: { memoryBytes: 4 << 20, resultBytes: 100_000 } });
  expect(errorOf(await tools.script(code))).toMatchObject({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringMatching(message),
  });
  expect([valueOf(await tools.script('1')), tools.errors]).toEqual([1, []]);
});

test.each([
  ['deep recursion', 'const f = () => f() + 1;\nf()', /^Line 1: RangeError/],
  ['deeply nested code', `${'['.repeat(100_000)}${']'.repeat(100_000)}`, /RangeError|stack/],
  ['deeply nested JSON', "JSON.parse('['.repeat(1e6))", /RangeError|stack/],
  ['a very deep result', `${deep(2e4)} a`, /can't be written as JSON/],
  ['deep arguments', `${deep(600)} await tools.echo({ a })`, /nest deeper/],
  ['a cyclic result', 'const a = {}; a.a = a; a', /can't be written as JSON.*circular/],
  ['cyclic arguments', 'const a = {}; a.a = a; await tools.echo(a)', /^Line 1: .*circular/],
  ["an error that can't be read", 'throw new Proxy({}, { get() { throw 1 } })', /./],
])('%s is a clear error', async (_, code, message) => {
  const tools = await scripting();
  expect(errorOf(await tools.script(code))).toMatchObject({
    code: 'SCRIPT_ERROR',
    message: expect.stringMatching(message),
  });
  expect(valueOf(await tools.script('1'))).toBe(1);
});

test.each([
  ['time', 'for (;;);', /Line 2: .*cpuMs/],
  ['time in a built-in', STUCK, /cpuMs/],
  ['memory', 'new ArrayBuffer(1e9)', /Line 2: .*memoryBytes/],
])('a script that runs out of %s after a write is partly done', async (_, code, message) => {
  const tools = await scripting([refunds().refund], { limits: { cpuMs: 300 } });
  const error = errorOf(await tools.script(`await tools.refund({ id: 1 });\n${code}`));
  expect(error).toMatchObject({ code: 'PARTLY_DONE', message: expect.stringMatching(message) });
  expect(error.message).toContain('refund: {"id":1}');
});

test('a replay that is slower than the limit still reaches its calls', async () => {
  const { paid, refund } = refunds({ approval: true });
  const manager = { store: new MemoryStore() };
  const code = 'for (let i = 0; i < 3e6; i++); await tools.refund({ id: 1 }); return 1';
  const startedAt = performance.now();
  await (await scripting([refund], { manager })).script(code);
  // A lower limit stands for a slower machine.
  const cpuMs = Math.ceil((performance.now() - startedAt) / 2);
  const slower = await scripting([refund], { manager, limits: { cpuMs } });
  await slower.decide((await slower.pendingApprovals())[0]!.id, { approve: true });
  expect([valueOf(await slower.script(code)), paid]).toEqual([1, [1]]);
});

test('calls may send more together than one may return', async () => {
  const tools = await scripting([tool('size', ({ s }) => s.length)]);
  const code = "Promise.all(Array(10).fill('x'.repeat(9e5)).map((s) => tools.size({ s })))";
  expect(valueOf(await tools.script(code))).toEqual(Array(10).fill(9e5));
});

test('nothing that a script does reaches the host or the next script', async () => {
  const tools = await scripting();
  const first = await tools.script(`
    await tools.echo(JSON.parse('{ "__proto__": { "spoilt": 1 } }')).catch(() => {});
    const seen = tools.echo.constructor('return [typeof process, typeof require, typeof guest]')();
    globalThis.left = Object.prototype.spoilt = Array.prototype.map = JSON.parse = 1;
    return seen;`);
  expect(valueOf(first)).toEqual(['undefined', 'undefined', 'undefined']);
  const next = await tools.script('[typeof left, "spoilt" in {}].map(String)');
  expect([valueOf(next), 'spoilt' in {}]).toEqual([['undefined', 'false'], false]);
});

test("a wait for a tool isn't the script's time, and the script's time isn't the tool's timeout", async () => {
  const slow = tool('slow', () => sleep(600));
  const waiting = await scripting([slow], { limits: { cpuMs: 500 } });
  const working = await scripting([], { manager: { defaults: { timeoutMs: 5 } } });
  const results = [
    waiting.script('await tools.slow()'),
    working.script('for (let i = 0; i < 2e6; i++);'),
  ];
  expect((await Promise.all(results)).map(codeOf)).toEqual(['ok', 'ok']);
});

test("a script's calls are bound by `calls` and `concurrency`, and not by the manager's other limits", async () => {
  let [running, most] = [0, 0];
  const work = tool('work', async () => {
    most = Math.max(most, ++running);
    await sleep();
    running--;
  });
  const manager = { limits: { jobSteps: 5, callsPerBatch: 5, concurrency: 3 } };
  const tools = await scripting([work], { limits: { calls: 20 }, manager });
  const all = (count: number) =>
    tools.script(`Promise.all(Array.from({ length: ${count} }, () => tools.work()))`);
  expect([codeOf(await all(20)), most, codeOf(await all(21))]).toEqual(['ok', 3, 'LIMIT_EXCEEDED']);
});

test('a script whose thread is ended for another goes on elsewhere, and repeats no call', async () => {
  const { open, opened } = gate();
  const { paid, refund } = refunds();
  const tools = await scripting([refund, tool('wait', () => opened)]);
  const ids = [1, 2, 3, 4, 5, 6];
  const waiting = ids.map((id) =>
    tools.script(`await tools.refund({ id: ${id} }); await tools.wait(); ${id}`),
  );
  await expect.poll(() => paid.length, { timeout: 30_000 }).toBe(6);
  const strict = await scripting([], { limits: { cpuMs: 50 } });
  await Promise.all([1, 2, 3, 4].map((n) => strict.script(`${n}; ${STUCK}`)));
  open();
  expect([(await Promise.all(waiting)).map(valueOf), paid.length]).toEqual([ids, 6]);
});

test('a runaway script holds up no other, and stops when it is cancelled', async () => {
  const { open, opened } = gate();
  const started = gate();
  const tools = await scripting([tool('wait', () => (started.open(), opened))], {
    limits: { cpuMs: 1e6 },
  });
  const waiting = tools.script('await tools.wait(); 1');
  await started.opened;
  const stop = new AbortController();
  const runaway = tools.script('for (;;);', { signal: stop.signal });
  await sleep(20);
  open();
  expect(valueOf(await waiting)).toBe(1);
  stop.abort();
  expect(codeOf(await runaway)).toBe('CANCELLED');
});

test("scripts that wait for sub-agents' scripts share four threads", async () => {
  const model = replying([['run_script', { code: 'await tools.echo()' }]]);
  const helper = new Agent({ tools: await scripting(), model }).asTool({
    name: 'helper',
    description: 'Helps.',
  });
  const tools = await scripting([helper]);
  const results = await Promise.all(
    Array.from({ length: 20 }, (_, n) =>
      tools.script(`await tools.helper({ task: 'Task ${n}.' })`),
    ),
  );
  expect(new Set(results.map(valueOf))).toEqual(new Set(['Done.']));
  expect(threads()).toBeLessThanOrEqual(4);
});

const node = (program: string) =>
  promisify(execFile)(process.execPath, ['--input-type=module', '-e', program]);

test('neither a paused script nor an idle thread keeps the process alive', async () => {
  const { stdout } = await node(`
    import { defineTool, ToolManager } from 'decotool';
    import { codeMode } from 'decotool/code';
    const pay = defineTool({ name: 'pay', description: 'Pays.', approval: true, run() {} });
    const tools = await ToolManager.create({ tools: [pay, codeMode()] });
    console.log((await tools.call('run_script', { code: 'await tools.pay()' })).error.code);
    setTimeout(() => console.log('still alive'), 10_000).unref();`);
  expect(stdout).toBe('APPROVAL_REQUIRED\n');
});

test.each(['Bun', 'Deno'])(
  "code mode refuses to start on %s, which can't end a busy thread",
  (name) => {
    Object.assign(process.versions, { [name.toLowerCase()]: '2.0.0' });
    onTestFinished(() => void Reflect.deleteProperty(process.versions, name.toLowerCase()));
    expect(() => codeMode()).toThrow(new RegExp(`${name} can't end a thread.*on Node`));
  },
);
