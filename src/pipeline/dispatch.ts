// One call: its place in the queue for its state { middleware { the stages } }.
import { isWrite } from '../catalogue/policy.js';
import { awaitedApproval, type ToolResult } from '../core/result.js';
import type { Awaitable } from '../core/types.js';
import { afterBoth, type Outcome } from '../jobs/outcome.js';
import { tellingOfEdit } from './approval.js';
import type { Answer, Call } from './call.js';
import { isHarmless, onlyReads } from './harmless.js';
import { jobInterrupted } from './job-outcomes.js';
import { takeUpJob } from './job.js';
import { inStateOrder } from './locks.js';
import { runMiddleware } from './middleware.js';
import { failed, interrupted } from './results.js';
import { runStages } from './stages.js';

/** What middleware made of a call, and what the stages did, if it let the call through to them. */
export interface Dispatched {
  readonly result: ToolResult;
  readonly outcome: Outcome | undefined;
  /** True where the call has surely changed nothing. */
  readonly isHarmless?: boolean | undefined;
}

/** Runs a call that has no parent. */
export function dispatch(call: Call): Awaitable<ToolResult> {
  return inStateOrder(call, throughMiddleware);
}

function throughMiddleware(call: Call): Awaitable<ToolResult> {
  return runMiddleware(call, resultOfStages);
}

function resultOfStages(call: Call): Awaitable<ToolResult> {
  const answer = runStages(call);
  return answer instanceof Promise ? answer.then(({ result }) => result) : answer.result;
}

/** Runs a call for a parent or a job, which must know what really happened. */
export async function dispatchFor(call: Call): Promise<Dispatched> {
  const kind = call.parent?.kind;
  let tries: Promise<Outcome> | undefined;
  let outcome: Outcome | undefined;
  let triesInDoubt = 0;
  const run = async (passed: Call): Promise<Outcome> => {
    // However often middleware calls `next`, one approval is one run.
    const before = kind === 'approval' && tries && (await tries);
    if (before && before.status !== 'refused') return before;
    triesInDoubt++;
    const latest = tellingOfEdit(passed, await startOrGoOn(passed));
    if (isHarmless(passed, latest)) triesInDoubt--;
    return (outcome = afterBoth(outcome, latest));
  };
  const result = await inStateOrder(call, (queued) =>
    runMiddleware(queued, async (passed) => (await (tries = run(passed))).result),
  );
  if (!tries && !result.success) return notAdmitted(call, result);
  // Middleware may have answered while the stages were still on their way to the method.
  if (kind !== 'run') await tries;
  // Middleware that answers by itself may have done the tool's work.
  return { result, outcome, isHarmless: tries ? triesInDoubt === 0 : onlyReads(call.tool) };
}

/** A call that a crash may have cut short is answered from its commit, or run again where that is safe. */
function startOrGoOn(call: Call): Answer {
  const { tool, parent, batch } = call;
  if (batch.resumes) return takeUpJob(call, batch.resumes, runStages);
  if (!parent?.earlier) return runStages(call);
  const { outcome, mayRun } = parent.earlier;
  if (outcome)
    return outcome.isOpen && mayRun ? takeUpJob(call, outcome.jobId!, runStages) : outcome;
  if (!mayRun || !tool || isWrite(tool)) return interrupted(call);
  // A job tells its parent when it starts, so this one hasn't.
  return runStages({ ...call, inDoubt: !tool.job });
}

/** The answer for a call that was refused before the stages could say what became of any earlier run. */
export function notAdmitted(call: Call, refusal: ToolResult): Dispatched {
  const earlier = call.parent?.earlier;
  const jobId = call.batch.resumes ?? (earlier?.outcome?.isOpen && earlier.outcome.jobId);
  if (jobId) return { result: jobInterrupted(call, jobId, refusal).result, outcome: undefined };
  if (!earlier) return { result: refusal, outcome: undefined, isHarmless: true };
  const { result } = earlier.outcome ?? interrupted(call);
  if (!earlier.outcome || awaitedApproval(result)) return { result, outcome: undefined };
  // The stored result hasn't been through the middleware that may redact it.
  const hidden = failed(call, {
    code: 'ALREADY_DONE',
    message: "The call did run, but the process stopped, and its result can't be shown now.",
    suggestion: "Don't repeat it. Look up the current status if the user needs it.",
  });
  return { result: hidden, outcome: earlier.outcome };
}
