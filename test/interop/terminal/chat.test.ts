// Drives `decotool chat` in tmux, and reads the screen as a person would.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const CONFIG = 'test/cli/fixtures/chat/decotool.config.js';
const PATIENCE = { timeout: 60_000, interval: 50 };

async function openChat(env: string[] = [], script = '"$@"; echo "exit $?"; read _') {
  const waiting: { response: ServerResponse; messages: { content: string }[] }[] = [];
  const server = createServer(async (request, response) => {
    waiting.push({ response, messages: JSON.parse(await text(request)).messages });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = mkdtempSync(join(tmpdir(), 'decotool-tmux-'));
  const tmux = (...args: string[]) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', join(folder, 'socket'), ...args], {
      encoding: 'utf8',
    });
  onTestFinished(() => {
    tmux('kill-session', '-t', 'chat');
    server.close();
    server.closeAllConnections();
    rmSync(folder, { recursive: true });
  });
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const variables = [
    `OPENAI_BASE_URL=${baseURL}`,
    'OPENAI_API_KEY=test',
    'OPENAI_MODEL=local',
    ...env,
  ];
  const command = [
    'env',
    '-u',
    'NO_COLOR',
    ...variables,
    process.execPath,
    'dist/cli/bin.js',
    'chat',
    '-c',
    CONFIG,
  ];
  const shell = ['sh', '-c', script, 'sh'];
  tmux('new-session', '-d', '-s', 'chat', '-x', '80', '-y', '40', '-c', ROOT, ...shell, ...command);

  const screen = (...flags: string[]) => tmux('capture-pane', '-p', ...flags).trimEnd();
  const sees = (pattern: RegExp) => vi.waitFor(() => expect(screen()).toMatch(pattern), PATIENCE);
  await sees(/\n>$/);
  return {
    screen,
    sees,
    press: (...keys: string[]) => tmux('send-keys', ...keys),
    paste: (pasted: string) => tmux('set-buffer', pasted, ';', 'paste-buffer', '-p'),
    /** The next request, with a way to stream its reply piece by piece. */
    request: async () => {
      const { response, messages } = await vi.waitUntil(() => waiting.shift(), PATIENCE);
      const send = (delta: object, finish: string | null = null) => {
        response.write(
          `data: ${JSON.stringify({ choices: [{ delta, finish_reason: finish }] })}\n\n`,
        );
        if (finish) response.end();
      };
      const call = (...names: string[]) =>
        send(
          {
            tool_calls: names.map((name) => ({
              id: name,
              function: { name, arguments: '{"order":"ORD-1"}' },
            })),
          },
          'tool_calls',
        );
      return { messages, last: messages.at(-1)!.content, send, call };
    },
  };
}

test('a chat streams, shows its calls, asks for an approval and leaves cleanly', async () => {
  const { press, sees, screen, request } = await openChat();
  press('Refund ORD-1', 'Enter');
  const first = await request();
  await sees(/Thinking$/);
  first.send({ content: 'Let me \u001b[2J' });
  await sees(/Let me \\u001b\[2J$/);
  first.send({ content: 'check.' });
  first.call('echo', 'refund');
  await sees(/Approve\? .*$/);
  press('maybe', 'Enter');
  await sees(/maybe\n.*Approve\? .*$/);
  press('y', 'Enter');
  const second = await request();
  expect(second.last).toBe('Money sent.');
  second.send({ content: 'It is refunded.' }, 'stop');
  await sees(/refunded\.\n\n>$/);

  expect(
    screen()
      .replace(/\([\d.]+ m?s\)/g, '(time)')
      .replace(/chat-\w+/, 'NAME')
      .split('\n'),
  ).toEqual([
    'local · 2 tools · session NAME',
    'Ctrl-C cancels a turn. Ctrl-D or /exit leaves.',
    '',
    '> Refund ORD-1',
    'Let me \\u001b[2Jcheck.',
    '  ✓ echo {"order":"ORD-1"} (time)',
    '  ? refund needs approval',
    '    {',
    '      "order": "ORD-1"',
    '    }',
    '  Approve? [y / n / n <reason>] maybe',
    '  Approve? [y / n / n <reason>] y',
    '  ✓ refund (time)',
    'It is refunded.',
    '',
    '>',
  ]);
  expect(screen('-e')).toContain('\u001b[32m');
  press('C-d');
  await sees(/\nexit 0$/);
});

test('Ctrl-C cancels a turn, denies an approval, clears a line, and only then leaves', async () => {
  const { press, sees, screen, request } = await openChat(['NO_COLOR=1']);
  press('One', 'Enter');
  (await request()).send({ content: 'Well' });
  await sees(/Well$/);
  press('C-c');
  await sees(/Well\n {2}! Cancelled\.\n\n>$/);

  press('Two', 'Enter');
  (await request()).call('refund');
  await sees(/Approve\? .*$/);
  press('C-c');
  await sees(/Denied\.\n.*Cancelled\.\n\n>$/);
  press('Three', 'Enter');
  const third = await request();
  expect(third.messages.at(-2)!.content).toContain('The user cancelled the turn.');
  third.send({ content: 'Fine.' }, 'stop');
  await sees(/Fine\.\n\n>$/);

  press('draft');
  await sees(/> draft$/);
  press('C-c');
  await sees(/\n>$/);
  expect(screen('-e')).not.toContain('\u001b');
  press('C-c');
  await sees(/\nexit 0$/);
});

test('what is typed during a turn answers no approval, and waits for the next prompt', async () => {
  const { press, sees, request } = await openChat();
  press('Refund', 'Enter', 'y', 'Enter', 'and th');
  (await request()).call('refund');
  await sees(/Approve\? .*\]$/);
  press('n too late', 'Enter');
  const second = await request();
  expect(second.last).toContain('too late');
  second.send({ content: 'Not refunded.' }, 'stop');
  const third = await request();
  expect(third.last).toBe('y');
  third.send({ content: 'Pardon?' }, 'stop');
  await sees(/> y\nPardon\?\n\n> and th$/);
});

test('a paste of several lines is one message, which waits for Enter', async () => {
  const { press, paste, sees, request } = await openChat();
  press('See: ');
  paste('注文\n\n\t/exit\n');
  await sees(/> See: 注文␤␤\s+\/exit␤$/);
  press('OK?', 'Enter');
  const first = await request();
  expect(first.last).toBe('See: 注文\n\n\t/exit\nOK?');
  paste('y\ny\n');
  first.call('refund');
  await sees(/Approve\? .*\]$/);
  press('n', 'Enter');
  (await request()).send({ content: 'Not refunded.' }, 'stop');
  await sees(/refunded\.\n\n> y␤y␤$/);
});

test('the chat goes on after Ctrl-Z and `fg`', async () => {
  const script = 'set -m; "$@"; echo suspended; read _; fg; read _';
  const { press, sees, request } = await openChat([], script);
  press('Hel', 'C-z');
  await sees(/suspended$/);
  press('Enter');
  await sees(/suspended\n[^]*> Hel$/);
  press('lo', 'Enter');
  expect((await request()).last).toBe('Hello');
});
