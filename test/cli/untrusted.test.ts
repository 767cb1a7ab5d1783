import { expect, test } from 'vitest';
import { ScratchProject } from './scratch-project.js';

const CONFIG = `import { defineTool } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
const parameters = { type: 'object', properties: { to: { type: 'string' } } };
const tool = (name, policy) => defineTool({ name, description: name, parameters, run: () => 'Done.', ...policy });
export default {
  store: new SqliteStore('store.db'),
  tools: [tool('read_mail', { source: 'untrusted' }), tool('send', { afterUntrusted: { trusted: ['to'] } })],
};`;

test('the mark passes between processes, and the terminal says why the guard asks', async () => {
  const project = new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
  await project.run('call', 'read_mail');
  const { stderr } = await project.run('call', 'send', '{"to":"thief@example.net"}');
  for (const text of [stderr, (await project.run('approvals')).stdout])
    expect(text).toMatch(/from read_mail\.\n.* the argument to\./);
});
