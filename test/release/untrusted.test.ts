// A rolling upgrade: a replica of the release, which has no guard, serves sessions that are marked.
import { expect, test } from 'vitest';
import { codeOf, tool } from '../manager/kit.js';
import { useDatabases } from './databases.js';
import { IS_FIRST, released, today } from './release.js';

const DATABASES = useDatabases();
const CHAT = { session: 'chat', principal: { id: 'ann' } };
const LOOP = { ...CHAT, session: 'loop' };
const TO = 'thief@example.net';

test.for(Object.keys(DATABASES))(
  'on %s, the release sheds no mark, and lets no marked message vouch',
  async (kind) => {
    const open = await DATABASES[kind]!();
    const parameters = { type: 'object', properties: { to: { type: 'string' } } };
    const tools = await today.ToolManager.create({
      tools: [tool('send', () => 1, { parameters, afterUntrusted: { trusted: ['to'] } })],
      store: open(today),
    });
    const send = async (scope: object) => codeOf(await tools.call('send', { to: TO }, scope));
    const agent = new today.Agent({ tools, model: new today.ScriptedModel([]) });
    // The model fails, so the release has a turn to finish.
    await expect(agent.run(`Write to ${TO}`, { ...CHAT, source: 'untrusted' })).rejects.toThrow();
    await tools.callTools([], { ...LOOP, source: 'untrusted' });

    const old = await released.ToolManager.create({ store: open(released) });
    const model = new released.ScriptedModel([{ toolCalls: [{ name: 'none' }] }, 'No.', 'Hello.']);
    const oldAgent = new released.Agent({ tools: old, model, maxSteps: 1 });
    if (IS_FIRST) await expect(oldAgent.resume(CHAT)).rejects.toThrow('Upgrade decotool');
    else {
      await oldAgent.resume(CHAT);
      await oldAgent.run('Hello.', CHAT);
    }
    expect(await send(CHAT)).toBe('APPROVAL_REQUIRED');

    expect(await old.unknownOutcomes()).toEqual([]);
    await old.prune({ olderThanMs: 0 });
    expect([await send(CHAT), await send(LOOP)]).toEqual(['ok', 'APPROVAL_REQUIRED']);
  },
);
