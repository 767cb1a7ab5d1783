import { Agent, ConfigError, ModelError, ToolError, ToolManager, type AgentEvent } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { describe, expect, test, vi } from 'vitest';
import { calls, codesOf, echo, gate, setUp, tool } from './set-up.js';

const usage = { inputTokens: 10, outputTokens: 2, totalTokens: 12 };
const down = tool(
  'down',
  () => {
    throw new ToolError('SERVICE_UNAVAILABLE', 'Down.');
  },
  { effect: 'read', retry: { retries: 1, baseDelayMs: 1 } },
);

describe('a run', () => {
  test('calls tools until the model answers, and adds up the usage', async () => {
    const { agent, model } = await setUp(
      [
        { ...calls(['echo', { n: 1 }], ['echo', { n: 2 }]), usage },
        { text: 'Done.', usage },
      ],
      {},
      { instructions: 'Be brief.' },
    );
    expect(await agent.run('Go')).toMatchObject({
      status: 'completed',
      text: 'Done.',
      results: [{ data: { n: 1 } }, { data: { n: 2 } }],
      approvals: [],
      usage: { inputTokens: 20, outputTokens: 4, totalTokens: 24 },
    });
    expect(model.requests[0]).toMatchObject({
      instructions: 'Be brief.',
      tools: [{ name: 'echo' }],
    });
    expect(model.requests.map((request) => request.messages.length)).toEqual([1, 4]);
  });

  test('reports steps, text, calls, progress and results in order', async () => {
    const slow = tool('slow', (_args, context) => context.progress('Half way'));
    const { agent } = await setUp([{ text: 'Wait.', ...calls('slow') }, 'Done.'], {
      tools: [slow],
    });
    const events: AgentEvent[] = [];
    await agent.run('Go', { onEvent: (event) => events.push(event) });
    expect(events).toMatchObject([
      { type: 'step', step: 1 },
      { type: 'text', text: 'Wait.' },
      { type: 'call', call: { name: 'slow' } },
      { type: 'progress', progress: { message: 'Half way' } },
      { type: 'result', result: { success: true } },
      { type: 'step', step: 2 },
      { type: 'text', text: 'Done.' },
    ]);
  });

  test('outlives a listener that throws or rejects', async () => {
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    const { agent } = await setUp([calls('echo'), 'Done.']);
    const onEvent = (event: AgentEvent) => {
      if (event.type === 'result') throw new Error('thrown');
      return Promise.reject(new Error('rejected'));
    };
    expect((await agent.run('Go', { onEvent })).text).toBe('Done.');
    expect(logged).toHaveBeenCalled();
    logged.mockRestore();
  });

  test('offers and runs only the tools that the principal and `only` allow', async () => {
    const tools = [echo, tool('wipe', () => 'wiped', { roles: ['admin'] }), tool('other', () => 1)];
    const { agent, model } = await setUp([calls('wipe', 'other'), 'No.'], { tools });
    const run = await agent.run('Go', { principal: { id: 'ann' }, only: ['echo', 'wipe'] });
    expect(model.requests[0]!.tools.map(({ name }) => name)).toEqual(['echo']);
    expect(codesOf(run)).toEqual(['FORBIDDEN', 'UNKNOWN_TOOL']);
  });

  test('mints ids that are empty or repeated, and runs an id that a later reply reuses', async () => {
    const call = (id: string, n: number) => ({ id, name: 'echo', arguments: { n } });
    const { agent } = await setUp([
      { toolCalls: [call('', 1), call('a', 2), call('a', 3)] },
      { toolCalls: [call('a', 4)] },
      'Done.',
    ]);
    const minted = expect.stringMatching(/^[A-Za-z0-9]{9}$/);
    const { results } = await agent.run('Go');
    expect(results.map((result) => result.toolCallId)).toEqual([minted, 'a', minted, 'a']);
    expect(results.map((result) => result.content)).toEqual([1, 2, 3, 4].map((n) => `{"n":${n}}`));
  });

  test('keeps the history legal after broken arguments and illegal names', async () => {
    const broken = calls(
      ['echo', '{"a": '],
      ['echo', '[1]'],
      ['no such.tool', {}],
      ['', {}],
      ['echo', ''],
    );
    const { agent } = await setUp([broken, 'Sorry.']);
    const run = await agent.run('Go');
    expect(run.results.map((result) => result.success)).toEqual([false, false, false, false, true]);
  });

  test('shows the model the repaired form of arguments that were repaired', async () => {
    const { agent, lastMessages } = await setUp([
      calls(['echo', '```json\n{"n": 1}\n```']),
      'Done.',
    ]);
    expect(codesOf(await agent.run('Go'))).toEqual(['ok']);
    expect(lastMessages()[1]).toMatchObject({ toolCalls: [{ arguments: '{"n":1}' }] });
  });

  test('keeps arguments that were too large to run out of later requests', async () => {
    const { agent, lastMessages } = await setUp([
      calls(['echo', { text: 'x'.repeat(2 ** 20) }]),
      'Sorry.',
    ]);
    expect(codesOf(await agent.run('Go'))).toEqual(['LIMIT_EXCEEDED']);
    expect(lastMessages()[1]).toMatchObject({ toolCalls: [{ arguments: '{}' }] });
  });

  test('runs no call of a reply that was cut off, and says so to the model', async () => {
    const { agent, lastMessages } = await setUp([{ ...calls('echo'), cutOff: true }, 'Done.']);
    expect(await agent.run('Go')).toMatchObject({ text: 'Done.', results: [] });
    expect(lastMessages().at(-1)).toEqual({
      role: 'note',
      content: expect.stringContaining('cut off'),
    });
  });

  test('follows spent retries with one note, after all the results', async () => {
    const { agent, lastMessages } = await setUp([calls('down', 'down', 'echo'), 'Sorry.'], {
      tools: [down, echo],
    });
    await agent.run('Go');
    expect(lastMessages().map(({ role }) => role)).toEqual([
      'user',
      'assistant',
      'tool',
      'tool',
      'tool',
      'note',
    ]);
    expect(lastMessages().at(-1)!.content).toContain('a person');
  });
});

