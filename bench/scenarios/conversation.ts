// A long conversation on SQLite: how much of each request a prompt cache could serve, and what a late turn costs.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Agent, ToolManager, type Model, type ModelMessage } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { Orders } from '../contenders/decotool.js';
import { cpuTime, median, publish } from '../measure.js';
import { workloads } from '../workloads.js';

/** About 35 turns fit, so requests are the same size around turn 100 as around turn 1,000. */
const HISTORY_CHARS = 20_000;
const MARKS = [100, 1000];
/** Several cuts, so that each sample has requests of every size. */
const SAMPLED_TURNS = 72;
const ROUNDS = 5;

const folder = mkdtempSync(join(tmpdir(), 'decotool-bench-'));
const store = new SqliteStore(join(folder, 'store.db'));
const tools = await ToolManager.create({ toolsets: [Orders], store });
const toolCalls = [{ id: 'call_1', name: 'cancel_order', arguments: workloads.flat.text }];

let onRequest: ((messages: readonly ModelMessage[]) => void) | undefined;
const model: Model = {
  async respond({ messages }) {
    onRequest?.(messages);
    return messages.at(-1)!.role === 'user'
      ? { text: '', toolCalls }
      : { text: 'Done. '.repeat(40) };
  },
};
const agent = new Agent({ tools, model, historyChars: HISTORY_CHARS });

async function take(turns: number, session: string): Promise<void> {
  for (let turn = 0; turn < turns; turn++)
    await agent.run(`${turn} `.padEnd(200, '.'), { session });
}

// The share of the characters sent that repeat the start of the request before, in whole messages.
let [sent, repeated] = [0, 0];
let previous: string[] = [];
onRequest = (messages) => {
  const texts = messages.map((message) => JSON.stringify(message));
  const changed = texts.findIndex((text, index) => text !== previous[index]);
  sent += texts.join('').length;
  repeated += texts.slice(0, changed).join('').length;
  previous = texts;
};
await take(MARKS[1]! - SAMPLED_TURNS / 2, 'late');
onRequest = undefined;

// Each round samples a fresh conversation at turn 100, and the long one's next turns.
const samples: number[][] = [];
for (let round = 0; round < ROUNDS; round++) {
  await take(MARKS[0]! - SAMPLED_TURNS / 2, `early-${round}`);
  samples.push([
    await cpuTime(() => take(SAMPLED_TURNS, `early-${round}`)),
    await cpuTime(() => take(SAMPLED_TURNS, 'late')),
  ]);
}
await store.close();
rmSync(folder, { recursive: true });
publish({
  cached: repeated / sent,
  turnUs: MARKS.map((_, index) => median(samples.map((costs) => costs[index]! / SAMPLED_TURNS))),
});
