// The same rules run against each real provider package in test/interop/ai-sdk.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  Agent,
  MemoryStore,
  ModelError,
  ToolError,
  toolOutput,
  type AgentEvent,
  type AgentOptions,
  type ModelReply,
  type ModelRequest,
  type StoredRecord,
} from 'decotool';
import { recordModel, replayModel } from 'decotool/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { managerOf } from '../manager/kit.js';
import { calls, setUp, tool } from './set-up.js';

const scope = { session: 's' };
const photo = { type: 'image', mimeType: 'image/png', data: 'AQID' } as const;
const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
const OK = { text: 'OK.', usage };
const refused = () => new ModelError('rejected', 'E1042', { status: 400 });

/** An agent on a stand-in model that replies by what it is asked, which it gets as JSON text. */
async function answering(
  answer: (asked: string, request: ModelRequest) => ModelReply | Error,
  options: Partial<AgentOptions> = {},
  store = new MemoryStore(),
) {
  const asked: string[] = [];
  const respond = async (request: ModelRequest) => {
    asked.push(JSON.stringify(request.messages));
    const reply = answer(asked.at(-1)!, request);
    if (reply instanceof Error) throw reply;
    return reply;
  };
  const camera = tool('camera', () => toolOutput('The shelf.', photo));
  const tools = await managerOf([camera], { store });
  const agent = new Agent({ tools, model: { respond, toolMedia: true }, ...options });
  const say = (input: Parameters<Agent['run']>[0]) =>
    agent.run(input, scope).then(
      ({ status }) => status,
      () => 'rejected',
    );
  return { agent, say, asked, store };
}

function muteWarnings() {
  const warnings = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => warnings.mockRestore());
  return warnings;
}

async function storeWith(fixture: string) {
  const store = new MemoryStore();
  const text = readFileSync(new URL(`fixtures/${fixture}.json`, import.meta.url), 'utf8');
  await store.write(JSON.parse(text) as StoredRecord[], []);
  return store;
}

test.each(['attachment', 'blocked', 'result'])(
  'a session that decotool 0.2.0 left broken (%s) works at its next message',
  async (session) => {
    const { agent, asked } = await answering(
      (body) => (/taboo|"parts"/.test(body) ? refused() : OK),
      {},
      await storeWith('broken-sessions-0.2.0'),
    );
    expect((await agent.run('Anyone?', { session })).text).toBe('OK.');
    expect(asked.at(-1)).toMatch(/ORD-1.*provider refused.*Hello\?/);
    expect(JSON.stringify(await agent.history({ session }))).toMatch(/taboo|"parts"/);
  },
);

test('what was left out in version 1 of the format stays so', async () => {
  const { say, asked } = await answering(() => OK, {}, await storeWith('conversation-withheld-v1'));
  await say('Anyone?');
  expect(asked[0]).not.toMatch(/taboo|"parts"/);
  expect(asked[0]!.match(/provider refused/g)).toHaveLength(4);
});

test('an appended message that is refused spoils only its own run', async () => {
  const { agent, say } = await answering((body) => (body.includes('taboo') ? refused() : OK));
  await agent.append(scope, [{ role: 'user', content: 'Something taboo.' }]);
  await expect(agent.resume(scope)).rejects.toThrow('E1042');
  expect(await say('Hello?')).toBe('completed');
});

test("an approved call's refused image is left out, and the call runs once", async () => {
  const run = vi.fn(() => toolOutput(photo));
  const { agent, model, tools } = await setUp([calls('camera'), refused(), 'Done.'], {
    tools: [tool('camera', run, { approval: true, once: () => 'shelf' })],
  });
  model.toolMedia = true;
  const { approvals } = await agent.run('Look', scope);
  await tools.decide(approvals[0]!.id, { approve: true });
  const events: AgentEvent[] = [];
  const { text } = await agent.resume({ ...scope, onEvent: (event) => events.push(event) });
  expect([text, run.mock.calls.length]).toEqual(['Done.', 1]);
  expect(events.slice(-4)).toEqual([
    { type: 'step', step: 2 },
    { type: 'discarded', detail: expect.stringMatching(/images and files.*E1042/) },
    { type: 'step', step: 2 },
    { type: 'text', text: 'Done.' },
  ]);
});

test('a run that stops in the middle of the search has lost nothing', async () => {
  const down = new ModelError('unavailable', 'Busy.', { status: 429 });
  const { agent, model, lastMessages } = await setUp([calls('camera'), refused(), down, 'Done.'], {
    tools: [tool('camera', () => toolOutput(photo))],
  });
  model.toolMedia = true;
  expect((await agent.run('Look', scope)).status).toBe('escalated');
  await agent.run('Again', scope);
  expect(lastMessages()[2]).toMatchObject({ parts: [photo] });
});