describe('a run escalates', () => {
  test('after ten steps, with every result, and can be continued', async () => {
    const script = Array.from({ length: 10 }, (_, n) => calls(['echo', { n }]));
    const { agent, lastMessages } = await setUp(
      [...script, 'Hello.'],
      {},
      { escalationMessage: 'Call us.' },
    );
    const run = await agent.run('Go');
    expect(run).toMatchObject({ status: 'escalated', reason: 'max_steps', text: 'Call us.' });
    expect(run.results).toHaveLength(10);
    expect(await agent.resume({ session: run.session })).toEqual(run);
    await agent.run('Hello?', { session: run.session });
    expect(lastMessages().at(-2)).toMatchObject({ role: 'assistant', content: 'Call us.' });
  });

  test('not when the last allowed step is the answer', async () => {
    const { agent } = await setUp([calls('echo'), 'Done.'], {}, { maxSteps: 2 });
    expect((await agent.run('Go')).status).toBe('completed');
  });

  test('when every call of two steps in a row is broken', async () => {
    const buggy = tool('buggy', () => JSON.parse('{'));
    const script = [calls('down'), calls('down', 'echo'), calls('buggy'), calls('down', 'buggy')];
    const { agent, model } = await setUp(script, { tools: [down, buggy, echo] });
    expect(await agent.run('Go')).toMatchObject({ status: 'escalated', reason: 'tools_failed' });
    expect(model.requests).toHaveLength(4);
  });

  test('when four steps make the same calls with the same results, however they are written', async () => {
    const same = tool('same', () => 'same');
    const script = ['{"a":1,"b":2}', '{"b":2,"a":1}', '{ "a": 1, "b": 2 }', '{"a":1,"b":2}'];
    const { agent } = await setUp(
      script.map((args) => calls(['same', args])),
      { tools: [same] },
    );
    expect(await agent.run('Go')).toMatchObject({ reason: 'repeating' });
  });

  test('not when polling gives new results', async () => {
    let count = 0;
    const script = [...Array.from({ length: 6 }, () => calls('poll')), 'Ready.'];
    const { agent } = await setUp(script, { tools: [tool('poll', () => ++count)] });
    expect((await agent.run('Go')).text).toBe('Ready.');
  });

  test('when the model is unavailable, keeping the results so far', async () => {
    const { agent } = await setUp([calls('echo'), new ModelError('unavailable', 'Overloaded.')]);
    const run = await agent.run('Go');
    expect(run).toMatchObject({
      reason: 'model_unavailable',
      detail: 'Overloaded.',
      results: [{ name: 'echo' }],
    });
  });

  test('when three replies in a row break off', async () => {
    const cut = new ModelError('interrupted', 'Cut.');
    const { agent, model } = await setUp([cut, cut, calls('echo'), cut, cut, cut]);
    expect((await agent.run('Go')).reason).toBe('model_unavailable');
    expect(model.requests).toHaveLength(6);
  });
});

