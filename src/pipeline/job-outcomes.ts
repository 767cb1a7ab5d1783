// What a caller is told of a job that hasn't simply succeeded or failed.
import type { RegisteredTool } from '../catalogue/policy.js';
import type { ToolFailure, ToolResult } from '../core/result.js';
import { clip, counted } from '../core/text.js';
import type { Facts, Outcome, Waits } from '../jobs/outcome.js';
import type { StepRecord } from '../jobs/step-records.js';
import { failed, outcomeUnknown, type Named } from './results.js';
import { redacted, redactedFailure, type Known } from './secrets.js';

const SHOWN_CHARS = 200;
const GOES_ON = 'the same call goes on with it';
const FOR_APPROVAL = {
  code: 'APPROVAL_REQUIRED',
  message: "The task isn't finished: a person must approve one of its calls.",
  suggestion: `Tell the user that it is waiting for approval. Once that is decided, ${GOES_ON}.`,
};
const FOR_ANSWER = {
  code: 'INPUT_REQUIRED',
  message: "The task isn't finished: it has asked the user a question.",
  suggestion: `Tell the user that it is waiting for their answer. Once they have given it, ${GOES_ON}.`,
};
const UNDER_WAY = {
  code: 'IN_PROGRESS',
  message: "The task has started, and isn't finished yet.",
  suggestion: `Tell the user that it is under way. Later, ${GOES_ON}.`,
};

export function jobWaits(
  call: Named & Known,
  jobId: string,
  { approvalIds = [], questionIds = [], wakeAt, forKey }: Waits,
  failure?: ToolFailure,
): Outcome {
  const reason =
    approvalIds.length > 0 ? FOR_APPROVAL : questionIds.length > 0 ? FOR_ANSWER : UNDER_WAY;
  const undoing = failure
    ? ` It has failed (${failure.code}: ${redacted(call, failure.message)}), and is being undone.`
    : '';
  const others = {
    ...(questionIds.length > 0 && { questionIds: [...questionIds] }),
    ...(wakeAt !== undefined && { wakeAt }),
  };
  const result = failed(call, {
    ...reason,
    message: reason.message + undoing,
    ...(approvalIds.length > 0 && { approvalId: approvalIds[0]!, approvalIds: [...approvalIds] }),
    ...others,
    jobId,
  });
  return { status: 'waiting', result, approvalIds, ...others, forKey, jobId, isOpen: true };
}

/** `why` finishes the sentence "The outcome is unknown: …". */
export function jobUnknown(call: Named, jobId: string, why: string, cause?: unknown): Outcome {
  const result = outcomeUnknown(call, why, cause);
  if (!result.success) result.error.jobId = jobId;
  return { status: 'unknown', result, jobId, isOpen: true };
}

/** The job stays as it was, for a later pass. */
export function jobInterrupted(
  call: Named,
  jobId: string,
  by: ToolResult | { cause: unknown },
): Outcome {
  const failure = 'success' in by && !by.success ? by.error : undefined;
  const cause = 'cause' in by ? by.cause : (failure?.cause ?? new Error(failure?.message));
  const why = `the task has started, but couldn't go on just now${failure ? ` (${failure.code})` : ''}`;
  return { ...jobUnknown(call, jobId, why, cause), interruption: { cause } };
}

export function partlyDone(
  call: Named & Known & { job: { id: string }; tool: RegisteredTool },
  failure: ToolFailure,
  remaining: readonly StepRecord[],
): Outcome {
  const steps = remaining.map((step) => ({ ...step, name: redacted(call, step.name) }));
  const tell = call.tool.policy.byModel ? callsDone : stepsDone;
  const told = tell(redactedFailure(call, failure), steps);
  const result = failed(call, { code: 'PARTLY_DONE', ...told, jobId: call.job.id });
  return { status: 'done', result, isPartial: true };
}

type Told = { message: string; suggestion: string };

function stepsDone({ code, message }: ToolFailure, remaining: readonly StepRecord[]): Told {
  const names = remaining.map(({ name, tool }) => (tool ? `${name} (${tool})` : name)).join(', ');
  return {
    message: `The task stopped part of the way, and these steps remain done: ${names}. It stopped with ${code}: ${message}`,
    suggestion:
      "Don't repeat it. Tell the user what has been done, and offer to hand over to a person.",
  };
}

/** A model knows its calls by their arguments. They come last, since a long message is cut. */
function callsDone(failure: ToolFailure, remaining: readonly StepRecord[]): Told {
  const byTool = new Map<string, string[]>();
  for (const { name, tool = name, args = {} } of remaining) {
    if (!byTool.has(tool)) byTool.set(tool, []);
    byTool.get(tool)!.push(clip(JSON.stringify(args), SHOWN_CHARS));
  }
  const counts = [...byTool].map(([tool, all]) => `${counted(all.length, 'call')} of ${tool}`);
  const calls = [...byTool].map(([tool, all]) => `\n${tool}: ${all.join(', ')}`);
  return {
    message: `It stopped with ${failure.code}: ${failure.message}\nThese remain done: ${counts.join(', ')}.${calls.join('')}`,
    suggestion: `Don't repeat the calls that are done. ${failure.suggestion ?? ''}`.trim(),
  };
}

export function toolChanged(call: Named, jobId: string): Outcome {
  return jobUnknown(
    call,
    jobId,
    'the task has started, but its tool has since been changed or removed',
  );
}

export function jobHidden(call: Named, { outcome }: { outcome?: Facts | undefined }): Outcome {
  const message = `The task has run, but this user may no longer use ${call.name}, so its result can't be shown.`;
  return { status: outcome!.status, result: failed(call, { code: 'FORBIDDEN', message }) };
}

export function jobErased(call: Named): Outcome {
  return {
    status: 'unknown',
    result: outcomeUnknown(call, 'the record of this task has been erased'),
  };
}