test('a turn that is left out still names its calls, and the tries count as usage', async () => {
  const filtered = { text: '', cutOff: true, stopReason: 'content_filter', usage };
  const call = { text: '', toolCalls: [{ id: 'c', name: 'camera', arguments: '"taboo"' }] };
  const { agent, say, asked } = await answering((body) =>
    body.includes('taboo') && body.includes('"tool"')
      ? filtered
      : body.includes('Next')
        ? OK
        : call,
  );
  expect(await say('Something taboo')).toBe('escalated');
  const before = asked.length;
  const run = await agent.run('Next', scope);
  expect(asked.at(-1)).toContain('These calls were made for it: camera (');
  expect(run.usage.totalTokens).toBe(2 * (asked.length - before));
});

test.each([false, true])(
  'text that a new filter blocks deep in the history is cut away, with summarise: %s',
  async (summarise) => {
    muteWarnings();
    let isStrict = false;
    const { say, asked } = await answering(
      (body) => (isStrict && body.includes('taboo') ? refused() : OK),
      { summarise },
    );
    for (const input of ['taboo', 'a', 'b', 'c', 'd', 'Recent']) await say(input);
    isStrict = true;
    const ends = [await say('One'), await say('Two'), await say('Three')];
    expect(ends).toEqual(['rejected', 'completed', 'completed']);
    expect(asked.at(-1)).toMatch(/Recent.*refused the whole conversation/);
  },
);

test('an empty reply is asked for again where the answer is typed, too', async () => {
  const output = { type: 'object' };
  const { agent, model } = await setUp(['', calls('final_answer')], {}, { output });
  expect((await agent.run('Go')).output).toEqual({});
  expect(model.requests[1]!.toolChoice).toEqual({ name: 'final_answer' });
});

test('a reply that a full context stopped shortens the conversation', async () => {
  const full = { text: 'Half', cutOff: true, stopReason: 'model_context_window_exceeded' };
  const { say, asked } = await answering((body) => (/Old.*New/.test(body) ? full : OK));
  expect([await say('Old'), await say('New')]).toEqual(['completed', 'completed']);
  expect(asked.at(-1)).toContain('context was full');
});

test('a recording keeps a refusal and the reason for a stop', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'decotool-refusals-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'run.json');
  const cutOff = { cutOff: true, stopReason: 'LANGUAGE' };
  const blocked = new ModelError('rejected', 'Blocked.', { contentRefused: true });
  const { model } = await setUp([blocked, cutOff, cutOff, cutOff]);
  for (const open of [() => recordModel(model, file), () => replayModel(file)]) {
    const agent = new Agent({ tools: await managerOf([]), model: open(), maxSteps: 1 });
    await expect(agent.run('Bad', scope)).rejects.toThrow('Blocked.');
    const events: AgentEvent[] = [];
    await agent.run('Good', { ...scope, onEvent: (event) => events.push(event) });
    expect(events.at(-1)).toEqual({ type: 'discarded', detail: expect.stringMatching(/LANGUAGE/) });
  }
});

describe('a failure that has nothing to do with content', () => {
  test.each([
    "Invalid schema for function 'camera': array schema missing items.",
    "Invalid 'tools': array too long. Expected an array with maximum length 128.",
    'max_tokens is too large: 90000. This model supports at most 16384 completion tokens.',
    "Unsupported value: 'temperature' does not support 0 with this model.",
    'The provided model identifier is invalid.',
    'Malformed input request: #/tools/0/name: expected maxLength: 64, actual: 70',
  ])('loses no message, and pays for no summary: %s', async (reason) => {
    let isWrong = false;
    const { say, asked } = await answering(
      (_body, { tools }) =>
        isWrong && tools.length > 0 ? new ModelError('rejected', reason, { status: 400 }) : OK,
      { summarise: true },
    );
    for (let n = 0; n < 20; n++) await say(`Message ${n} `.padEnd(500, '.'));
    isWrong = true;
    for (const input of ['One', 'Two', 'Three']) expect(await say(input)).toBe('rejected');
    expect(asked).toHaveLength(20 + 1 + 2 + 2);
    isWrong = false;
    await say('Hello?');
    expect(asked.at(-1)).toMatch(/Message 0.*One.*Two.*Three/);
  });

  const outage = new ModelError('unavailable', 'Oops.', { status: 500 });
  test.each([refused(), outage])('loses nothing, whenever it ends: %s', async (error) => {
    for (let length = 1; length < 12; length++) {
      let left = 0;
      const call = { text: '', toolCalls: [{ id: 'c', name: 'camera', arguments: '{}' }] };
      const { say, asked } = await answering((body) => {
        if (left-- > 0) return error;
        if (!body.endsWith('"Look"}]')) return OK;
        left = length;
        return call;
      });
      for (const input of ['ORD-1', 'b', 'c', 'Look']) await say(input);
      while ((await say('Well?')) !== 'completed');
      await say('Hello?');
      expect(asked.at(-1)).toMatch(/ORD-1.*"b".*"c".*The shelf/);
      expect(asked.at(-1)).not.toContain('left out');
    }
  });
});

