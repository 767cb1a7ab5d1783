import { ToolError } from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { codeOf, dataOf, managerOf, never, sleep, tool } from '../manager/kit.js';

const quick = { retries: 2, baseDelayMs: 1 };
const throwing = (code: string) => () => Promise.reject(new ToolError(code, 'Busy.'));

afterEach(() => void vi.useRealTimers());

test.each([
  [
    'a read retries a transient error',
    { effect: 'read' },
    throwing('RATE_LIMITED'),
    'MAX_RETRIES_EXCEEDED',
    3,
  ],
  ['a read retries a timeout', { effect: 'idempotent' }, never, 'MAX_RETRIES_EXCEEDED', 3],
  ['other errors are not retried', { effect: 'read' }, throwing('NOT_FOUND'), 'NOT_FOUND', 1],
  [
    'with retries off, the error keeps its code',
    { effect: 'read', retry: false },
    never,
    'TIMEOUT',
    1,
  ],
  [
    "the manager's defaults don't retry a write",
    {},
    throwing('SERVICE_UNAVAILABLE'),
    'SERVICE_UNAVAILABLE',
    1,
  ],
  [
    'a write retries by its own policy',
    { retry: true },
    throwing('SERVICE_UNAVAILABLE'),
    'MAX_RETRIES_EXCEEDED',
    3,
  ],
  ['a write that times out is never retried', { retry: true }, never, 'OUTCOME_UNKNOWN', 1],
  ["nor is a write's own TIMEOUT", { retry: true }, throwing('TIMEOUT'), 'OUTCOME_UNKNOWN', 1],
  [
    'nor is a once tool, whatever its effect',
    { effect: 'idempotent', once: () => 'k' },
    never,
    'OUTCOME_UNKNOWN',
    1,
  ],
])('%s', async (_name, policy, run, code, attempts) => {
  const spy = vi.fn(run);
  const tools = await managerOf([tool('flaky', spy, policy)], {
    defaults: { retry: quick, timeoutMs: 10 },
  });
  expect(codeOf(await tools.call('flaky'))).toBe(code);
  expect(spy).toHaveBeenCalledTimes(attempts);
});

test('each attempt gets fresh state and the same idempotency key', async () => {
  const keys: string[] = [];
  const flaky = tool(
    'flaky',
    (_args, { state, attempt, idempotencyKey }) => {
      keys.push(idempotencyKey);
      state.attempts.push(attempt);
      if (attempt < 3) throw new ToolError('RATE_LIMITED', 'Busy.');
      return state.attempts;
    },
    { retry: quick, state: { attempts: [] } },
  );
  const tools = await managerOf([flaky]);
  expect(dataOf(await tools.call('flaky'))).toEqual([3]);
  expect(dataOf(await tools.call('flaky'))).toEqual([3, 3]);
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 0, 3, 3, 3]);
});

test('the default backoff is 1, 2 and 4 seconds, with up to a quarter more', async () => {
  const times: number[] = [];
  const tools = await managerOf([
    tool('flaky', () => (times.push(Date.now()), throwing('RATE_LIMITED')()), { effect: 'read' }),
  ]);
  vi.useFakeTimers();
  const pending = tools.call('flaky');
  await vi.advanceTimersByTimeAsync(10_000);
  expect(codeOf(await pending)).toBe('MAX_RETRIES_EXCEEDED');
  const ratios = times.slice(1).map((time, index) => (time - times[index]!) / (1000 * 2 ** index));
  expect(ratios.map((ratio) => ratio >= 1 && ratio <= 1.25)).toEqual([true, true, true]);
});

test('an abort ends the wait between attempts', async () => {
  const controller = new AbortController();
  const tools = await managerOf([
    tool('flaky', throwing('RATE_LIMITED'), { retry: { baseDelayMs: 1e9 } }),
  ]);
  const pending = tools.call('flaky', {}, { signal: controller.signal });
  await sleep(5);
  controller.abort();
  expect(codeOf(await pending)).toBe('CANCELLED');
});

test('a timeout aborts the signal, and a later rejection goes nowhere', async () => {
  let signal: AbortSignal | undefined;
  const late = tool(
    'late',
    (_args, context) =>
      sleep(20).then(() => ((signal = context.signal), Promise.reject(new Error('late')))),
    { timeoutMs: 1 },
  );
  const tools = await managerOf([late]);
  expect(codeOf(await tools.call('late'))).toBe('OUTCOME_UNKNOWN');
  await vi.waitFor(() => expect(signal?.reason.name).toBe('TimeoutError'));
  expect(tools.errors).toEqual([]);
});

test('a timeout too long for a timer means none', async () => {
  const tools = await managerOf([tool('slow', () => sleep(10), { timeoutMs: Infinity })]);
  expect(codeOf(await tools.call('slow'))).toBe('ok');
});

test("a policy's callback isn't on the attempt's clock, but can't hang the call", async () => {
  const slow = tool('slow', () => 1, { approval: () => sleep(20).then(() => false), timeoutMs: 1 });
  const tools = await managerOf([slow, tool('stuck', () => 1, { approval: never })]);
  expect(codeOf(await tools.call('slow'))).toBe('ok');
  vi.useFakeTimers();
  const pending = tools.call('stuck');
  await vi.advanceTimersByTimeAsync(60_000);
  expect(codeOf(await pending)).toBe('TIMEOUT');
});
