import fc from 'fast-check';
import { OpenAIModel } from 'decotool/openai';
import { describe, expect, test } from 'vitest';
import { ask, converse } from './converse.js';
import {
  callItem,
  chatReply,
  delta,
  json,
  messageItem,
  responseOf,
  serve,
  stream,
  type Reply,
} from './loopback.js';

const inPieces = (pieces: string[]) =>
  stream(...pieces.map((content) => delta({ content })), delta({}, 'stop'));

test.each([
  ['<think>Hm.</think>\n\nAt nine.', 'At nine.'],
  ['\n <think></think><think>a </thin <think> b</think> At nine. ', 'At nine. '],
  ['<think>Hm.</think>Write <think> and </think>.', 'Write <think> and </think>.'],
  ['<think>Hm.</think><b>Nine</b>', '<b>Nine</b>'],
  ['<think>It never ends</thi', ''],
  ['  <thinker>Rodin</thinker>', '  <thinker>Rodin</thinker>'],
  ['Use <think>tags</think>.', 'Use <think>tags</think>.'],
  ['<thi', '<thi'],
])('%j gives the answer %j, wherever a stream cuts it', async (text, answer) => {
  const cuts = fc.sample(fc.array(fc.nat(text.length)), { seed: 1, numRuns: 8 });
  const splits = cuts
    .map((places) => [0, ...places.toSorted((one, other) => one - other)])
    .map((places) => places.map((start, index) => text.slice(start, places[index + 1])))
    .concat([[text], text.split('')]);
  const { baseURL } = await serve(...splits.map(inPieces));
  const model = new OpenAIModel({ model: 'm', baseURL, stream: true });
  for (const pieces of splits) {
    let shown = '';
    const reply = await ask(model, { onText: (piece) => (shown += piece) });
    expect([reply.text, shown], JSON.stringify(pieces)).toEqual([answer, answer]);
  }
});

describe.each(['chat', 'responses'] as const)('on %s', (api) => {
  const reply = (text: string, ...calls: [string, string, object][]): Reply =>
    api === 'chat'
      ? chatReply(text, ...calls)
      : json(responseOf([messageItem(text), ...calls.map((call) => callItem(...call))]));

  test('nobody reads the reasoning, and only that beside a call goes back to the model', async () => {
    const { agent, run, texts, requests } = await converse(
      [
        reply('<think>Ask the clock.</think>', ['a', 'get_time', {}]),
        reply('<think>Be brief.</think>Noon.'),
        reply('Bye.'),
      ],
      { api },
    );
    expect([run.text, texts]).toEqual(['Noon.', ['Noon.']]);
    const { session } = run;
    expect(JSON.stringify(await agent.history({ session }))).not.toContain('think');
    await agent.run('Thanks.', { session });
    expect(JSON.stringify(requests[2]!.body).match(/<think>.*?<\/think>|Noon/g)).toEqual([
      '<think>Ask the clock.</think>',
      'Noon',
    ]);
  });

  test('reasoning with no answer after it completes nothing', async () => {
    const { run, texts } = await converse([reply('<think>Well'), reply('Noon.')], { api });
    expect([run.text, texts]).toEqual(['Noon.', ['Noon.']]);
  });
});
