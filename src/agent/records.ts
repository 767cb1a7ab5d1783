// The stored form of a conversation. A record's key gives its place:
//   "2"      turn 2: the user's message, and its escalation if it had one
//   "2.0"    the first reply of that turn
//   "2.0.1"  the result of that reply's second call
import type { ToolResult } from '../core/result.js';
import type { Json } from '../core/types.js';
import { restoreResult, storeResult, type StoredResult } from '../effects/stored-values.js';
import { fromRecord, toRecord } from '../store/records.js';
import type { StoredRecord } from '../store/store.js';
import type { ModelToolCall } from './model.js';
import type { Reply, Turn } from './turn.js';

type TurnRecord = Omit<Turn, 'index' | 'steps'>;
type ResultRecord = StoredResult & { repairs?: string[] | undefined };

export function turnRecord({ input, runId, refused, escalation }: Turn): Json {
  return recordOf<TurnRecord>({ input, runId, refused, escalation });
}

export function replyRecord(reply: Reply): Json {
  return recordOf(reply);
}

export function resultRecord(result: ToolResult): Json {
  return recordOf<ResultRecord>({ ...storeResult(result), repairs: result.repairs?.slice() });
}

/** Puts a conversation's records, which come in any order, back together. */
export function readTurns(records: readonly StoredRecord[]): Turn[] {
  const bodies = new Map(records.map(({ key, value }) => [key, fromRecord<unknown>(value)]));
  const turns: Turn[] = [];
  for (let index = 0; bodies.has(`${index}`); index++) {
    const turn: Turn = { ...(bodies.get(`${index}`) as TurnRecord), index, steps: [] };
    for (let step = 0; bodies.has(`${index}.${step}`); step++) {
      const reply = bodies.get(`${index}.${step}`) as Reply;
      const results = reply.calls.map((call, place) => {
        const record = bodies.get(`${index}.${step}.${place}`) as ResultRecord | undefined;
        return record && readResult(call, record);
      });
      turn.steps.push({ reply, results });
    }
    turns.push(turn);
  }
  return turns;
}

/** A store is given only what JSON can hold, so absent fields are left out. */
function recordOf<Body extends object>(body: Body): Json {
  const present: Partial<Body> = {};
  for (const key in body) if (body[key] !== undefined) present[key] = body[key];
  return toRecord(present);
}

function readResult(call: ModelToolCall, record: ResultRecord): ToolResult {
  const result = restoreResult(call, record);
  return record.repairs ? { ...result, repairs: [...record.repairs] } : result;
}