describe('text that is blocked', () => {
  const BLOCKS = {
    'a 400': refused(),
    'a 403': new ModelError('rejected', 'E1042', { status: 403 }),
    'a 500': new ModelError('unavailable', 'E1042', { status: 500 }),
    'empty replies': { text: '' },
    'a filter': { text: '', cutOff: true, stopReason: 'content_filter' },
  };

  test.each(Object.entries(BLOCKS))(
    'in an answered turn, by %s, fails one message, and the model still knows what was done',
    async (_how, block) => {
      for (const later of [0, 1, 5]) {
        let isStrict = false;
        const call = { text: '', toolCalls: [{ id: 'c', name: 'camera', arguments: '{}' }] };
        const { say, asked } = await answering((body) =>
          isStrict && body.includes('taboo') ? block : body.endsWith('"taboo"}]') ? call : OK,
        );
        await say('taboo');
        for (let n = 0; n < later; n++) await say('More');
        isStrict = true;
        expect(await say('One')).not.toBe('completed');
        expect([await say('Two'), await say('Three')]).toEqual(['completed', 'completed']);
        expect(asked.at(-1)).toContain('camera (succeeded)');
      }
    },
  );

  test("in a result is left out by `resume`, which runs no call again, not even the check's", async () => {
    const send = vi.fn(() => {
      throw new ToolError('OUTCOME_UNKNOWN', 'taboo');
    });
    const tools = await managerOf([tool('find', () => 'ORD-1'), tool('send', send)]);
    const call = (name: string) => ({
      text: name,
      toolCalls: [{ id: 'c', name, arguments: '{}' }],
    });
    const { agent, say, asked } = await answering(
      (body) => {
        if (body.includes('taboo')) return refused();
        if (body.includes('"send"')) return OK;
        return call(asked.length === 1 ? 'find' : 'send');
      },
      { tools },
    );
    expect(await say('Go')).toBe('rejected');
    const shown: string[] = [];
    const onEvent = (event: AgentEvent) => event.type === 'text' && shown.push(event.text);
    expect((await agent.resume({ ...scope, onEvent })).text).toBe('OK.');
    expect([shown, send.mock.calls.length]).toEqual([['OK.'], 1]);
    const before = asked.length;
    await say('Thanks');
    expect(asked.slice(before)).toEqual([expect.stringMatching(/ORD-1.*gave OUTCOME_UNKNOWN/)]);
  });
});

describe('a summary', () => {
  const options = { summarise: true, historyChars: 200 };
  const isSummary = ({ tools }: ModelRequest) => tools.length === 0;
  const chat = async (say: (input: string) => unknown, turns: number) => {
    for (let n = 0; n < turns; n++) await say(`Message ${n} `.padEnd(90, '.'));
  };

  test('that is cut off is asked for again, shorter', async () => {
    const { say, asked } = await answering((_body, request) => {
      if (!isSummary(request)) return OK;
      return { text: 'SUMMARY', cutOff: request.instructions!.includes('500 words') };
    }, options);
    await chat(say, 3);
    expect(asked.at(-1)).toContain('SUMMARY');
  });

  test('that is too long is asked for again, and never clipped', async () => {
    const { say, asked } = await answering((_body, request) => {
      if (!isSummary(request)) return OK;
      return { text: `${request.instructions!.includes('500 words') ? 'x'.repeat(9000) : ''}END` };
    }, options);
    await chat(say, 3);
    expect(asked.at(-1)).toContain('so far]\\nEND');
  });

  test('that never comes whole leaves requests bounded, and is made up for later', async () => {
    muteWarnings();
    let cutOff = true;
    const { say, asked } = await answering(
      (_body, request) => (isSummary(request) ? { text: 'SUMMARY', cutOff } : OK),
      options,
    );
    await chat(say, 10);
    expect(asked.at(-1)).toContain('is missing here');
    expect(asked.at(-1)).not.toMatch(/SUMMARY|Message 0/);
    cutOff = false;
    await say('Now?');
    expect(asked.at(-2)).toContain('Message 0');
    expect(asked.at(-1)).not.toContain('is missing here');
  });

  test('says so where the provider refused to write part of it', async () => {
    const warnings = muteWarnings();
    const { say, asked } = await answering(
      (body, request) => (isSummary(request) && body.includes('Message 0') ? refused() : OK),
      options,
    );
    await chat(say, 5);
    expect(asked.at(-1)).toContain('is missing here');
    expect(warnings).toHaveBeenCalledWith(expect.stringContaining('leaves out part of it'));
  });

  test('that the provider refuses to read is left out', async () => {
    const { say } = await answering((body, request) => {
      if (body.includes('taboo')) return refused();
      return isSummary(request) ? { text: 'taboo' } : OK;
    }, options);
    muteWarnings();
    await chat(say, 2);
    expect([await say('.'.repeat(90)), await say('Hello?')]).toEqual(['rejected', 'completed']);
  });
});
