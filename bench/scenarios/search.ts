// Searches 5,000 tools, and calls one that isn't among them. The texts are drawn from 3,000 made-up
// words, a few of which are very common, as in real descriptions.
import assert from 'node:assert/strict';
import { defineTool, ToolManager } from 'decotool';
import { cpuTime, interleave, publish } from '../measure.js';

const COUNT = 5000;
const SYLLABLES = 'ba ko mi ru te za lo ne pi su da fo gi hu ve'.split(' ');

let seed = 1;
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
const word = () =>
  Array.from(
    Math.floor(3000 ** random())
      .toString(15)
      .padStart(3, '0'),
  )
    .map((digit) => SYLLABLES[parseInt(digit, 15)])
    .join('');
const words = (count: number, glue = ' ') => Array.from({ length: count }, word).join(glue);

const definitions = Array.from({ length: COUNT }, (_, index) =>
  defineTool({
    name: `${words(3, '_')}_${index}`,
    description: words(15),
    parameters: {
      type: 'object',
      properties: Object.fromEntries(
        [1, 2, 3].map(() => [words(2, '_'), { type: 'string', description: words(10) }]),
      ),
    },
    run() {},
  }),
);
const listed = await ToolManager.create({ tools: definitions });
const deferred = await ToolManager.create({ tools: definitions, defaults: { defer: true } });
const search = async () => assert.equal((await listed.searchTools(words(15))).length, 5);
const miss = (tools: ToolManager) => async () =>
  assert.match((await tools.call(words(3, '_'))).content, /UNKNOWN_TOOL/);

const firstUs = await cpuTime(search);
const us = await interleave({ run: search }, { run: miss(listed) }, { run: miss(deferred) });
publish({
  firstMs: firstUs / 1000,
  ms: us.map((each) => each / 1000),
  bytes: [listed, deferred].map((tools) => JSON.stringify(tools.listTools()).length),
});
