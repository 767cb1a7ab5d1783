import { expect, test, vi } from 'vitest';
import type { ChatView } from '../../src/inspector/page/protocol.js';
import { ScratchProject } from '../cli/scratch-project.js';
import { DevServer } from './dev-server.js';

const caller = { session: 'default', user: 'u1', tenant: '', roles: [] };

/** An agent whose one tool is a sub-agent, whose one tool needs approval. */
const CONFIG = `import { Agent, defineTool, ToolManager } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { ScriptedModel } from 'decotool/testing';
const usage = { inputTokens: 10, outputTokens: 1, totalTokens: 11 };
const model = (name, args, text) => new ScriptedModel([{ toolCalls: [{ name, arguments: args }], usage }, { text, usage }]);
const store = new SqliteStore('store.db');
const pay = defineTool({ name: 'pay', description: 'Pay.', approval: true, run: () => 'Paid.' });
const tools = await ToolManager.create({ tools: [pay], store });
const clerk = new Agent({ tools, model: model('pay', {}, 'The clerk paid.') });
export default {
  store,
  tools: [clerk.asTool({ name: 'clerk', description: 'Ask the clerk.' })],
  agent: { model: model('clerk', { task: 'Pay' }, 'Done.') },
};`;

test("a chat pauses for its sub-agent's approval, goes on once it is decided, and counts its tokens", async () => {
  const project = new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
  const dev = await DevServer.of(project.start(['dev', '--port', '0']));
  const chat = () => dev.ask<ChatView>(`chat?caller=${encodeURIComponent(JSON.stringify(caller))}`);

  await dev.ask('chat', { caller, message: 'Pay it' });
  const [approval] = (await dev.until(({ approvals }) => approvals.length)).approvals;
  expect(approval).toMatchObject({ tool: 'pay', toolIsGone: false });
  await dev.ask('decide', { id: approval!.id, approve: true, reason: '' });
  await vi.waitFor(async () => expect((await chat()).messages.at(-1)?.text).toBe('Done.'), 60_000);

  const { calls } = await dev.status();
  expect(calls.reduce((sum, { step }) => sum + (step?.usage?.inputTokens ?? 0), 0)).toBe(40);
});
