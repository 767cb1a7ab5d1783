import { IsInt } from 'class-validator';
import { Agent, ModelError, type Model, type ModelRequest } from 'decotool';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { calls, setUp, tool } from './set-up.js';

const scope = { session: 's' };
const FENCE = '```';

class Count {
  @IsInt() n!: number;
}

describe('an answer that is written as text', () => {
  test.each([
    '{"n":7}',
    ' {"n": "7",}\n',
    `${FENCE}json\n{"n":7}\n${FENCE}`,
    '{"name":"final_answer","arguments":{"n":7}}',
    '<tool_call>{"function":{"name":"final_answer","arguments":"{\\"n\\":7}"}}</tool_call>',
  ])('%j is repaired, validated and typed, after a restart too', async (text) => {
    const { agent, tools, model } = await setUp([text], {}, { output: Count });
    const run = await agent.run('Go', scope);
    expect(run).toMatchObject({ status: 'completed', text: '{"n":7}', output: { n: 7 } });
    expect(run.output).toBeInstanceOf(Count);
    const later = new Agent({ tools, model });
    expect((await later.resume({ ...scope, output: Count })).output).toBeInstanceOf(Count);
    expect((await later.resume(scope)).output).toEqual({ n: 7 });
    expect(model.requests).toHaveLength(1);
  });

  test('stays in the history as it was written, with no note that asks for it again', async () => {
    const { agent, lastMessages } = await setUp(['{"n":1}', '{"n":2}'], {}, { output: Count });
    await agent.run('One', scope);
    expect((await agent.run('Two', scope)).output).toEqual({ n: 2 });
    expect(lastMessages().map(({ content }) => content)).toEqual(['One', '{"n":1}', 'Two']);
  });

  test("that doesn't fit is refused with the reason", async () => {
    const { agent, lastMessages } = await setUp(['{"n":"x"}', '{"n":2}'], {}, { output: Count });
    expect((await agent.run('Go')).output).toEqual({ n: 2 });
    expect(lastMessages()[2]).toMatchObject({
      role: 'note',
      content: expect.stringMatching(/no valid answer.*\bn\b/s),
    });
  });

  test('counts among other words only once the model has been told to answer', async () => {
    const worded = (n: number) => `Like this:\n${FENCE}json\n{"n":${n}}\n${FENCE}\nAll right?`;
    const script = [worded(1), `${worded(2)}\n${worded(3)}`, worded(4)];
    const { agent } = await setUp(script, {}, { output: Count });
    expect((await agent.run('Go')).output).toEqual({ n: 4 });
  });

  test.each([
    '',
    'null',
    '[]',
    'Sorry.',
    '{"error":"I cannot tell."}',
    '{"name":"echo","arguments":{}}',
    { text: '{"name":"Ann"}', cutOff: true },
  ])('is never made of %j, though the schema requires nothing', async (reply) => {
    const output = z.object({ name: z.string().optional() });
    const { agent } = await setUp([reply, '{"name":"echo"}'], {}, { output });
    expect((await agent.run('Go')).output).toEqual({ name: 'echo' });
  });

  test('is ignored beside a call, and taken after its approval', async () => {
    const { agent, tools } = await setUp(
      [{ text: '{"n":0}', ...calls('refund') }, '{"n":1}'],
      { tools: [tool('refund', () => 'Refunded.', { approval: true })] },
      { output: Count },
    );
    const { approvals } = await agent.run('Go', scope);
    await tools.decide(approvals[0]!.id, { approve: true });
    expect((await agent.resume(scope)).output).toEqual({ n: 1 });
  });
});

describe('a model that refuses a forced choice', () => {
  async function refusing(error: ModelError, script: Parameters<typeof setUp>[0]) {
    const { tools, model: scripted } = await setUp(script);
    const asked: ModelRequest[] = [];
    const model: Model = {
      async respond(request) {
        asked.push(request);
        if ((request.toolChoice ?? 'auto') !== 'auto') throw error;
        return scripted.respond(request);
      },
    };
    return { tools, model, asked };
  }

  test.each([
    new ModelError('rejected', 'Invalid parameter.', { status: 400 }),
    new ModelError('rejected', 'No endpoints found.', { status: 404 }),
    new ModelError('unavailable', 'Unsupported tool_choice', { status: 500 }),
    new ModelError('interrupted', 'Thinking may not be enabled when tool_choice forces tool use.'),
  ])('with "%s" is asked the same again, unforced', async (error) => {
    const script = ['Seven.', calls(['final_answer', { n: 7 }])];
    const { tools, model, asked } = await refusing(error, script);
    const agent = new Agent({ tools, model, output: Count, maxSteps: 2 });
    const image = { type: 'image', data: 'AQID', mimeType: 'image/png' } as const;
    expect((await agent.run(['Count these.', image])).output).toEqual({ n: 7 });
    expect(asked.map(({ toolChoice }) => toolChoice)).toEqual([
      undefined,
      { name: 'final_answer' },
      'auto',
    ]);
    expect(asked[2]!.messages).toEqual(asked[1]!.messages);
  });

  test("still rejects the run where the choice is the app's own rule", async () => {
    const error = new ModelError('rejected', 'Unsupported tool_choice', { status: 400 });
    const { tools, model } = await refusing(error, []);
    const prepareStep = () => ({ toolChoice: { name: 'echo' } });
    await expect(new Agent({ tools, model, output: Count, prepareStep }).run('Go')).rejects.toBe(
      error,
    );
  });
});
