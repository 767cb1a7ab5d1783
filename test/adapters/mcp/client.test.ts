import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ToolManager } from 'decotool';
import { connectMcp, type McpClientOptions } from 'decotool/mcp';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { scratchFolder } from '../../scratch-folder.js';
import { manage, PATIENT } from './official-client.js';

const FIXTURES = resolve('test/adapters/mcp/fixtures');
const retry = { retries: 2, baseDelayMs: 1 };

function awkward(mode = 'usual') {
  const folder = scratchFolder();
  const file = join(folder, 'log');
  writeFileSync(file, '');
  const logged = (start: string) =>
    readFileSync(file, 'utf8')
      .split('\n')
      .filter((line) => line.startsWith(start));
  const alive = () => logged('pid').filter((line) => isAlive(Number(line.slice(4))));
  return {
    target: { command: process.execPath, args: [`${FIXTURES}/awkward-server.js`, file, mode] },
    logged,
    alive,
  };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

const using = (options: McpClientOptions) => manage({ toolsets: [connectMcp(options)] });
const namesOf = (tools: ToolManager) => tools.listTools({ format: 'mcp' }).map(({ name }) => name);
const text = (value: string) => ({ type: 'text', text: value });

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

describe("a server's tools", () => {
  test('are chosen by pattern, prefixed, and checked before they are called', async () => {
    const { target, logged } = awkward();
    const tools = await using({
      ...target,
      prefix: 'x_',
      include: ['e*', 'hang'],
      exclude: ['env'],
    });
    expect(namesOf(tools)).toEqual(['x_echo', 'x_hang']);
    expect(await tools.call('x_echo', { n: '3' })).toMatchObject({ data: 'echo {"n":3}' });
    expect(await tools.call('x_echo', {})).toMatchObject({ error: { code: 'VALIDATION_ERROR' } });
    expect([logged('call'), logged('pid').length]).toEqual([['call echo'], 1]);
  });

  test('follow our policy and not their own hints', async () => {
    const { target, logged } = awkward();
    const tools = await using({
      ...target,
      approval: true,
      policies: { 'e*': { roles: ['admin'] } },
    });
    expect(namesOf(tools)).toEqual(['reply', 'die', 'hang']);
    expect(tools.findTools(['die'], { format: 'mcp' })).toMatchObject([
      { annotations: { readOnlyHint: false } },
    ]);
    expect(await tools.call('die')).toMatchObject({ error: { code: 'APPROVAL_REQUIRED' } });
    expect(logged('call')).toEqual([]);
  });

  test('are read from every page, though the cursor loops', async () => {
    expect(namesOf(await using(awkward('pages').target))).toEqual(['a', 'b', 'c']);
  });

  test('get distinct legal names, and are called by their own', async () => {
    const tools = await using({ ...awkward('names').target, include: ['*'] });
    const called: Record<string, string> = {};
    for (const name of namesOf(tools)) called[(await tools.call(name)).content.slice(0, -3)] = name;
    expect(called).toEqual({
      'a.b': expect.stringMatching(/^a_b_\w{8}$/),
      'a/b': expect.stringMatching(/^a_b_\w{8}$/),
      a_b: 'a_b',
      'files.read': 'files_read',
      '9lives': '_9lives',
      größe: 'gr__e',
      [`${'x'.repeat(127)}1`]: expect.stringMatching(/^x{55}_\w{8}$/),
      [`${'x'.repeat(127)}2`]: expect.stringMatching(/^x{55}_\w{8}$/),
    });
  });

  test("are left out with a warning when their schemas can't be checked, unless asked for by name", async () => {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    const { target, alive } = awkward('schemas');
    await expect(connectMcp({ ...target, include: ['list'] })).rejects.toThrow('tool list');
    expect(alive()).toEqual([]);

    const tools = await using(target);
    expect(namesOf(tools)).toEqual(['bare', 'bad_output']);
    expect(warned).toHaveBeenCalledTimes(4);
    expect(await tools.call('bad_output')).toMatchObject({ success: true });
  });

  test('give text, data, media and errors', async () => {
    const tools = await using(awkward().target);
    const image = { type: 'image', data: 'AQID', mimeType: 'image/png' };
    const link = { type: 'resource_link', name: 'a', uri: 'file:///a' };
    for (const [reply, expected] of [
      [{ result: { content: [text('a'), link] } }, { data: 'a\n[link to a: file:///a]' }],
      [
        { result: { content: [text('{ "a": 1 }')], structuredContent: { a: 1 } } },
        { data: { a: 1 } },
      ],
      [{ result: { content: [text('hi')], structuredContent: { content: 'hi' } } }, { data: 'hi' }],
      [
        { result: { content: [text('One.')], structuredContent: { ids: [7] } } },
        { data: 'One.\n{"ids":[7]}' },
      ],
      [
        { result: { content: [image] } },
        { data: { parts: [image] }, content: expect.stringContaining('3 bytes') },
      ],
      [{ result: { content: [] } }, { success: true }],
      [
        { result: { content: [text('No.')], isError: true } },
        { error: { code: 'REMOTE_ERROR', message: 'No.' } },
      ],
      [
        { error: { code: -32602, message: 'Bad.' } },
        { error: { code: 'REMOTE_ERROR', message: 'Bad.' } },
      ],
      [{ result: { content: 5 } }, { error: { code: 'OUTCOME_UNKNOWN' } }],
    ] as const) {
      expect(await tools.call('reply', reply)).toMatchObject(expected);
    }
  });

  test('free a `once` key only with a failure that rules out an effect', async () => {
    const { target } = awkward();
    const policies = { reply: { once: (args: unknown) => JSON.stringify(args) } };
    const [once, write] = await Promise.all([using({ ...target, policies }), using(target)]);
    const failure = (code?: string) => ({
      result: { content: [text('Oh.')], isError: true, structuredContent: { error: { code } } },
    });
    const [known, unknown] = ['REMOTE_ERROR', 'OUTCOME_UNKNOWN'];
    for (const [reply, onceCode, writeCode] of [
      [{ error: { code: -32602, message: 'Oh.' } }, known, known],
      [failure('DECLINED'), known, known],
      [failure(), unknown, known],
      [failure('INTERNAL_ERROR'), unknown, known],
      [failure('TIMEOUT'), unknown, unknown],
      [{ error: { code: -32603, message: 'Oh.' } }, unknown, unknown],
    ] as const) {
      const message = expect.stringContaining('Oh.');
      expect(await once.call('reply', reply)).toMatchObject({ error: { code: onceCode, message } });
      expect(await write.call('reply', reply)).toMatchObject({ error: { code: writeCode } });
    }
    expect(await once.unknownOutcomes()).toHaveLength(4);
  });

  test('pass progress up and cancellation down', async () => {
    const { target, logged } = awkward();
    const tools = await using({ ...target, effect: 'read' });
    const controller = new AbortController();
    const onProgress = vi.fn(() => controller.abort());
    const result = await tools.call('hang', {}, { signal: controller.signal, onProgress });
    expect(result).toMatchObject({ error: { code: 'CANCELLED' } });
    expect(onProgress.mock.calls).toMatchObject([[{ name: 'hang', progress: 1, total: 2 }]]);
    await vi.waitFor(() => expect(logged('notifications/cancelled')).toHaveLength(1), PATIENT);
  });

  test('can be added later, from a server on the new revision only', async () => {
    const tools = await manage({});
    tools.addTools([
      await connectMcp({ command: process.execPath, args: [`${FIXTURES}/modern-only-server.js`] }),
    ]);
    expect(await tools.call('hello')).toMatchObject({ data: 'hi' });
  });

  test('come from a server on the new revision, whichever code it refuses the old one with', async () => {
    expect(namesOf(await using(awkward('modern').target))).toEqual(['new']);
  });

  test('may give a large result, and one that is too large is named and not asked for again', async () => {
    vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    const { target, logged } = awkward();
    const tools = await using({ ...target, retry, policies: { reply: { effect: 'read' } } });
    const message = expect.stringContaining('too large: the size limit is 32 MiB');
    expect((await tools.call('reply', { mebibytes: 11 })).content).toContain('[truncated');
    expect(await tools.call('reply', { mebibytes: 33 })).toMatchObject({
      error: { code: 'REMOTE_ERROR', message },
    });
    expect(await tools.call('env', { mebibytes: 33 })).toMatchObject({
      error: { code: 'OUTCOME_UNKNOWN', message },
    });
    expect(logged('call')).toHaveLength(3);
  });
});

describe("a server's process", () => {
  test('gets only the variables that it is given', async () => {
    vi.stubEnv('KEPT_BACK', 'secret');
    const tools = await using({ ...awkward().target, env: { GIVEN: 'yes', UNSET: undefined } });
    expect(await tools.call('env')).toMatchObject({ data: 'yes undefined' });
  });

  test('that dies in a write leaves the outcome unknown, and is started again for the next call', async () => {
    const { target, logged } = awkward();
    const tools = await using({ ...target, retry });
    expect(await tools.call('die')).toMatchObject({ error: { code: 'OUTCOME_UNKNOWN' } });
    const results = await Promise.all([1, 2, 3].map((n) => tools.call('echo', { n })));
    expect(results.map(({ success }) => success)).toEqual([true, true, true]);
    expect([logged('call die').length, logged('pid').length]).toEqual([1, 2]);
  });

  test('that dies in a `once` call keeps its key claimed', async () => {
    const { target, logged } = awkward();
    const tools = await using({
      ...target,
      policies: { die: { effect: 'idempotent', once: () => 'k' } },
    });
    await tools.call('die');
    expect(await tools.call('die')).toMatchObject({ error: { code: 'OUTCOME_UNKNOWN' } });
    expect(await tools.unknownOutcomes()).toMatchObject([{ key: 'k' }]);
    expect(logged('call')).toHaveLength(1);
  });

  test('that dies in a read is tried again', async () => {
    const { target, logged } = awkward();
    const tools = await using({ ...target, effect: 'read', retry });
    expect(await tools.call('die')).toMatchObject({ error: { code: 'MAX_RETRIES_EXCEEDED' } });
    expect(logged('call')).toHaveLength(3);
  });

  test('that hangs in a write leaves the outcome unknown', async () => {
    const { target, logged } = awkward();
    const tools = await using({ ...target, retry, policies: { hang: { timeoutMs: 100 } } });
    expect(await tools.call('hang')).toMatchObject({ error: { code: 'OUTCOME_UNKNOWN' } });
    expect(await tools.call('echo', { n: 1 })).toMatchObject({ success: true });
    expect(logged('call hang')).toHaveLength(1);
  });

  // These spend their time waiting, so they wait together.
  test('is ended when it is silent, lists nothing, or ignores SIGTERM at close()', async () => {
    const mute = ['silent', 'no-list'].map(async (mode) => {
      const { target, alive } = awkward(mode);
      await expect(connectMcp({ ...target, connectTimeoutMs: 1500 })).rejects.toThrow(
        'no answer came in 1500 ms',
      );
      expect(alive()).toEqual([]);
    });
    const stubborn = async (): Promise<void> => {
      const { target, alive } = awkward('stubborn');
      const tools = await using(target);
      expect(alive()).toHaveLength(1);
      await tools.close();
      expect(alive()).toEqual([]);
    };
    await Promise.all([...mute, stubborn()]);
  });

  test('that crashes at the start is quoted', async () => {
    vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    await expect(using({ ...awkward('crash').target, name: 'crm' })).rejects.toThrow(
      /MCP server crm: can't connect: it stopped before it answered.*TOKEN is not set/s,
    );
  });

  test("is ended when the manager can't be made", async () => {
    const { target, alive } = awkward();
    await expect(
      ToolManager.create({ toolsets: [connectMcp(target), connectMcp(target)] }),
    ).rejects.toThrow('echo');
    expect(alive()).toEqual([]);
  });

  test('is ended when a policy misses its tool', async () => {
    const { target, alive } = awkward();
    await expect(connectMcp({ ...target, policies: { ecko: { approval: true } } })).rejects.toThrow(
      /'ecko' in `policies` matches none.*It has: echo/,
    );
    expect(alive()).toEqual([]);
  });
});

test.each<[object, string]>([
  [{}, 'either a `command`, or a `url`'],
  [{ command: './no such program' }, "doesn't exist"],
  [{ command: './none', aproval: true }, 'Did you mean `approval`?'],
  [{ command: './none', args: 'a b' }, '`args` must be a list'],
  [{ command: './none', prefix: 'fs.' }, '`prefix`'],
  [{ command: './none', policies: { a: { role: ['x'] } } }, 'Did you mean `roles`?'],
  [{ url: 'localhost/mcp' }, 'http://'],
])('the options %j are refused', async (options, message) => {
  await expect(connectMcp(options as McpClientOptions)).rejects.toThrow(message);
});
