// What `decotool call` does about a job that asks a question, sleeps or works in the background.
import { awaitedQuestions } from '../core/result.js';
import type { CallOptions, ToolManager, ToolResult } from '../index.js';
import { visibleJson } from '../views/visible-json.js';
import type { Call } from './find-calls.js';
import { writeNote } from './output.js';

/** Waits for a call's background work, which would stop with the command, and gives its questions these answers. */
export async function followJob(
  tools: ToolManager,
  call: Call,
  first: ToolResult,
  answers: string[],
  options: CallOptions,
): Promise<ToolResult> {
  let result = first;
  while (!result.success && result.error.jobId && !options.signal?.aborted) {
    const { code, jobId, wakeAt } = result.error;
    const [questionId] = awaitedQuestions(result);
    if (questionId && answers.length > 0) {
      const { principal } = options;
      const answered = await tools.answer(questionId, answers.shift(), { principal });
      if (!answered.success) return answered;
    } else if (code === 'IN_PROGRESS' && wakeAt === undefined && isBackground(tools, result)) {
      const ended = await tools.resumeJob(jobId);
      if (!ended.success && ended.error.code === 'IN_PROGRESS') return ended;
      if (!ended.success && ended.error.code === 'OUTCOME_UNKNOWN') return ended;
    } else break;
    // Until a call has had a job's result, the next equal call would get it.
    result = (await tools.callTools([call], options))[0]!;
  }
  return result;
}

function isBackground(tools: ToolManager, { name }: ToolResult): boolean {
  return tools.describeTools().some((tool) => tool.name === name && tool.policy.background);
}

/** Says what each job has asked, or when it can go on. */
export async function explainWaits(
  tools: ToolManager,
  results: ToolResult[],
  { session, principal }: CallOptions,
): Promise<void> {
  const ids = results.flatMap(awaitedQuestions);
  const questions = ids.length > 0 ? await tools.pendingQuestions({ session, principal }) : [];
  for (const { question, schema, data } of questions.filter(({ id }) => ids.includes(id))) {
    writeNote(`It asks: ${visibleJson(question)}`);
    if (data !== undefined) writeNote(`data: ${visibleJson(data)}`);
    writeNote(`To answer, repeat the call with --answer and JSON that fits ${visibleJson(schema)}`);
  }
  for (const result of results) {
    const wakeAt = !result.success && result.error.code === 'IN_PROGRESS' && result.error.wakeAt;
    if (wakeAt)
      writeNote(`It sleeps until ${new Date(wakeAt).toISOString()}. Repeat the call then.`);
  }
}
