// What a chat waits for. Its last message says so, whichever message began the wait.
import type { UIMessage } from 'ai';
import type {
  Agent,
  Approval,
  PendingJob,
  Question,
  Scope,
  StoredMessage,
} from '../../../index.js';

export interface ChatWaits {
  readonly pendingJobs: PendingJob[];
  readonly questions: Question[];
  /** Those of the pending jobs that the user may decide. A paused run's own are on its calls. */
  readonly approvals: Approval[];
}

/** The lists in a message's metadata, which has each only while it isn't empty. */
export const LISTS = ['questions', 'pendingJobs'] as const;

/** `step` is the chat's last reply, with its results. */
export async function readWaits(
  { tools }: Agent,
  scope: Scope,
  pendingJobs: PendingJob[],
  step: readonly StoredMessage[],
): Promise<ChatWaits> {
  const hasJobs = pendingJobs.length > 0;
  const [questions, approvals] = await Promise.all([
    hasJobs || step.some(({ questionIds }) => questionIds) ? tools.pendingQuestions(scope) : [],
    hasJobs ? tools.pendingApprovals(scope) : [],
  ]);
  const isLate = ({ jobId, approvers }: Approval): boolean =>
    !approvers && pendingJobs.some(({ id }) => id === jobId);
  return { pendingJobs, questions, approvals: approvals.filter(isLate) };
}

export function showWaits(message: UIMessage, { questions, pendingJobs }: ChatWaits): void {
  if (questions.length + pendingJobs.length === 0) return;
  message.metadata = {
    ...(message.metadata as object | undefined),
    ...(questions.length > 0 && { questions: questions.map(forPage) }),
    ...(pendingJobs.length > 0 && { pendingJobs }),
  };
}

/** A principal may hold what its user mustn't see. */
function forPage({ id, tool, question, schema, data, expiresAt, refusal }: Question): object {
  return { id, tool, question, schema, data, expiresAt, refusal };
}
