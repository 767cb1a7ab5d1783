// The stored form of a conversation. Every record has a `version`, and its key gives its place:
//   "2"      turn 2: the user's message, and its escalation if it had one
//   "2.0"    the first reply of that turn
//   "2.0.1"  the result of that reply's second call
import { ConfigError } from '../core/errors.js';
import type { ToolFailure, ToolResult } from '../core/result.js';
import { isRecord, type Json } from '../core/types.js';
import type { StoredRecord } from '../store/store.js';
import type { Reply, Turn } from './turn.js';

const VERSION = 1;

interface ResultRecord {
  toolCallId: string;
  name: string;
  content: string;
  repairs?: string[] | undefined;
  error?: Omit<ToolFailure, 'cause'>;
  /** How to get a success's `data` back from `content`, which saves storing it twice. */
  data?: 'text' | 'json' | 'none';
}

export function turnRecord({ input, runId, refused, escalation }: Turn): Json {
  return versioned({ input, runId, refused, escalation });
}

export function replyRecord(reply: Reply): Json {
  return versioned(reply);
}

export function resultRecord(result: ToolResult): Json {
  const { toolCallId, name, content } = result;
  const record: ResultRecord = { toolCallId, name, content, repairs: result.repairs?.slice() };
  if (!result.success) {
    const { cause: _cause, ...error } = result.error;
    record.error = error;
  } else if (result.data === undefined) record.data = 'none';
  else record.data = typeof result.data === 'string' ? 'text' : 'json';
  return versioned(record);
}

/** Puts a conversation's records, which come in any order, back together. */
export function readTurns(records: readonly StoredRecord[]): Turn[] {
  const values = new Map(records.map((record) => [record.key, fieldsOf(record)]));
  const turns: Turn[] = [];
  for (let index = 0; values.has(`${index}`); index++) {
    const fields = values.get(`${index}`) as Omit<Turn, 'index' | 'steps'>;
    const turn: Turn = { ...fields, index, steps: [] };
    for (let step = 0; values.has(`${index}.${step}`); step++) {
      const reply = values.get(`${index}.${step}`) as Reply;
      const results = reply.calls.map((_, call) => {
        const record = values.get(`${index}.${step}.${call}`) as ResultRecord | undefined;
        return record && readResult(record);
      });
      turn.steps.push({ reply, results });
    }
    turns.push(turn);
  }
  return turns;
}

function versioned(fields: object): Json {
  const record: Record<string, Json> = { version: VERSION };
  for (const [key, value] of Object.entries(fields)) {
    if (value !== undefined) record[key] = value as Json;
  }
  return record;
}

function fieldsOf({ group, value }: StoredRecord): unknown {
  const version = isRecord(value) ? value.version : undefined;
  if (version === VERSION) return value;
  throw new ConfigError(
    `The conversation of session ${group} is stored in format ${JSON.stringify(version)}, and ` +
      `this decotool reads format ${VERSION}. Upgrade decotool, or erase it with deleteSession.`,
  );
}

function readResult({ toolCallId, name, content, repairs, error, data }: ResultRecord): ToolResult {
  const common = { toolCallId, name, content, ...(repairs && { repairs: [...repairs] }) };
  if (error) return { ...common, success: false, error: { ...error } };
  return { ...common, success: true, data: readData(data, content) };
}

function readData(form: ResultRecord['data'], content: string): unknown {
  if (form !== 'json') return form === 'text' ? content : undefined;
  try {
    return JSON.parse(content);
  } catch {
    // The content was cut to its limit, or stands for something that isn't JSON.
    return content;
  }
}
