import { expect, test } from 'vitest';
import { ScratchProject } from '../cli/scratch-project.js';
import { DevServer } from './dev-server.js';

const CONFIG = `import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { defineTool } from 'decotool';
export default { tools: [defineTool({
  name: 'pay',
  description: 'Pay.',
  parameters: { type: 'object', properties: { cents: { type: 'integer' } } },
  approval: true,
  approvers: { roles: ['finance'], count: 2 },
  async check({ cents }) {
    while (cents === 8 && !existsSync('go.log')) await setTimeout(10);
  },
  run: ({ cents }) => 'Paid ' + cents,
})] };`;

test("an answer that loses to another approver's edit is shown that edit, and then what ran", async () => {
  const project = new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
  const dev = await DevServer.of(project.start(['dev', '--port', '0']));
  const pending = async () => (await dev.status()).approvals[0]!.id;
  const approve = async (id: string, user: string, edit?: string) => {
    const as = { session: '', user, tenant: '', roles: ['finance'] };
    const body = { id, approve: true, reason: '', as, arguments: edit };
    return (await dev.ask<{ started: number }>('decide', body)).started;
  };
  await dev.call('pay', { cents: 5 });
  const id = await pending();

  // Both find the request pending, since the first is held in the tool's check.
  const started = [await approve(id, 'ann', '{"cents":8}'), await approve(id, 'bo', '{"cents":9}')];
  project.write('go.log', '');
  const rows = await Promise.all(started.map((one) => dev.finished(one)));
  expect(rows.map((row) => [row.decision, JSON.parse(row.arguments)])).toEqual([
    ['asked again', { cents: 8 }],
    ['replaced by someone else', { cents: 8 }],
  ]);

  await expect(approve(id, 'bo')).rejects.toThrow(/The new one waits.*"cents": 8/s);
  await dev.finished(await approve(await pending(), 'cy'));
  await expect(approve(id, 'bo')).rejects.toThrow(/It was approved.*"cents": 8/s);
});
