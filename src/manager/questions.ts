// Listing the questions that jobs have asked, and answering them.
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import type { ToolFailure, ToolResult } from '../core/result.js';
import { isSamePerson, sessionGroup, type Scope } from '../core/scope.js';
import { jsonOf } from '../core/serialise.js';
import { principalOf } from '../effects/approval-records.js';
import { waking } from '../jobs/due.js';
import { readCancellation } from '../jobs/job-records.js';
import {
  findQuestion,
  holdingQuestion,
  isPending,
  openQuestions,
  QUESTION_EXPIRED,
  QUESTION_WITHDRAWN,
  storingQuestion,
  toQuestion,
  type Question,
  type QuestionRecord,
} from '../jobs/question-records.js';
import { checkCallOptions } from '../pipeline/batch.js';
import { report, type CallOptions, type Runtime } from '../pipeline/call.js';
import { GONE, refreshed, USER_IS_GONE } from '../pipeline/refresh.js';
import { failed } from '../pipeline/results.js';
import { declaredParameters } from '../schema/parameters.js';
import { saveOrThrow } from '../store/save.js';
import type { Store } from '../store/store.js';
import { checkedAnswer, parseAnswer, UNCHECKABLE } from './durable/ask.js';
import { findRules } from './durable/find-rules.js';
import { sessionsUnder } from './jobs.js';
import { findInStores, onePerStore, ownerOf } from './owners.js';

/** Who answers a question. The `locals` reach the tool's method, which is replayed to find the schema's rules. */
export type AnswerOptions = Pick<CallOptions, 'principal' | 'locals' | 'session'>;

const NOT_FOUND = {
  code: 'NOT_FOUND',
  message: 'There is no question with this id. Its task may have been erased.',
};
const FORBIDDEN = {
  code: 'FORBIDDEN',
  message: 'Only the user who was asked may answer this question.',
};
const ELSEWHERE = {
  code: 'FORBIDDEN',
  message: 'This question was asked in another conversation. Answer it there.',
};
const ANSWERED = {
  code: 'ALREADY_DONE',
  message: 'This question has been answered already, and the first answer stands.',
};

/** The open questions of one session or of all, with those of their jobs' children, oldest first. */
export async function pendingQuestions(
  runtime: Runtime,
  scope: Scope | undefined,
): Promise<Question[]> {
  const found = await Promise.all(
    scope
      ? (await sessionsUnder(runtime, scope)).map((one) =>
          openQuestions(one.runtime.store, sessionGroup(one.scope)),
        )
      : onePerStore(runtime).map(async ({ store }) =>
          // Another manager's store may also hold questions that are no business of this one's.
          (await openQuestions(store, undefined)).filter(
            ({ lineage }) => store === runtime.store || lineage?.owner,
          ),
        ),
  );
  // Two store objects may lead to one database.
  const distinct = [...new Map(found.flat().map((one) => [one.id, one])).values()];
  return distinct.sort((a, b) => a.askedAt - b.askedAt || a.position - b.position).map(toQuestion);
}

export function locateQuestion(
  runtime: Runtime,
  id: string,
): Promise<{ found: QuestionRecord; keeper: Runtime } | undefined> {
  return findInStores(runtime, (store) => findQuestion(store, id));
}

export async function answer(
  runtime: Runtime,
  id: string,
  value: unknown,
  options: AnswerOptions,
): Promise<ToolResult> {
  checkOptions(options, ['principal', 'locals', 'session'], 'answer');
  checkCallOptions(options);
  if (runtime.activity.closed) throw new ConfigError('answer: the manager is closed.');
  const located = await locateQuestion(runtime, id);
  if (!located) return failed({ id: '', name: '' }, { ...NOT_FOUND });
  const { found: question, keeper } = located;
  if (!isSamePerson(principalOf(question), options.principal))
    return failed({ id, name: '' }, { ...FORBIDDEN });
  if ((await refreshed(runtime, options.principal)) === GONE)
    return failed({ id, name: '' }, { ...USER_IS_GONE });

  const { store } = keeper;
  const named = { id, name: question.tool };
  const closed = await whyClosed(store, question);
  if (closed) return failed(named, closed);
  // A job's child may ask in a session of its own.
  if ((options.session ?? question.session) !== question.session) {
    const open = await pendingQuestions(runtime, options);
    if (!open.some((one) => one.id === id)) return failed(named, { ...ELSEWHERE });
  }

  const { lineage, hasOwnRules, schema, session } = question;
  const owner = (lineage?.owner && ownerOf(runtime, lineage.owner)) ?? keeper;
  const rules = hasOwnRules
    ? await findRules({ ...owner, store }, question, options.locals)
    : undefined;
  const parameters = rules ?? declaredParameters(schema, question.tool);
  const parsed = await parseAnswer(owner, parameters, value).catch((cause: unknown) => {
    report({ ...named, session, batch: { runtime } }, cause);
    return { ok: false as const, code: 'INTERNAL_ERROR', message: UNCHECKABLE };
  });
  if (!parsed.ok) return failed(named, { code: parsed.code, message: parsed.message });

  const input = jsonOf(value ?? {});
  const checked = rules || !hasOwnRules ? checkedAnswer(parsed.value, input) : undefined;
  return holdingQuestion(store, question.jobId, id, async (latest, lease) => {
    const refusal = latest ? await whyClosed(store, latest) : { ...NOT_FOUND };
    if (refusal) return failed(named, refusal);
    const answered = { ...question, end: { at: Date.now(), input, checked } };
    const due = waking({ type: 'job', id: lineage?.step?.top ?? question.jobId });
    await saveOrThrow(store, [...storingQuestion(answered), ...due], [lease]);
    return {
      toolCallId: id,
      name: question.tool,
      success: true,
      data: parsed.value,
      content: 'The answer is stored.',
      ...(parsed.repairs && { repairs: parsed.repairs }),
    };
  });
}

async function whyClosed(store: Store, question: QuestionRecord): Promise<ToolFailure | undefined> {
  const { end, jobId, lineage, isUndo } = question;
  if (end) return 'reason' in end ? { code: 'CANCELLED', message: end.reason } : { ...ANSWERED };
  if (!isPending(question)) return { code: 'CANCELLED', message: QUESTION_EXPIRED };
  // A job that was cancelled may not have had the pass that withdraws its questions.
  const isCancelled =
    !isUndo &&
    !lineage?.step?.isUndo &&
    (await readCancellation(store, lineage?.step?.top ?? jobId));
  return isCancelled ? { code: 'CANCELLED', message: QUESTION_WITHDRAWN } : undefined;
}
