// The CPU time of reading a streamed reply of 4,000 pieces and of 40,000, for each kind of piece.
import { OpenAIModel } from 'decotool/openai';
import { interleave, publish } from '../measure.js';

const call = (args: string, name?: string) => ({
  tool_calls: [{ index: 0, function: { name, arguments: args } }],
});
const KINDS = {
  text: [{}, { content: 'word ' }],
  reasoning: [{}, { reasoning_details: [{ text: 'word ' }] }],
  arguments: [call('{"rows":[', 'save'), call('{"n":1},')],
};

const event = (delta: unknown, finish_reason?: string) =>
  `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;

function reading([first, piece]: object[], pieces: number) {
  const body = event(first) + event(piece).repeat(pieces) + event({}, 'stop');
  const resource = { create: () => ({ asResponse: async () => new Response(body) }) };
  const client = {
    baseURL: 'http://127.0.0.1/v1',
    chat: { completions: resource },
    responses: resource,
  };
  const model = new OpenAIModel({ model: 'none', client });
  const request = {
    instructions: undefined,
    messages: [],
    tools: [],
    signal: new AbortController().signal,
    onText() {},
  };
  return { calls: pieces, run: () => model.respond(request) };
}

const figures: Record<string, number[]> = {};
for (const [kind, deltas] of Object.entries(KINDS)) {
  figures[kind] = await interleave(reading(deltas, 4000), reading(deltas, 40_000));
}
publish(figures);
