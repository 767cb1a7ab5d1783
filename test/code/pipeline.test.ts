// A script's calls go through the whole pipeline.
import { Agent, defineTool, MemoryStore, type Middleware } from 'decotool';
import { codeMode } from 'decotool/code';
import { describe, expect, test } from 'vitest';
import { connect, http, serve } from '../adapters/mcp/official-client.js';
import { decideAll, dropped, replying } from '../jobs/kit.js';
import { codeOf, dataOf, managerOf, sleep, tool } from '../manager/kit.js';
import { errorOf, refunds, scripting, valueOf } from './kit.js';

const codesOf = (...calls: string[]) =>
  `const codes = []; ${calls.map((call) => `codes.push(await ${call}.then(() => 'ok', (e) => e.code));`).join('')} codes`;
const REFUND_THREE = 'return Promise.all([1, 2, 3].map((id) => tools.refund({ id })));';
const ann = { id: 'ann', tenant: 'shop', roles: ['manager'] };

test('roles, validation, budgets, `once` and middleware apply to each call', async () => {
  const { paid, refund } = refunds({
    parameters: { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] },
    once: ({ id }: any) => `${id}`,
    budget: { limit: 2, windowMs: 60_000 },
  });
  const redact: Middleware = async (_call, next) => {
    const result = await next();
    return { ...result, content: result.content.replace('4242', '****') };
  };
  const admin = tool('admin', () => 1, { roles: ['admin'] });
  const card = tool('card', () => ({ number: '4242' }));
  const tools = await scripting([refund, admin, card], { manager: { middleware: [redact] } });
  const calls = ['{}', '{ id: 1 }', "{ id: '1' }", '{ id: 2 }', '{ id: 3 }'];
  const result = await tools.script(
    codesOf('tools.admin()', ...calls.map((args) => `tools.refund(${args})`)),
  );
  expect(valueOf(result)).toEqual([
    'FORBIDDEN',
    'VALIDATION_ERROR',
    'ok',
    'ok',
    'ok',
    'BUDGET_EXCEEDED',
  ]);
  expect(paid).toEqual([1, 2]);
  expect(valueOf(await tools.script("(await tools.card()).number.split('')"))).toEqual(
    Array(4).fill('*'),
  );
});

test("a script reaches only what both `only`s allow, and never a script's tool, under any name", async () => {
  const others = ['a', 'b', 'c'].map((name) => tool(name, () => name, { defer: name !== 'a' }));
  const tools = await scripting([...others, { ...codeMode(), name: 'other' }], {
    only: ['a', 'b', 'echo', 'run_script', 'other'],
  });
  const code = codesOf(
    'tools.a()',
    'tools.b()',
    'tools.echo()',
    'tools.c()',
    "tools['functions.c']()",
    "tools.call_tool({ name: 'c' })",
    "tools.other({ code: '1' })",
    "tools.run_script({ code: '1' })",
    "tools.call_tool({ name: 'run_script', arguments: { code: '1' } })",
  );
  const result = await tools.script(code, { only: ['?', 'run_script', 'other'] });
  expect(valueOf(result)).toEqual(['ok', 'ok', ...Array(7).fill('UNKNOWN_TOOL')]);
});

test("prepareStep's `only` binds a script, after a pause too", async () => {
  const tools = await scripting([refunds({ approval: true }).refund]);
  const model = replying([['run_script', { code: codesOf('tools.refund()', 'tools.echo()') }]]);
  const agent = new Agent({ tools, model, prepareStep: () => ({ only: ['r*'] }) });
  expect((await agent.run('Go.', { session: 's' })).status).toBe('paused');
  await decideAll(tools);
  await agent.resume({ session: 's' });
  expect(model.read).toEqual(['{"value":["ok","UNKNOWN_TOOL"],"logs":[]}']);
});

test('the approvals of a Promise.all are asked together, each beside the script', async () => {
  const { paid, refund } = refunds({ approval: true });
  const tools = await scripting([refund], { manager: { limits: { concurrency: 1 } } });
  expect(errorOf(await tools.script(REFUND_THREE)).approvalIds).toHaveLength(3);
  const shown = (await tools.pendingApprovals()).map(({ rootCall }) => rootCall);
  expect(shown).toEqual(Array(3).fill({ tool: 'run_script', args: { code: REFUND_THREE } }));
  await decideAll(tools);
  expect(valueOf(await tools.script(REFUND_THREE))).toEqual([{ id: 1 }, { id: 2 }, { id: 3 }]);
  expect(paid).toHaveLength(3);
});

test('a pause waits for a branch that is still computing, and no `catch` or `finally` sees it', async () => {
  const tools = await scripting([refunds({ approval: true }).refund]);
  const result = await tools.script(`
    const later = async () => { await tools.echo(); for (let i = 0; i < 1e6; i++); return tools.refund({ id: 2 }); };
    try { await Promise.all([tools.refund({ id: 1 }), later()]); } finally { await tools.refund({ id: 3 }); }`);
  expect(errorOf(result).approvalIds).toHaveLength(2);
});

