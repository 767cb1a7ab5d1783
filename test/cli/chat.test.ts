import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import {
  chatReply,
  delta,
  failure,
  llamaProps,
  llamaReply,
  serve,
  stall,
  stream,
  type Reply,
} from '../adapters/openai/loopback.js';

const folder = mkdtempSync(join(tmpdir(), 'decotool-chat-'));
const CONFIG = resolve('test/cli/fixtures/chat/decotool.config.js');
const refund = chatReply(null, ['a', 'refund', { order: 'ORD-1' }]);
afterAll(() => rmSync(folder, { recursive: true }));

async function start(
  replies: Reply[],
  args: string[] = [],
  env: object = {},
  stdin: 'pipe' | number = 'pipe',
) {
  const { baseURL, requests } = await serve(...replies);
  const child = spawn(
    process.execPath,
    [resolve('dist/cli/bin.js'), 'chat', '--config', CONFIG, ...args],
    {
      cwd: folder,
      stdio: [stdin, 'pipe', 'pipe'],
      env: {
        ...process.env,
        OPENAI_BASE_URL: baseURL,
        OPENAI_API_KEY: '',
        OPENAI_MODEL: 'local',
        ...env,
      },
    },
  );
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  child.stdout!.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr!.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const ended = once(child, 'close').then(([code]) => ({
    ...output,
    code,
    said: requests.at(-1)?.body.messages.map((message: { content: string }) => message.content),
  }));
  return { child, output, ended };
}

async function pipe(input: string, ...args: Parameters<typeof start>) {
  const { child, ended } = await start(...args);
  child.stdin!.end(input);
  return ended;
}

test('one message gets its answer on stdout and its calls on stderr, with stdin left open', async () => {
  const calls = chatReply(null, ['a', 'echo', { n: 1 }], ['b', 'nope', {}]);
  const { stdout, stderr, code } = await (await start([calls, chatReply('Done.')], ['Go'])).ended;
  expect([stdout, code]).toEqual(['Done.\n', 0]);
  expect(stderr).toMatch(/✓ echo \{"n":1\} \([\d.]+ m?s\)/);
  expect(stderr).toMatch(/✗ nope .*UNKNOWN_TOOL/);
  expect(stderr).not.toContain('\u001b');
});

test('piped lines make one conversation', async () => {
  const { stdout, said, code } = await pipe('\ufeffOne\r\n\nTwo', [chatReply('1'), chatReply('2')]);
  expect([stdout, said, code]).toEqual(['1\n2\n', ['Be brief.', 'One', '1', 'Two'], 0]);
});

test('a file on stdin may be UTF-16', async () => {
  const file = join(folder, 'lines.txt');
  writeFileSync(file, '\ufeff注文\r\n', 'utf16le');
  const { said } = await (await start([chatReply('1')], [], {}, openSync(file, 'r'))).ended;
  expect(said.at(-1)).toBe('注文');
});

test('control characters stay text, even when a stream splits them', async () => {
  const pieces = ['a\u001b', '[2J\r', '\n\ud83d', '\ude00'].map((content) => delta({ content }));
  const call = chatReply(null, ['a', 'x\u001b[1m', { text: '\u009b' }]);
  const { stdout, stderr } = await pipe('Go', [call, stream(...pieces, delta({}, 'stop'))]);
  expect(stdout).toBe('a\\u001b[2J\n😀\n');
  expect(stderr).toContain('x\\u001b[1m {"text":"\\u009b"}');
});

test('a piped yes, no or new message decides an approval', async () => {
  const ok = chatReply('OK.');
  const lines = ['Refund', 'y', 'Refund', 'no, it is too late', 'Refund', 'What is this?'];
  const { stderr, said, code } = await pipe(lines.join('\n'), [refund, ok, refund, ok, refund, ok]);
  expect(stderr.match(/refund needs approval\s+\{\s+"order": "ORD-1"/g)).toHaveLength(3);
  expect([said[3], said[7], ...said.slice(11)]).toEqual([
    'Money sent.',
    expect.stringContaining('it is too late'),
    expect.stringContaining('APPROVAL_DENIED'),
    'What is this?',
  ]);
  expect(code).toBe(0);
});

test("a script's call is asked about below the script", async () => {
  const code = "// \u001b[2J\nawait tools.refund({ order: 'ORD-1' });";
  const replies = [chatReply(null, ['a', 'run_script', { code }]), chatReply('OK.')];
  const { stderr, said } = await pipe('Refund\ny', replies, [], { CHAT_CODE: '1' });
  expect(stderr).toMatch(/\| \/\/ \\u\{1b\}\[2J\n +\| await tools.refund.*\n +\? refund needs/);
  expect(said.at(-1)).toBe('{"value":"Money sent.","logs":[]}');
});

test('an approval that nobody answers is picked up after a restart', async () => {
  const env = { CHAT_STORE: join(folder, 'sessions.db') };
  const first = await pipe('', [refund], ['--session', 's', 'Refund'], env);
  expect(first).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('decotool chat --session s'),
  });
  const second = await pipe('yes\n', [chatReply('Refunded.')], ['--session', 's'], env);
  expect(second).toMatchObject({
    code: 0,
    stdout: 'Refunded.\n',
    said: ['Be brief.', 'Refund', null, 'Money sent.'],
  });
});

