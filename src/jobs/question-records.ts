// A job's question has a record in the job's group. While it is open, it also has an entry among its
// session's approvals, under a key that no release takes for an approval's id.
import type { Principal } from '../core/scope.js';
import type { Json, ObjectSchema } from '../core/types.js';
import { isApprovalId, principalOf } from '../effects/approval-records.js';
import type { Lineage } from '../effects/lineage.js';
import { withLock } from '../store/locks.js';
import { fromRecord, toJobRecord } from '../store/records.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease, RecordChange, RecordId, Store } from '../store/store.js';
import { groupOf, jobGroup } from './job-records.js';

/** What a job has asked its user, and waits for. */
export interface Question {
  /** What to give to `answer`. */
  id: string;
  /** The id of the job at the root, which goes on once this is answered. */
  jobId: string;
  /** The tool that asks. */
  tool: string;
  question: string;
  /** The answer's JSON Schema (2020-12). */
  schema: ObjectSchema;
  /** What the tool gave for the page. */
  data: Json | undefined;
  session: string;
  /** The only user who may answer. */
  principal: Principal | undefined;
  expiresAt: Date;
  /** Set where the question is open again, since the job has refused an answer: why. */
  refusal?: string;
}

export interface QuestionRecord {
  readonly id: string;
  /** The job that asks, and its step. */
  readonly jobId: string;
  readonly stepId: string;
  readonly lineage?: Lineage | undefined;
  /** Whether an undo asks. */
  readonly isUndo: boolean;
  readonly tool: string;
  readonly session: string;
  readonly principal: Json;
  readonly question: string;
  readonly schema: ObjectSchema;
  /** Whether the schema came from a class or a Standard Schema, whose rules only the tool's code has. */
  readonly hasOwnRules: boolean;
  readonly data?: Json | undefined;
  readonly askedAt: number;
  /** Its step's, which orders the questions of one millisecond. */
  readonly position: number;
  readonly expiresAt: number;
  readonly refusal?: string | undefined;
  readonly end?: QuestionEnd | undefined;
}

/** An answer has no `checked` until it has been held to all the schema's rules. */
export type QuestionEnd = { readonly at: number } & (
  | { readonly input: Json; readonly checked?: CheckedAnswer | undefined }
  | { readonly reason: string }
);

export interface CheckedAnswer {
  /** What the schema gave, through the state codec. */
  readonly value: Json;
  /** Set where that held an instance of a class, which the codec drops: what to parse again, and what that must give. */
  readonly parsed?: { readonly input: Json; readonly args: Json } | undefined;
}

export const QUESTION_EXPIRED = 'The question expired before it was answered.';
export const QUESTION_WITHDRAWN = 'The task no longer waits for this answer.';

const QUESTION = 'question:';

const questionId = (jobId: string, id: string): RecordId => ({
  kind: 'receipt',
  group: jobGroup(jobId),
  key: QUESTION + id,
});

export function storingQuestion(question: QuestionRecord): RecordChange[] {
  const { id, jobId, end } = question;
  return [
    { ...questionId(jobId, id), value: toJobRecord(question) },
    {
      kind: 'approval',
      group: groupOf(question),
      key: `${QUESTION}${id}:${jobId}`,
      value: end ? undefined : toJobRecord({}),
    },
  ];
}

export async function findQuestion(store: Store, id: string): Promise<QuestionRecord | undefined> {
  if (!isApprovalId(id)) return undefined;
  const [found] = await store.list({ kind: 'receipt', key: QUESTION + id });
  return fromRecord<QuestionRecord>(found?.value);
}

export async function readQuestion(
  store: Store,
  jobId: string,
  id: string,
): Promise<QuestionRecord | undefined> {
  return fromRecord<QuestionRecord>(await store.read(questionId(jobId, id)));
}

export function isPending(question: QuestionRecord | undefined): boolean {
  return !!question && !question.end && question.expiresAt > Date.now();
}

/** The questions that can be answered in one session's group, or in all. */
export async function openQuestions(
  store: Store,
  group: string | undefined,
): Promise<QuestionRecord[]> {
  const entries = await store.list({ kind: 'approval', group });
  const questions = await Promise.all(
    entries
      .filter(({ key }) => key.startsWith(QUESTION))
      .map(({ key }) => key.split(':'))
      .map(([, id, jobId]) => readQuestion(store, jobId!, id!)),
  );
  return questions.filter((question) => question !== undefined).filter(isPending);
}

/** Runs `work` on a question as it is under its lock, which every change to it needs. */
export function holdingQuestion<T>(
  store: Store,
  jobId: string,
  id: string,
  work: (question: QuestionRecord | undefined, lease: Lease) => Promise<T>,
): Promise<T> {
  return withLock(store, questionId(jobId, id), async (lease) =>
    work(await readQuestion(store, jobId, id), lease),
  );
}

/** Closes a question that has no answer, and gives it as it then is. */
export function closeQuestion(
  store: Store,
  jobId: string,
  id: string,
): Promise<QuestionRecord | undefined> {
  return holdingQuestion(store, jobId, id, async (question, lease) => {
    if (!question || question.end) return question;
    const end = isPending(question)
      ? { at: Date.now(), reason: QUESTION_WITHDRAWN }
      : { at: question.expiresAt, reason: QUESTION_EXPIRED };
    await saveOrThrow(store, storingQuestion({ ...question, end }), [lease]);
    return { ...question, end };
  });
}

export function toQuestion(record: QuestionRecord): Question {
  const { id, jobId, lineage, tool, question, session, refusal } = record;
  return {
    id,
    jobId: lineage?.root ?? jobId,
    tool,
    question,
    schema: structuredClone(record.schema),
    data: structuredClone(record.data),
    session,
    principal: principalOf(record),
    expiresAt: new Date(record.expiresAt),
    ...(refusal && { refusal }),
  };
}