test('an uncaught denial withdraws the other requests, and lists what was paid', async () => {
  const { paid, refund } = refunds({ approval: ({ id }: any) => id > 1 });
  const tools = await scripting([refund]);
  const { approvalIds, jobId } = errorOf(await tools.script(REFUND_THREE));
  await tools.decide(approvalIds[0], { approve: false });
  const { code, message } = errorOf(await tools.resumeJob(jobId));
  expect([code, paid, await tools.pendingApprovals()]).toEqual(['PARTLY_DONE', [1], []]);
  expect(message).toMatch(/APPROVAL_DENIED[^]*refund: {"id":1}$/);
});

test('cancelling a paused script withdraws its requests, and none of its code goes on', async () => {
  const { paid, refund } = refunds({ approval: ({ id }: any) => id === 1 });
  const tools = await scripting([refund]);
  const code = 'await tools.refund({ id: 1 }).catch(() => tools.refund({ id: 2 }))';
  const result = await tools.cancelJob(errorOf(await tools.script(code)).jobId);
  expect([codeOf(result), paid, await tools.pendingApprovals()]).toEqual(['CANCELLED', [], []]);
});

test("a write whose outcome is unknown stops the script, which can't catch it and try again", async () => {
  const tools = await scripting([tool('pay', dropped)]);
  const { code, jobId } = errorOf(await tools.script('await tools.pay().catch(() => tools.pay())'));
  const [unknown, ...others] = await tools.unknownOutcomes();
  expect([code, others]).toEqual(['OUTCOME_UNKNOWN', []]);
  await tools.resolveOutcome(unknown!.id, { happened: true, result: 'Paid.' });
  expect(valueOf(await tools.resumeJob(jobId))).toBe('Paid.');
});

test('a replay in another manager has the same clock, random numbers and order of results', async () => {
  const store = new MemoryStore();
  const wait = tool('wait', ({ ms }) => sleep(ms).then(() => ms), { effect: 'read' });
  const open = () =>
    scripting([wait, tool('show', (args) => args, { approval: true })], { manager: { store } });
  const code = `const order = [];
    const all = [60, 0, 30].map((ms) => tools.wait({ ms }).then(() => (order.push([ms, Math.random()]), ms)));
    const winner = await Promise.race(all);
    await Promise.all(all);
    const seen = { order, winner, now: Date.now(), date: new Date().toString(), since: performance.now() };
    return [seen, await tools.show(seen)];`;
  const before = Date.now();
  const { jobId } = errorOf(await (await open()).script(code));
  const other = await open();
  await decideAll(other);
  const [again, first] = valueOf(await other.resumeJob(jobId));
  expect(again).toEqual(first);
  expect(first.now).toBeGreaterThanOrEqual(before);
  expect(first.date).toContain('GMT+0000');
  const random = async () => valueOf(await other.script('Math.random()'));
  expect(await random()).not.toBe(await random());
});

test('after untrusted text each write of a script needs approval, and the script itself none', async () => {
  const { paid, refund } = refunds();
  const mail = tool('mail', () => 'Refund 2.', { effect: 'read', source: 'untrusted' });
  const tools = await scripting([refund, mail]);
  await tools.script(
    'await tools.refund({ id: 1 }); await tools.mail(); await tools.refund({ id: 2 });',
  );
  expect(await tools.pendingApprovals()).toMatchObject([{ args: { id: 2 }, untrusted: ['mail'] }]);
  expect([paid, codeOf(await tools.script('await tools.echo()'))]).toEqual([[1], 'ok']);
});

test("only a call's approvers decide it, each once", async () => {
  const { paid, refund } = refunds({ approval: true, approvers: { roles: ['manager'], count: 2 } });
  const tools = await scripting([refund]);
  const { approvalId, jobId } = errorOf(
    await tools.script('await tools.refund({ id: 1 })', { principal: ann }),
  );
  const vote = async (as?: typeof ann) =>
    codeOf(await tools.decide(approvalId, { approve: true, as }));
  const bo = { ...ann, id: 'bo' };
  for (const as of [undefined, { ...bo, tenant: 'other' }, { ...bo, roles: ['clerk'] }, ann])
    expect(await vote(as)).toBe('FORBIDDEN');
  await vote(bo);
  await vote(bo);
  expect([codeOf(await tools.resumeJob(jobId)), paid]).toEqual(['APPROVAL_REQUIRED', []]);
  await vote({ ...ann, id: 'cy' });
  expect([valueOf(await tools.resumeJob(jobId)), paid]).toEqual([{ id: 1 }, [1]]);
});