test('text streams, and an interrupt cancels the turn but not the chat', async () => {
  const { child, output, ended } = await start([
    stall(delta({ content: 'Well' })),
    chatReply('Hello.'),
  ]);
  child.stdin!.write('One\n');
  await vi.waitUntil(() => output.stdout === 'Well', 30_000);
  child.kill('SIGINT');
  child.stdin!.end('Two\n');
  expect(await ended).toMatchObject({
    stdout: 'Well\nHello.\n',
    stderr: expect.stringContaining('Cancelled.'),
  });
});

test("an escalation and a provider's refusal exit with 1", async () => {
  const call = chatReply(null, ['a', 'echo', {}]);
  const { stdout, stderr, code } = await pipe('One\nTwo\n', [
    call,
    call,
    call,
    failure(401, { message: 'Bad key.' }),
  ]);
  expect([stdout, code]).toEqual(['Please call us.\n', 1]);
  expect(stderr).toMatch(/Escalated \(max_steps\)[^]*error: .*Bad key/);
});

test('with no model, it says how to set one up', async () => {
  const { stderr, code } = await pipe('', [], ['Hi'], { OPENAI_BASE_URL: '' });
  expect(stderr).toMatch(/OPENAI_API_KEY[^]*OPENAI_BASE_URL/);
  expect(code).toBe(2);
});

test("a server that says it can't call tools is reported, once", async () => {
  const replies = [llamaReply('Milk.'), llamaProps(false), llamaReply('Eggs.')];
  const { stdout, stderr } = await pipe('My notes?\nMore?\n', replies);
  expect(stdout).toBe('Milk.\nEggs.\n');
  expect(stderr.match(/can't call tools/g)).toHaveLength(1);
});

const JOBS = { CHAT_JOBS: 'never' };
const calling = (name: string) => chatReply(null, ['a', name, {}]);

/** A chat whose background work ends once the model has said "Soon." */
async function startWork(name: string, later: string[], args: string[]) {
  const file = join(folder, name);
  const replies = [calling(name), ...['Soon.', ...later].map((text) => chatReply(text))];
  const chat = await start(replies, args, { CHAT_JOBS: file });
  if (args.length === 0) chat.child.stdin!.write('Go\n');
  await vi.waitFor(() => expect(chat.output.stdout).toContain('Soon.'), 20_000);
  writeFileSync(file, '');
  return chat;
}

test('a question is asked field by field, again after a bad answer, and text stays text', async () => {
  const lines = 'Go\n007\n0\n\n007\n2\ny\n';
  const { stderr, said, code } = await pipe(lines, [calling('ship'), chatReply('Sent.')], [], JOBS);
  expect([said.at(-1), code]).toEqual(['{"code":"007","boxes":2,"gift":true}', 0]);
  expect(stderr).toContain('? ship asks\n    How?\\u001b[2J');
  expect(stderr).toMatch(/✗ .*boxes/s);
});

test('a question that nobody answers is picked up by the next chat of its session', async () => {
  const env = { ...JOBS, CHAT_STORE: join(folder, 'asking.db') };
  const first = await pipe('Go', [calling('ship')], ['--session', 'q'], env);
  expect([first.code, first.stderr]).toEqual([1, expect.stringContaining('Nobody answered')]);
  const second = await pipe('A\n1\n\n', [chatReply('Sent.')], ['--session', 'q'], env);
  expect([second.stdout, second.code]).toEqual(['Sent.\n', 0]);
});

test('one message waits for its background work, and shows the late result', async () => {
  const { stdout, stderr, code } = await (await startWork('export', ['Ready.'], ['Go'])).ended;
  expect([stdout, code]).toEqual(['Soon.\nReady.\n', 0]);
  expect(stderr).toMatch(/… export is in progress\n.*✓ export \(late result\)/s);
});

test('a chat that waits for a line asks the question of a job that was left behind', async () => {
  const { child, output, ended } = await startWork('pack', ['Tell me.', 'Sent.'], []);
  await vi.waitFor(() => expect(output.stderr).toContain('pack asks'), 20_000);
  child.stdin!.end('A\n1\n\n');
  expect(await ended).toMatchObject({ stdout: 'Soon.\nTell me.\nSent.\n', code: 0 });
});

test('a chat leaves a long sleep, and says so', async () => {
  const { stderr, code } = await pipe('Go', [calling('nap'), chatReply('Soon.')], [], JOBS);
  expect([code, stderr]).toEqual([0, expect.stringContaining('Still in progress: nap.')]);
});
