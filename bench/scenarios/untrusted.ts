// What the guard on untrusted text adds to a call, and how that changes with the conversation's length.
import assert from 'node:assert/strict';
import { Agent, defineTool, MemoryStore, ToolManager, type NewMessage } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { interleave, publish } from '../measure.js';

const TO = 'bob@shop.com';

class CountingStore extends MemoryStore {
  reads = 0;

  override read(...given: Parameters<MemoryStore['read']>) {
    this.reads++;
    return super.read(...given);
  }
}

const tool = (name: string, policy: object = {}) =>
  defineTool({
    name,
    description: 'Does nothing.',
    parameters: { type: 'object', properties: { to: { type: 'string' } } },
    run: () => 'Done.',
    ...policy,
  });

const store = new CountingStore();
const plain = await ToolManager.create({ tools: [tool('pay')], store });
const guarded = await ToolManager.create({
  tools: [
    tool('pay'),
    tool('look', { effect: 'read' }),
    tool('read_mail', { effect: 'read', source: 'untrusted' }),
    tool('wipe', { afterUntrusted: 'refuse' }),
    tool('send', { afterUntrusted: { trusted: ['to'] } }),
  ],
  store,
});

/** Only the last message has the address, so the search reads them all. */
async function converse(session: string, messages: number, stepsEach: number): Promise<void> {
  const look = { toolCalls: [{ name: 'look', arguments: {} }] };
  const replies = [...Array.from({ length: stepsEach }, () => look), 'Noted.'];
  const model = new ScriptedModel(Array.from({ length: messages }, () => replies).flat());
  const agent = new Agent({ tools: guarded, model, maxSteps: 200, maxRepeats: Infinity });
  const earlier: NewMessage = { role: 'user', content: 'Where is my order? '.repeat(10) };
  if (stepsEach === 0) await agent.append({ session }, Array(messages - 1).fill(earlier));
  else for (let count = 1; count < messages; count++) await agent.run(earlier.content, { session });
  await agent.run(`Write to ${TO}.`, { session });
  await guarded.call('read_mail', {}, { session });
}

await converse('short', 10, 0);
await converse('long', 1000, 0);
await converse('busy', 10, 100);

const calling = (tools: ToolManager, name: string, session: string) => async () =>
  assert.equal((await tools.call(name, { to: TO }, { session })).success, name !== 'wipe');
const cases = {
  noGuard: calling(plain, 'pay', 'clean'),
  read: calling(guarded, 'look', 'long'),
  unmarked: calling(guarded, 'pay', 'clean'),
  refusedShort: calling(guarded, 'wipe', 'short'),
  refusedLong: calling(guarded, 'wipe', 'long'),
  vouchedShort: calling(guarded, 'send', 'short'),
  vouchedLong: calling(guarded, 'send', 'long'),
  vouchedBusy: calling(guarded, 'send', 'busy'),
};

const operations: Record<string, number> = {};
for (const [name, run] of Object.entries(cases)) {
  store.reads = 0;
  await run();
  operations[name] = store.reads;
}
const times = await interleave(...Object.values(cases).map((run) => ({ run })));
const us = Object.fromEntries(Object.keys(cases).map((name, index) => [name, times[index]]));
publish({ operations, us });
