// How a workflow waits between steps, and shows what for. This runs in the workflow's sandbox.
import {
  type ActivityOptions,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  proxyActivities,
  setHandler,
  sleep,
} from '@temporalio/workflow';
import {
  type AgentActivities,
  APPROVALS_QUERY,
  QUESTIONS_QUERY,
  type RunAddress,
  type RunWaits,
  WAKE_SIGNAL,
  type WorkflowQuestion,
} from './messages.js';

// The server's retries do the polling: they hold no worker slot, and add nothing to the history.
const WAIT_OPTIONS: ActivityOptions = {
  startToCloseTimeout: '30 seconds',
  retry: { backoffCoefficient: 1.5, maximumInterval: '15 seconds' },
};

// A look at a job may take it further.
const WATCH_OPTIONS: ActivityOptions = {
  ...WAIT_OPTIONS,
  startToCloseTimeout: '1 hour',
  heartbeatTimeout: '15 seconds',
};

/** A worker's clock may be behind the server's, and then finds nothing due yet. */
const SHORTEST_TIMER_MS = 500;

/** Asks a workflow for the ids of the approvals that it waits for. */
export const approvalsQuery = defineQuery<string[]>(APPROVALS_QUERY);
/** Asks a workflow for the questions that it waits for. */
export const questionsQuery = defineQuery<WorkflowQuestion[]>(QUESTIONS_QUERY);

// The sandbox gives each workflow its own copy of these, which its runs share.
const awaited = new Map<RunAddress, Pick<RunWaits, 'approvalIds' | 'questions'>>();
let wakes = 0;

export function wake(): void {
  wakes++;
}

/** Gives a test of whether the workflow has been woken since this call. */
export function watchWakes(): () => boolean {
  const before = wakes;
  return () => wakes !== before;
}

export function showWaits(): void {
  setHandler(defineSignal(WAKE_SIGNAL), wake);
  setHandler(approvalsQuery, () => [...awaited.values()].flatMap((one) => one.approvalIds));
  setHandler(questionsQuery, () => [...awaited.values()].flatMap((one) => one.questions));
}

export async function awaitDecision(
  run: RunAddress,
  approvalIds: string[],
  isWoken: () => boolean,
  taskQueue: string | undefined,
): Promise<void> {
  // A step of decotool 0.1.0 gave none while a decision was being recorded.
  if (approvalIds.length === 0) return sleep('1 second');
  const activities = proxyActivities<AgentActivities>({ ...WAIT_OPTIONS, taskQueue });
  await firstOf(run, { approvalIds, questions: [] }, () => [
    activities.decotoolAwaitDecision(run, approvalIds),
    condition(isWoken),
  ]);
}

/** Jobs that only sleep need a timer, and no activity. */
export async function awaitChange(
  run: RunAddress,
  waits: RunWaits,
  isWoken: () => boolean,
  taskQueue: string | undefined,
): Promise<void> {
  if (isWoken()) return;
  const { approvalIds, questions, watched, wakeAt } = waits;
  const questionIds = questions.map(({ id }) => id);
  const activities = proxyActivities<Required<AgentActivities>>({ ...WATCH_OPTIONS, taskQueue });
  await firstOf(run, waits, () => [
    condition(isWoken),
    ...(wakeAt === undefined ? [] : [sleep(Math.max(wakeAt - Date.now(), SHORTEST_TIMER_MS))]),
    ...(approvalIds.length + questionIds.length + watched.length > 0
      ? [activities.decotoolAwaitChange(run, { approvalIds, questionIds, watched })]
      : []),
  ]);
}

async function firstOf(
  run: RunAddress,
  shown: Pick<RunWaits, 'approvalIds' | 'questions'>,
  start: () => Promise<unknown>[],
): Promise<void> {
  awaited.set(run, shown);
  try {
    const scope = new CancellationScope();
    await scope.run(() => Promise.race(start()));
    scope.cancel();
  } finally {
    awaited.delete(run);
  }
}
