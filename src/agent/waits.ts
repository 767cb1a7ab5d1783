// What a run's calls wait for: approvals, answers, and in a sub-agent, time.
import {
  awaitedIds,
  awaitedQuestions,
  jobUnderWay,
  waitsForPerson,
  type ToolFailure,
  type ToolResult,
} from '../core/result.js';
import type { Approval } from '../effects/approval-records.js';
import type { Waits } from '../jobs/outcome.js';
import { isPending, toQuestion, type Question } from '../jobs/question-records.js';
import { toPending } from '../manager/approvals.js';
import { locateRequest } from '../manager/owners.js';
import { locateQuestion } from '../manager/questions.js';
import type { RunContext } from './run-context.js';

export interface OpenWaits {
  readonly approvals: Approval[];
  readonly questions: Question[];
  /** False where some of what was waited for is settled, or has expired. */
  readonly isAllOpen: boolean;
}

/** A sub-agent's run also pauses for a job in progress, since no later request could bring it the result. */
export function pausesRun({ isInner }: RunContext, result: ToolResult | undefined): boolean {
  return waitsForPerson(result) || (!!isInner && !!jobUnderWay(result));
}

/** The failure of a call that has started, and on which the run is paused. */
export function pausedJob(
  context: RunContext,
  result: ToolResult | undefined,
): ToolFailure | undefined {
  if (result?.success !== false) return undefined;
  const { approvalIds, jobId, waitsForStaff } = result.error;
  if (waitsForStaff) return undefined;
  return approvalIds || (jobId && pausesRun(context, result)) ? result.error : undefined;
}

export function waitsIn(result: ToolResult | undefined): Waits {
  return {
    approvalIds: awaitedIds(result),
    questionIds: awaitedQuestions(result),
    wakeAt: result?.success === false ? result.error.wakeAt : undefined,
  };
}

/** Looks the ids up, in whichever session they were asked. */
export async function openAmong(
  { runtime }: RunContext,
  { approvalIds, questionIds }: Waits,
): Promise<OpenWaits> {
  const [requests, asked] = await Promise.all([
    Promise.all([...new Set(approvalIds)].map((id) => locateRequest(runtime, id))),
    Promise.all([...new Set(questionIds)].map((id) => locateQuestion(runtime, id))),
  ]);
  const approvals = requests.flatMap((one) =>
    one && !one.found.decision && one.found.request.expiresAt > Date.now()
      ? toPending(runtime, one.found.request)
      : [],
  );
  const questions = asked.flatMap((one) =>
    one && isPending(one.found) ? toQuestion(one.found) : [],
  );
  const isAllOpen = approvals.length === requests.length && questions.length === asked.length;
  return { approvals, questions, isAllOpen };
}
