import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect, http, listen, PATIENT, REVISIONS } from './official-client.js';

const FIXTURES = resolve('test/adapters/mcp/fixtures');
const CLI = [resolve('dist/cli/bin.js'), 'mcp', '--cwd', `${FIXTURES}/noisy`];
const LIBRARY = [`${FIXTURES}/library-server.js`];

function start(args: string[]) {
  const child = spawn(process.execPath, args);
  onTestFinished(() => void child.kill('SIGKILL'));
  const printed = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk: Buffer) => (printed.stdout += chunk.toString()));
  child.stderr.on('data', (chunk: Buffer) => (printed.stderr += chunk.toString()));
  const call = (name: string): void => {
    const clientInfo = { name: 'test', version: '1' };
    for (const message of [
      {
        id: 1,
        method: 'initialize',
        params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo },
      },
      { method: 'notifications/initialized' },
      { id: 2, method: 'tools/call', params: { name } },
    ]) {
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    }
  };
  const says = (text: string) => vi.waitFor(() => expect(printed.stderr).toContain(text), PATIENT);
  return {
    child,
    printed,
    call,
    says,
    exitCode: once(child, 'close').then(([code]: unknown[]) => code),
  };
}

const stdio = (args: string[]) =>
  new StdioClientTransport({ command: process.execPath, args, stderr: 'pipe' });

test.each([
  ['decotool mcp', CLI],
  ['serveMcpStdio', LIBRARY],
])(
  '%s keeps prints off stdout, and answers before it exits at the end of its input',
  async (_, args) => {
    const { child, printed, call, exitCode } = start(args);
    child.stdin.write('not JSON\n');
    call('shout');
    child.stdin.end();
    expect(await exitCode).toBe(0);
    expect(
      printed.stdout
        .trimEnd()
        .split('\n')
        .map((line): unknown => JSON.parse(line)),
    ).toMatchObject([{ id: 1 }, { id: 2, result: { content: [{ text: 'done' }] } }]);
    expect(printed.stderr.match(/noise:/g)).toHaveLength(4);
  },
);

test.each(['the end of stdin', 'SIGTERM'])(
  '%s cancels a hung call, and the exit code is 0',
  async (cause) => {
    const { child, printed, call, says, exitCode } = start(CLI);
    call('wait');
    await says('wait: started');
    if (cause === 'SIGTERM') child.kill('SIGTERM');
    else child.stdin.end();
    expect(await exitCode).toBe(0);
    expect(printed.stderr).toContain('wait: aborted');
  },
);

describe.each(REVISIONS)('stdio on %s', (revision) => {
  test('carries cancellations and changes to the list', async () => {
    const transport = stdio(LIBRARY);
    let log = '';
    transport.stderr!.on('data', (chunk: Buffer) => (log += chunk.toString()));
    const onChanged = vi.fn();
    const client = await connect(transport, revision, {
      listChanged: { tools: { onChanged, debounceMs: 0 } },
    });

    await client.callTool({ name: 'grow' });
    await vi.waitFor(
      () =>
        expect(onChanged.mock.lastCall?.[1]).toContainEqual(
          expect.objectContaining({ name: 'extra' }),
        ),
      PATIENT,
    );

    const controller = new AbortController();
    client.callTool({ name: 'wait' }, { signal: controller.signal }).catch(() => {});
    await vi.waitFor(() => expect(log).toContain('wait: started'), PATIENT);
    controller.abort();
    await vi.waitFor(() => expect(log).toContain('wait: aborted'), PATIENT);
  });

  test("lets the client's user approve, with --ask-user", async () => {
    const client = await connect(stdio([...CLI, '--ask-user', '--role', 'payer']), revision, {
      capabilities: { elicitation: {} },
    });
    const answers = [false, true];
    client.setRequestHandler('elicitation/create', () => ({
      action: 'accept',
      content: { approve: answers.shift()! },
    }));
    expect(await client.callTool({ name: 'pay' })).toMatchObject({
      structuredContent: { error: { code: 'APPROVAL_DENIED' } },
    });
    expect(await client.callTool({ name: 'pay' })).toMatchObject({ content: [{ text: 'paid' }] });
  });
});

test('--http serves /mcp only, warns of approvals that nobody can decide, and stops on SIGTERM', async () => {
  const { child, printed, says, exitCode } = start([...CLI, '--http', '0']);
  await says('/mcp\n');
  expect(printed.stderr).toContain('pay may need approval');
  const url = /http:\S+/.exec(printed.stderr)![0];
  expect((await fetch(new URL('/other', url))).status).toBe(404);

  const client = await connect(http(url), '2025-11-25');
  client.callTool({ name: 'wait' }).catch(() => {});
  await says('wait: started');
  child.kill('SIGTERM');
  expect(await exitCode).toBe(0);
  expect(printed.stderr).toContain('wait: aborted');
});

test('a taken port, a bad port and a missing folder each exit with 2', async () => {
  const { port } = new URL((await listen(() => {})).url);
  for (const [option, value, message] of [
    ['--http', port, `Port ${port} can't be used`],
    ['--http', '70000', 'Give a port'],
    ['--cwd', 'no/such/folder', 'no such folder'],
  ] as const) {
    const { printed, exitCode } = start([...CLI, option, value]);
    expect(await exitCode).toBe(2);
    expect(printed.stderr).toContain(message);
  }
});

test('oversized and overdeep arguments are refused, and the server goes on', async () => {
  const client = await connect(stdio(CLI), '2025-11-25');
  const deep: unknown = JSON.parse('['.repeat(1000) + ']'.repeat(1000));
  for (const value of ['x'.repeat(11_000_000), deep]) {
    expect(await client.callTool({ name: 'shout', arguments: { value } })).toMatchObject({
      structuredContent: { error: { code: 'LIMIT_EXCEEDED' } },
    });
  }
  expect(await client.callTool({ name: 'shout' })).toMatchObject({ content: [{ text: 'done' }] });
});
