// A conversation as a person reads it. It takes no lock, so it doesn't wait for a run.
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { awaitedIds, awaitedQuestions, jobUnderWay } from '../core/result.js';
import type { Store } from '../store/store.js';
import { closingMessage, openingMessages, replyMessage, resultMessage } from './messages.js';
import { idLeftToStaff } from './left-requests.js';
import type { ModelMessage } from './model.js';
import { countTurns, readByKey, readTurns, readWhole } from './stored/read-turns.js';
import { CUT_KEY, type Cut } from './stored/records.js';
import type { Turn } from './turn.js';

/** A message that `history` gives. */
export type StoredMessage = ModelMessage & {
  /** Names it within its session, for good. */
  id: string;
  at: Date;
  /** On a user's message, the `messageId` that `run` was given. */
  messageId?: string;
  /** On the result of a call that paused the run, the approvals that it waits for. */
  approvalIds?: string[];
  /** The same, for questions. */
  questionIds?: string[];
  /** On a result that says `IN_PROGRESS` or was left to staff, and on the late results that follow from it, their `PendingJob`'s id. */
  jobId?: string;
  /** On a late result, and on the message before it, which repeats its call. */
  late?: true;
  /** On the result of a call that will run after an earlier one, which waits for approval. */
  waitsItsTurn?: true;
  /** On the last message of a run that `stop` ended. */
  stopped?: true;
  /** On a message that was brought in as untrusted text, and on a result that may hold some. `append` obeys it. */
  source?: 'untrusted';
};

/** Which messages `history` gives. */
export interface HistoryOptions {
  /** The most messages to give. They are the latest. */
  limit?: number | undefined;
  /** A message's id. Only those before it are given. */
  before?: string | undefined;
}

export async function readHistory(
  store: Store,
  group: string,
  options: HistoryOptions,
): Promise<StoredMessage[]> {
  checkOptions(options, ['limit', 'before'], 'Agent.history');
  const { limit = Infinity, before } = options;
  if (limit !== Infinity && !(Number.isInteger(limit) && limit >= 0))
    throw new ConfigError('Agent.history: `limit` must be a whole number, 0 or more.');
  const read = limit === Infinity ? await readWhole(store, group) : readByKey(store, group);

  let messages: StoredMessage[] = [];
  let end: number;
  if (before === undefined) {
    const [cut] = await read<Cut>([CUT_KEY]);
    end = await countTurns(read, cut?.from ?? 0);
  } else {
    end = Number(/^\d{1,15}/.exec(before)?.[0]);
    const around = (await readTurns(read, end, end + 1)).flatMap(storedMessages);
    const position = around.findIndex(({ id }) => id === before);
    if (position < 0)
      throw new ConfigError(
        `Agent.history: the session has no message ${JSON.stringify(before)}. Give \`before\` the \`id\` of one.`,
      );
    messages = around.slice(0, position);
  }
  while (end > 0 && messages.length < limit) {
    // Most turns have two messages or more.
    const start = Math.max(0, end - Math.ceil((limit - messages.length) / 2));
    messages = (await readTurns(read, start, end)).flatMap(storedMessages).concat(messages);
    end = start;
  }
  // Copies, since a store may give the very values that it holds.
  return messages.slice(Math.max(0, messages.length - limit)).map(copyOf);
}

function storedMessages(turn: Turn): StoredMessage[] {
  const { index, steps, appended, messageId, source } = turn;
  const messages: StoredMessage[] = [];
  let time = turn.at ?? steps[0]?.reply.at ?? 0;
  const add = (id: string, message: ModelMessage | undefined, more?: object | false): unknown =>
    message && messages.push({ ...message, id, at: new Date(time), ...more });

  for (const [position, message] of (turn.isLate ? [] : openingMessages(turn)).entries())
    add(appended ? `${index}:${position}` : `${index}`, message, {
      ...(messageId !== undefined && { messageId }),
      ...(source && { source }),
    });
  for (const [number, step] of steps.entries()) {
    time = step.reply.at;
    const reply = step.reply.flaw ? undefined : replyMessage(step);
    if (!reply) continue;
    const { late } = step.reply;
    const { native: _native, ...shown } = reply;
    add(`${index}.${number}`, shown, late && { late: true });
    for (const [position, call] of reply.toolCalls.entries()) {
      const result = step.results[position];
      const approvalIds = awaitedIds(result);
      const questionIds = awaitedQuestions(result);
      const jobId = late?.[position] ?? jobUnderWay(result) ?? idLeftToStaff(result);
      const isHeld = result?.success === false && result.error.waitsItsTurn;
      add(`${index}.${number}.${position}`, resultMessage(step, call, position), {
        ...(isHeld && { waitsItsTurn: true }),
        ...(approvalIds.length > 0 && { approvalIds }),
        ...(questionIds.length > 0 && { questionIds }),
        ...(jobId && { jobId }),
        ...(late && { late: true }),
      });
    }
  }
  add(`${index}.end`, closingMessage(turn));
  if (turn.stopped) messages.at(-1)!.stopped = true;
  return messages;
}

function copyOf(message: StoredMessage): StoredMessage {
  if (message.role === 'assistant')
    return { ...message, toolCalls: message.toolCalls.map((call) => ({ ...call })) };
  return message.parts
    ? { ...message, parts: message.parts.map((part) => ({ ...part })) }
    : message;
}
