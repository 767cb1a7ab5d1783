// What a remote client's user says to a job's question.
import { ConfigError } from '../core/errors.js';
import { isRecord } from '../core/types.js';
import { waking } from '../jobs/due.js';
import {
  holdingQuestion,
  isPending,
  storingQuestion,
  toQuestion,
  type Question,
} from '../jobs/question-records.js';
import type { Runtime } from '../pipeline/call.js';
import { saveOrThrow } from '../store/save.js';
import { answer, locateQuestion, type AnswerOptions } from './questions.js';

/** An answer, or that the user gives none. Declining makes `ask` throw `CANCELLED`, and dismissing leaves the question open. */
export type RelayedReply = { value: unknown } | 'decline' | 'dismiss';

/** A reply that left its question open. It has no `refusal` if the user dismissed the question. */
export interface Miss {
  readonly refusal?: string;
}

const DECLINED = 'The user declined to answer.';

export function checkReplies(replies: unknown = {}, where: string): void {
  const isReply = (reply: unknown): boolean =>
    reply === 'decline' || reply === 'dismiss' || (isRecord(reply) && 'value' in reply);
  if (!isRecord(replies) || !Object.values(replies).every(isReply))
    throw new ConfigError(
      `${where}: write \`replies\` as { [question.id]: { value } }, or with 'decline' or 'dismiss'.`,
    );
}

/** The caller has checked that the question is this user's. A reply to a closed one changes nothing. */
export async function takeReply(
  runtime: Runtime,
  id: string,
  reply: RelayedReply,
  { principal, locals }: AnswerOptions,
): Promise<Miss | undefined> {
  if (reply === 'dismiss') return {};
  if (reply === 'decline') return decline(runtime, id).then(() => undefined);
  const result = await answer(runtime, id, reply.value, { principal, locals });
  return result.success ? undefined : { refusal: result.error.message };
}

async function decline(runtime: Runtime, id: string): Promise<void> {
  const located = await locateQuestion(runtime, id);
  if (!located) return;
  const { store } = located.keeper;
  await holdingQuestion(store, located.found.jobId, id, async (question, lease) => {
    if (!isPending(question)) return;
    const declined = { ...question!, end: { at: Date.now(), reason: DECLINED } };
    const due = waking({ type: 'job', id: declined.lineage?.step?.top ?? declined.jobId });
    await saveOrThrow(store, [...storingQuestion(declined), ...due], [lease]);
  });
}

export async function stillOpen(runtime: Runtime, ids: readonly string[]): Promise<Question[]> {
  const located = await Promise.all(ids.map((id) => locateQuestion(runtime, id)));
  return located.flatMap((one) => (one && isPending(one.found) ? toQuestion(one.found) : []));
}