describe('a run rejects', () => {
  test('when the provider does, and can be resumed', async () => {
    const error = new ModelError('rejected', 'Bad key.', { status: 401 });
    const { agent } = await setUp([calls('echo'), error, 'Done.']);
    await expect(agent.run('Go', { session: 's' })).rejects.toBe(error);
    expect(await agent.resume({ session: 's' })).toMatchObject({
      text: 'Done.',
      results: [{ name: 'echo' }],
    });
  });

  test('on an abort, even if the model ignores its signal', async () => {
    const controller = new AbortController();
    const hang = () => new Promise<string>(() => controller.abort(new Error('Stop.')));
    const { agent } = await setUp([hang, 'Hello.']);
    await expect(agent.run('Go', { session: 's', signal: controller.signal })).rejects.toThrow(
      'Stop.',
    );
    expect((await agent.run('Again', { session: 's' })).text).toBe('Hello.');
  });

  test('on an abort during calls, and each still gets a result', async () => {
    const started = gate();
    const hang = tool('hang', () => new Promise(started.open));
    const { agent, lastMessages } = await setUp([calls('hang'), 'Hello.'], { tools: [hang] });
    const controller = new AbortController();
    const running = agent.run('Go', { session: 's', signal: controller.signal });
    await started.opened;
    controller.abort();
    await expect(running).rejects.toMatchObject({ name: 'AbortError' });
    await agent.run('Again', { session: 's' });
    expect(lastMessages()[2]!.content).toContain('OUTCOME_UNKNOWN');
  });

  test('at once on a signal that has aborted, and stores nothing', async () => {
    const { agent } = await setUp([]);
    await expect(agent.run('Go', { session: 's', signal: AbortSignal.abort() })).rejects.toThrow(
      'aborted',
    );
    await expect(agent.resume({ session: 's' })).rejects.toThrow('has no conversation');
  });

  test.each([[''], ['  '], [undefined], [{ text: 'Hi' }]])('the message %j', async (input) => {
    const { agent } = await setUp([]);
    await expect(agent.run(input as string)).rejects.toThrow(ConfigError);
  });

  test.each([
    { principal: 'ann' },
    { principal: {} },
    { session: 7 },
    { only: 7 },
    { sesion: 'a' },
    'ann',
  ])('the options %j, before it asks the model', async (options) => {
    const { agent, model } = await setUp(['Hello.']);
    await expect(agent.run('Go', options as object)).rejects.toThrow(ConfigError);
    expect(model.requests).toEqual([]);
  });
});

test.each([
  [{ maxSteps: 0 }, 'maxSteps'],
  [{ maxSteps: NaN }, 'maxSteps'],
  [{ historyChars: -1 }, 'historyChars'],
  [{ model: 'gpt' }, 'OpenAIModel'],
  [{ tools: Promise.resolve() }, 'await ToolManager.create'],
  [{ instruction: 'Hi' }, 'no option `instruction`'],
])('an agent with %o is refused', async (options, message) => {
  const parts = { tools: await ToolManager.create(), model: new ScriptedModel([]) };
  expect(() => new Agent({ ...parts, ...(options as object) })).toThrow(message);
});
