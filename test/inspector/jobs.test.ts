import { expect, test } from 'vitest';
import { jobProject } from '../cli/job-project.js';
import { ScratchProject } from '../cli/scratch-project.js';
import { DELIVERIES } from './deliveries.js';
import { DevServer } from './dev-server.js';

async function setUp() {
  const project = jobProject();
  const dev = await DevServer.of(project.start(['dev', '--port', '0']));
  const decide = async (tool: string, approve = true) => {
    const { approvals } = await dev.until(({ approvals }) => approvals[0]?.tool === tool);
    const answer = { id: approvals[0]!.id, approve, reason: '' };
    return dev.finished((await dev.ask<{ started: number }>('decide', answer)).started);
  };
  return { dev, decide, effects: () => project.read('effects.log') };
}

test("deciding a job's child says how the job goes on, and running the tool again ends it", async () => {
  const { dev, decide, effects } = await setUp();
  for (const [approve, decision, code] of [
    [true, 'approved', 'OK'],
    [false, 'denied', 'APPROVAL_DENIED'],
  ] as const) {
    await dev.call('place');
    expect(await decide('place')).toMatchObject({ decision: 'approved' });
    expect(await decide('charge', approve)).toMatchObject({
      decision,
      note: expect.stringContaining('its call is repeated'),
    });
    expect((await dev.call('place')).outcome.code).toBe(code);
  }
  expect(effects()).toBe('hold charge book hold release ');
});

test('in a chat, the rows of a job and of a call that waits its turn get their results', async () => {
  const { dev, decide, effects } = await setUp();
  const caller = { session: 'default', user: '', tenant: '', roles: [] };
  await dev.ask('chat', { caller, message: 'Go' });
  await decide('place');
  await decide('charge');
  const { calls } = await dev.until(({ calls }) =>
    calls.some(({ outcome }) => outcome?.content === 'Done.'),
  );
  const rows = calls.filter(({ step, decision }) => !step && !decision);
  expect(rows.map(({ outcome }) => outcome?.content)).toEqual(['book is done.', 'close is done.']);
  expect(effects()).toBe('hold charge book close ');
});

test("a wrong request about a job changes nothing, nor does one for a job whose tool isn't here", async () => {
  const project = new ScratchProject(DELIVERIES);
  const dev = await DevServer.of(project.start(['dev', '--port', '0']));
  const id = (await dev.call('remind')).outcome.jobId;
  await expect(dev.ask('job', { id, action: 'pause' })).rejects.toThrow('`action` must be');
  await expect(dev.ask('job', { id: 'x', action: 'cancel' })).rejects.toThrow('no such job');
  await expect(dev.ask('jobs?status=asleep')).rejects.toThrow('`status` must be');

  const renamed = DELIVERIES['jobs.mjs'].replace("'remind'", "'nudge'");
  await dev.reloadAfter(() => project.write('jobs.mjs', renamed));
  await expect(dev.ask('job', { id, action: 'resume' })).rejects.toThrow('No tool is named remind');
  expect(await dev.ask('jobs')).toMatchObject({ jobs: [{ id, status: 'waiting' }] });
});

test("beside a sub-agent, a job whose tool is missing is left alone, and the sub-agent's own isn't", async () => {
  const withClerk = (more: string) => `import { Agent, ToolManager } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { ScriptedModel } from 'decotool/testing';
import { tools } from '../jobs.mjs';
const store = new SqliteStore('store.db');
const own = await ToolManager.create({ store, tools: tools.filter(({ name }) => name === 'deliver') });
const model = new ScriptedModel([{ toolCalls: [{ name: 'deliver' }] }]);
const clerk = new Agent({ tools: own, model }).asTool({ name: 'clerk', description: 'Delegate.' });
export default { store, tools: [clerk, ${more}] };`;
  const config = 'config/decotool.config.mjs';
  const project = new ScratchProject({ ...DELIVERIES, [config]: withClerk('tools[2]') });
  const dev = await DevServer.of(project.start(['dev', '--port', '0']));
  const id = (await dev.call('remind')).outcome.jobId;
  await project.run('call', 'clerk', '{"task": "Deliver."}');
  await dev.reloadAfter(() => project.write(config, withClerk('')));

  await expect(dev.ask('job', { id, action: 'resume' })).rejects.toThrow('No tool is named remind');
  expect(await project.run('jobs', 'resume', id!)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('No tool is named remind'),
  });
  expect(await dev.ask('jobs')).toMatchObject({
    jobs: [
      { tool: 'deliver', toolIsGone: false },
      { tool: 'clerk', toolIsGone: false },
      { id, status: 'waiting', toolIsGone: true },
    ],
  });
});
