import { ScratchProject } from './scratch-project.js';

const CONFIG = `import { appendFileSync } from 'node:fs';
import { defineTool } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { ScriptedModel } from 'decotool/testing';
const noting = (name) => () => (appendFileSync('effects.log', name + ' '), name + ' is done.');
const till = () => 'till';
export default {
  store: new SqliteStore('store.db'),
  tools: [
    defineTool({ name: 'charge', description: 'Charge.', approval: true, run: noting('charge') }),
    defineTool({ name: 'close', description: 'Close the till.', lock: till, run: noting('close') }),
    defineTool({
      name: 'place',
      description: 'Place an order.',
      durable: true,
      approval: true,
      lock: till,
      async run(_, { step, call }) {
        await step('hold', noting('hold'), { undo: noting('release') });
        await call('charge', 'charge', {});
        return step('book', noting('book'));
      },
    }),
    defineTool({
      name: 'deliver',
      description: 'Deliver.',
      durable: true,
      background: true,
      async run(_, { step, ask }) {
        await step('hold', noting('hold'));
        const schema = { type: 'object', properties: { day: { type: 'string' } }, required: ['day'] };
        return (await ask('slot', { question: 'When?', schema })).day;
      },
    }),
  ],
  agent: { model: new ScriptedModel([{ toolCalls: [{ name: 'place' }, { name: 'close' }] }, 'Done.']) },
};`;

/** A job that needs approval, as its child does. The model calls it, and then a tool with the same lock. */
export const jobProject = () => new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
