// A job's `ask`: a step that waits for its user's answer.
import { asUuid } from '../../core/crypto.js';
import type { AskOptions } from '../../core/durable.js';
import { LATEST_DATE } from '../../core/limits.js';
import type { Parameters, Parsed, Refused } from '../../core/parameters.js';
import { jsonOf } from '../../core/serialise.js';
import type { Json } from '../../core/types.js';
import { tryEncode, withoutClasses } from '../../effects/stored-values.js';
import { storeOutcome, type Outcome } from '../../jobs/outcome.js';
import {
  closeQuestion,
  holdingQuestion,
  isPending,
  QUESTION_WITHDRAWN,
  readQuestion,
  storingQuestion,
  type CheckedAnswer,
  type QuestionRecord,
} from '../../jobs/question-records.js';
import type { StepRecord } from '../../jobs/step-records.js';
import { report, type Runtime } from '../../pipeline/call.js';
import { within } from '../../pipeline/deadline.js';
import { failed, succeeded } from '../../pipeline/results.js';
import { redacted } from '../../pipeline/secrets.js';
import { restoreArguments } from '../../pipeline/stored-arguments.js';
import { declaredParameters } from '../../schema/parameters.js';
import { isStandardSchema } from '../../schema/written/standard-schema.js';
import { decode } from '../../store/codec.js';
import { saveOrThrow } from '../../store/save.js';
import type { Advanced, Work } from './work.js';
import type { StepLog } from './step-log.js';

/** How long a schema's own rules may take. */
const CHECK_MS = 60_000;

export const UNCHECKABLE = "The answer couldn't be checked just now. Try again.";

export function askWork(log: StepLog, name: string, options: AskOptions, where: string): Work {
  const { call } = log;
  const parameters = declaredParameters(options.schema, `${where}, \`schema\``);
  return {
    name,
    kind: 'ask',
    effect: 'read',
    undo: undefined,
    parameters,
    advance: (step, isNew, withdrawal) =>
      isNew ? open(log, step, options, parameters) : follow(log, step, parameters, !!withdrawal),
    // An answer that was accepted stands, even if today's rules would refuse it.
    revive: async (stored) => {
      const { value, parsed } = stored as CheckedAnswer;
      const tool = { ...call.tool, spec: { ...call.tool.spec, parameters } };
      const restoring = parsed && restoreArguments({ ...call, tool, signal: undefined }, parsed);
      return (await restoring?.catch(() => undefined)) ?? decode(value);
    },
  };
}

export async function parseAnswer(
  { limits }: Runtime,
  parameters: Parameters,
  input: unknown,
): Promise<Parsed> {
  const parsing = Promise.resolve(parameters.parse(input, limits));
  const parsed = await within(parsing, CHECK_MS, undefined);
  if (parsed.ok) return parsed;
  // A person reads this, and not a model.
  return { ...parsed, message: parsed.message.replace(/^Invalid arguments/, 'Invalid answer') };
}

export function checkedAnswer(value: object, input: Json): CheckedAnswer {
  const exact = tryEncode(value, Infinity);
  if (exact) return { value: exact.tree };
  return { value: withoutClasses(value), parsed: { input, args: jsonOf(value) } };
}

/** The question is stored with its step, so that whatever ends the job finds it. */
async function open(
  log: StepLog,
  step: StepRecord,
  { question, schema, data }: AskOptions,
  parameters: Parameters,
): Promise<Outcome> {
  const { call } = log;
  const { limits } = call.batch.runtime;
  const { id: jobId, lineage, tool, session, principal } = call.job.record;
  const record: QuestionRecord = {
    id: asUuid(step.id),
    jobId,
    stepId: step.id,
    lineage,
    isUndo: step.undoing !== undefined,
    tool,
    session,
    principal,
    question,
    schema: parameters.schema,
    hasOwnRules: typeof schema === 'function' || isStandardSchema(schema),
    data: data === undefined ? undefined : jsonOf(data),
    askedAt: step.startedAt,
    position: step.position,
    expiresAt: Math.min(step.startedAt + limits.approvalMs, LATEST_DATE),
  };
  if (Buffer.byteLength(JSON.stringify([question, record.data])) > limits.stateBytes) {
    const message = `The question ${JSON.stringify(redacted(call, step.name))} is too large to store: \`limits.stateBytes\` is ${limits.stateBytes}.`;
    return { status: 'refused', result: failed(call, { code: 'LIMIT_EXCEEDED', message }) };
  }
  const outcome = waitingFor(log, record);
  await log.save(
    { ...step, phase: 'waiting', outcome: storeOutcome(outcome) },
    storingQuestion(record),
  );
  return outcome;
}

async function follow(
  log: StepLog,
  step: StepRecord,
  parameters: Parameters,
  isWithdrawn: boolean,
): Promise<Advanced> {
  const { call } = log;
  const { store } = call.batch.runtime;
  const id = asUuid(step.id);
  let question = await readQuestion(store, call.job.id, id);
  if (question?.end && 'input' in question.end && !question.end.checked)
    question = await checkLate(log, question, question.end, parameters);
  if (isPending(question) && !isWithdrawn) return waitingFor(log, question!);
  if (question && !question.end) question = await closeQuestion(store, call.job.id, id);

  const end = question?.end ?? { at: Date.now(), reason: QUESTION_WITHDRAWN };
  if ('reason' in end) {
    const result = failed(call, { code: 'CANCELLED', message: end.reason });
    return { status: 'refused', result, endedAt: end.at };
  }
  // It was answered just before it could be closed.
  if (!end.checked) return follow(log, step, parameters, isWithdrawn);
  const result = { ...succeeded(call, undefined), data: end.checked };
  return { status: 'done', result, endedAt: end.at };
}

/** Holds an answer to the rules that `answer` couldn't reach. If they refuse it, the question is open again. */
async function checkLate(
  { call }: StepLog,
  question: QuestionRecord,
  { at, input }: { at: number; input: Json },
  parameters: Parameters,
): Promise<QuestionRecord> {
  const { runtime } = call.batch;
  const parsed = await parseAnswer(runtime, parameters, input).catch(
    (error: unknown): Pick<Refused, 'ok' | 'message'> => {
      report(call, error);
      return { ok: false, message: UNCHECKABLE };
    },
  );
  const changed: QuestionRecord = parsed.ok
    ? { ...question, end: { at, input, checked: checkedAnswer(parsed.value, input) } }
    : { ...question, end: undefined, refusal: parsed.message };
  await holdingQuestion(runtime.store, question.jobId, question.id, (_question, lease) =>
    saveOrThrow(runtime.store, storingQuestion(changed), [lease, call.job.lease]),
  );
  return changed;
}

function waitingFor({ call }: StepLog, { id, expiresAt }: QuestionRecord): Outcome {
  const result = succeeded(call, undefined);
  return { status: 'waiting', result, questionIds: [id], wakeAt: expiresAt };
}
