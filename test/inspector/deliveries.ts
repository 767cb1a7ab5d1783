const TOOLS = `import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { defineTool, ToolError } from 'decotool';
const log = (word) => () => appendFileSync('effects.log', word + ' ');
const hold = (step) => step('hold', log('hold'), { undo: log('release') });
export const durable = (name, run, more) => defineTool({ name, description: 'A job.', durable: true, run: (_, job) => run(job), ...more });
const free = ['<i>Monday</i>', 'Friday'];
const schema = { '~standard': {
  version: 1,
  vendor: 'test',
  validate: (value) => free.includes(value.day) ? { value } : { issues: [{ path: ['day'], message: 'That day is full' }] },
  jsonSchema: { input: () => ({ type: 'object', properties: { day: { type: 'string' } }, required: ['day'] }) },
} };
const gate = async () => { while (!existsSync('go.log')) await setTimeout(25); };
export const tools = [
  durable('deliver', async ({ step, ask }) => {
    await hold(step);
    const { day } = await ask('slot', { question: 'When shall <b>we</b> deliver?', schema, data: { free } });
    await step('book', log('book'));
    return 'It comes on ' + day + '.';
  }),
  durable('pack', ({ step }) => step('<b>wrap</b>', gate).then(() => 'Packed.'), { background: true }),
  durable('remind', ({ step, sleep }) => hold(step).then(() => sleep('a day', 86_400_000))),
  durable('nap', ({ sleep }) => sleep('a moment', 1000).then(() => 'Rested.')),
  durable('lose', ({ step }) => step('send', () => { throw new Error('The line dropped.'); })),
  durable('botch', async ({ step }) => { await step('send', () => {}); throw new ToolError('NO_VAN', 'No van came.'); }),
];`;

/** Jobs of every kind on SQLite. `pack` works until there is a file named go.log. */
export const DELIVERIES = {
  'jobs.mjs': TOOLS,
  'config/decotool.config.mjs': `import { SqliteStore } from 'decotool/sqlite';
import { ScriptedModel } from 'decotool/testing';
import { tools } from '../jobs.mjs';
const reply = ({ messages }) => {
  const { role, content } = messages.findLast(({ role }) => role !== 'note');
  return role === 'user' && /^\\w+$/.test(content) ? { toolCalls: [{ name: content, arguments: {} }] } : { text: 'I read: ' + content };
};
export default { tools, store: new SqliteStore('store.db'), agent: { model: new ScriptedModel(Array(9).fill(reply)) } };`,
};

/** A script that calls the tool that its argument names, as another process with one more tool. */
export const ELSEWHERE = `import { ToolManager } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { durable, tools } from './jobs.mjs';
const foreign = durable('foreign', ({ sleep }) => sleep('a day', 86_400_000));
const manager = await ToolManager.create({ tools: [...tools, foreign], store: new SqliteStore('store.db'), onError() {} });
await manager.call(process.argv[1], {}, { session: 'theirs', principal: { id: 'alice' } });
await manager.close();`;
