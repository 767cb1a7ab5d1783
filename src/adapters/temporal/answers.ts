// The answers that a workflow is sent. This runs in the workflow's sandbox.
import {
  type ActivityOptions,
  CancellationScope,
  condition,
  defineSignal,
  defineUpdate,
  log,
  patched,
  proxyActivities,
  setHandler,
} from '@temporalio/workflow';
import {
  type AgentActivities,
  ANSWER_MESSAGE,
  type AnswerOutcome,
  type RunAddress,
  type WorkflowAnswer,
} from './messages.js';

const ANSWER_OPTIONS: ActivityOptions = {
  scheduleToCloseTimeout: '10 minutes',
  heartbeatTimeout: '15 seconds',
  retry: { maximumInterval: '15 seconds' },
};

/**
 * Answers one of a workflow's questions, and says whether the answer was taken, or why not.
 *
 * If a worker dies just after storing the answer, the code is `ALREADY_DONE` and the answer stands.
 * Once the workflow has ended, Temporal throws `WorkflowNotFoundError`.
 */
export const answerUpdate = defineUpdate<AnswerOutcome, [WorkflowAnswer]>(ANSWER_MESSAGE);
/** The same, for a sender that doesn't wait. A refusal goes to the worker's log. */
export const answerSignal = defineSignal<[WorkflowAnswer]>(ANSWER_MESSAGE);

// The sandbox gives each workflow its own copy of these, which its runs share.
const sessions = new Map<string, { run: RunAddress; taskQueue: string | undefined }>();
let underWay = 0;

/** From now on, the workflow takes answers to the questions of this run's session. */
export function takeAnswers(
  run: RunAddress,
  taskQueue: string | undefined,
  onTaken: () => void,
): void {
  sessions.set(JSON.stringify([run.session, run.principal]), { run, taskQueue });
  const take = async (answer: WorkflowAnswer): Promise<AnswerOutcome> => {
    underWay++;
    try {
      const outcome = await CancellationScope.nonCancellable(() => store(answer));
      if (outcome.success) onTaken();
      return outcome;
    } finally {
      underWay--;
    }
  };
  setHandler(answerUpdate, take);
  setHandler(answerSignal, async (answer) => {
    // A worker with decotool 0.2.0 let the signal pass.
    if (!patched('decotool-answer-signal')) return;
    // An exception in a signal's handler would fail the workflow.
    const outcome = await take(answer).catch((error: unknown) => ({ success: false, error }));
    if (!outcome.success) log.warn('decotool: an answer was not taken.', outcome);
  });
}

/** A workflow that ended sooner would leave their senders with no reply. */
export async function finishAnswers(): Promise<void> {
  if (underWay > 0) await CancellationScope.nonCancellable(() => condition(() => underWay === 0));
}

async function store(answer: WorkflowAnswer | undefined): Promise<AnswerOutcome> {
  if (typeof answer?.id !== 'string') {
    const message = "An answer needs its question's id, as in args: [{ id, value, principal }].";
    return { success: false, code: 'VALIDATION_ERROR', message };
  }
  for (const { run, taskQueue } of sessions.values()) {
    const activities = proxyActivities<Required<AgentActivities>>({ ...ANSWER_OPTIONS, taskQueue });
    const outcome = await activities.decotoolAnswer(run, answer);
    if (outcome) return outcome;
  }
  const message = 'No session of this workflow has a question with this id.';
  return { success: false, code: 'NOT_FOUND', message };
}
