import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect, http, listen, PATIENT, REVISIONS } from './official-client.js';

const FIXTURES = resolve('test/adapters/mcp/fixtures');
const CLI = [resolve('dist/cli/bin.js'), 'mcp', '--cwd', `${FIXTURES}/noisy`];
const LIBRARY = [`${FIXTURES}/library-server.js`];
const CAN_ASK = { capabilities: { elicitation: {} } };

function start(args: string[]) {
  const child = spawn(process.execPath, args);
  onTestFinished(() => void child.kill('SIGKILL'));
  const printed = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk: Buffer) => (printed.stdout += chunk.toString()));
  child.stderr.on('data', (chunk: Buffer) => (printed.stderr += chunk.toString()));
  const call = (...names: string[]): void => {
    const clientInfo = { name: 'test', version: '1' };
    for (const message of [
      {
        id: 1,
        method: 'initialize',
        params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo },
      },
      { method: 'notifications/initialized' },
      ...names.map((name, index) => ({ id: index + 2, method: 'tools/call', params: { name } })),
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

function expectOnlyMessages({ stdout, stderr }: { stdout: string; stderr: string }): void {
  const messages = stdout.trimEnd().split('\n');
  expect(messages.map((line): unknown => JSON.parse(line))).toMatchObject([
    { id: 1 },
    { id: 2, result: { content: [{ text: 'done' }] } },
  ]);
  expect(stderr.match(/noise:/g)).toHaveLength(4);
}

async function expectUserDecides(client: Client): Promise<void> {
  const answers = [false, true];
  client.setRequestHandler('elicitation/create', () => ({
    action: 'accept',
    content: { approve: answers.shift()! },
  }));
  expect(await client.callTool({ name: 'pay' })).toMatchObject({
    structuredContent: { error: { code: 'APPROVAL_DENIED' } },
  });
  expect(await client.callTool({ name: 'pay' })).toMatchObject({ content: [{ text: 'paid' }] });
}

const stdio = (args: string[]) =>
  new StdioClientTransport({ command: process.execPath, args, stderr: 'pipe' });

test('at the end of its input, decotool mcp answers a quick call, cancels a hung one and has printed only messages', async () => {
  const { child, printed, call, exitCode } = start(CLI);
  child.stdin.write('not JSON\n');
  call('shout', 'wait');
  child.stdin.end();
  expect(await exitCode).toBe(0);
  expectOnlyMessages(printed);
  expect(printed.stderr).toContain('wait: aborted');
});

test('serveMcpStdio keeps prints off stdout too, and ends with its input', async () => {
  const { child, printed, call, exitCode } = start(LIBRARY);
  call('shout');
  child.stdin.end();
  expect(await exitCode).toBe(0);
  expectOnlyMessages(printed);
});

test('SIGTERM cancels a hung call, and the exit code is 0', async () => {
  const { child, printed, call, says, exitCode } = start(CLI);
  call('wait');
  await says('wait: started');
  child.kill('SIGTERM');
  expect(await exitCode).toBe(0);
  expect(printed.stderr).toContain('wait: aborted');
});

test.each(REVISIONS)(
  'stdio on %s carries cancellations, changes to the list and approvals',
  async (revision) => {
    const transport = stdio(LIBRARY);
    let log = '';
    transport.stderr!.on('data', (chunk: Buffer) => (log += chunk.toString()));
    const onChanged = vi.fn();
    const client = await connect(transport, revision, {
      ...CAN_ASK,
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

    await expectUserDecides(client);
  },
);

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

test('oversized and overdeep arguments are refused, and the server goes on to ask its user', async () => {
  const client = await connect(
    stdio([...CLI, '--ask-user', '--role', 'payer']),
    '2025-11-25',
    CAN_ASK,
  );
  const deep: unknown = JSON.parse('['.repeat(1000) + ']'.repeat(1000));
  for (const value of ['x'.repeat(11_000_000), deep]) {
    expect(await client.callTool({ name: 'shout', arguments: { value } })).toMatchObject({
      structuredContent: { error: { code: 'LIMIT_EXCEEDED' } },
    });
  }
  await expectUserDecides(client);
});