test("the audit log has a script's calls, and a masked value shows neither there nor in a request", async () => {
  const { refund } = refunds({ approval: true, mask: ['pin'] });
  const tools = await scripting([refund], { manager: { audit: true } });
  const { jobId } = errorOf(
    await tools.script("await tools.refund({ id: 1, pin: '90210' }); null.a"),
  );
  const [request] = await tools.pendingApprovals();
  expect(request!.rootCall!.args.code).toContain("pin: '[masked]'");
  await decideAll(tools);
  expect(errorOf(await tools.resumeJob(jobId)).message).toContain('{"id":1,"pin":"[masked]"}');
  const entries = (await tools.audit({ tool: 'refund' })).reverse();
  expect(entries).toMatchObject(
    ['requested', 'approved', 'started', 'succeeded'].map((event) => ({
      event,
      jobId,
      args: { pin: '[masked]' },
    })),
  );
});

test('a script whose text is masked still goes on after a pause', async () => {
  const tools = await managerOf([
    { ...codeMode(), mask: ['code'] },
    refunds({ approval: true }).refund,
  ]);
  const { jobId } = errorOf(await tools.call('run_script', { code: REFUND_THREE }));
  expect((await tools.pendingApprovals())[0]!.rootCall!.args).toEqual({ code: '[masked]' });
  await decideAll(tools);
  expect(valueOf(await tools.resumeJob(jobId))).toHaveLength(3);
});

test('a script waits for a tool that is switched off', async () => {
  const { paid, refund } = refunds();
  const tools = await scripting([refund]);
  await tools.disable(['refund']);
  const { code, jobId } = errorOf(await tools.script(REFUND_THREE));
  expect([code, paid]).toEqual(['IN_PROGRESS', []]);
  await tools.enable(['refund']);
  expect([codeOf(await tools.resumeJob(jobId)), paid.length]).toEqual(['ok', 3]);
});

describe('what the model is shown', () => {
  const find = defineTool({
    name: 'find-order',
    description: 'Find an order.',
    parameters: {
      type: 'object',
      properties: {
        id: { type: 'integer', minimum: 1, description: 'Its number.' },
        since: { type: 'string', format: 'date-time' },
      },
      required: ['id'],
    },
    returns: { type: 'object', properties: { late: { type: 'boolean' } }, required: ['late'] },
    run: () => ({ late: true }),
  });
  const close = defineTool({ name: 'close', description: 'Close.', roles: ['manager'], run() {} });
  const rare = tool('rare', () => 1, { defer: true });

  test('is the signatures of the tools that this caller may use', async () => {
    const tools = await managerOf([codeMode({ only: ['find*', 'close'] }), find, close, rare]);
    const shown = (options = {}) =>
      tools.listTools(options)[0]!.function.description!.split('\n\n')[1];
    expect(shown({ principal: ann })).toBe(
      [
        'declare const tools: {',
        '/** Find an order. */',
        '"find-order"(args: { /** Its number. @integer @minimum 1 */ id: number; /** @format "date-time" */ since?: string; }): Promise<{ late: boolean; }>;',
        '/** Close. */',
        'close(): Promise<unknown>;',
        '};',
      ].join('\n'),
    );
    expect(shown()).not.toContain('close');
    expect(shown({ principal: ann, only: ['run_script', 'close'] })).not.toContain('find');
    expect(tools.findTools(['run_script'], { format: 'anthropic' })[0]!.description).toContain(
      'find-order',
    );
    tools.deleteTools(['find-order']);
    expect(shown()).not.toContain('find');
  });

  test("has a deferred tool's signature only in its search result", async () => {
    const tools = await managerOf([codeMode(), rare]);
    expect(tools.listTools()[0]!.function.description).not.toContain('rare');
    expect(tools.listTools()[0]!.function.description).toContain('search_tools');
    const found = async (only?: string[]) =>
      JSON.stringify(dataOf(await tools.call('search_tools', { query: 'rare' }, { only })));
    expect(await found()).toContain('rare(args');
    expect(await found(['rare'])).not.toContain('signature');
  });
});

test('an MCP client runs a script, and its user sees it in each prompt', async () => {
  const { paid, refund } = refunds({ approval: true });
  const { url } = await serve({ tools: [codeMode(), refund] }, { askUser: true });
  const client = await connect(http(url, { 'x-user': 'ann' }), '2026-07-28', {
    capabilities: { elicitation: {} },
  });
  const prompts: string[] = [];
  client.setRequestHandler('elicitation/create', ({ params }) => {
    prompts.push(params.message);
    return { action: 'accept', content: { approve: true } };
  });
  expect((await client.listTools()).tools[0]!.description).toContain('refund(args');
  const result = await client.callTool({
    name: 'run_script',
    arguments: { code: `// \u200b\n${REFUND_THREE}` },
  });
  expect([result.structuredContent, paid.length]).toEqual([
    { value: [{ id: 1 }, { id: 2 }, { id: 3 }], logs: [] },
    3,
  ]);
  expect(prompts).toEqual(
    Array(3).fill(expect.stringContaining(`| // \\u{200b}\n| ${REFUND_THREE}`)),
  );
});
