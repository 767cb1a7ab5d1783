import {
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  log,
  patched,
  proxyActivities,
  setHandler,
  sleep,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import {
  type AgentActivities,
  type AgentWorkflowInput,
  type AgentWorkflowResult,
  APPROVALS_QUERY,
  type RunAddress,
  WAKE_SIGNAL,
} from './messages.js';

export type { AgentWorkflowInput, AgentWorkflowResult };

const STEP_OPTIONS: ActivityOptions = {
  startToCloseTimeout: '1 hour',
  heartbeatTimeout: '15 seconds',
  retry: { maximumInterval: '1 minute', maximumAttempts: 50 },
};

// The server's retries do the polling: they hold no worker slot, and add nothing to the history.
const WAIT_OPTIONS: ActivityOptions = {
  startToCloseTimeout: '30 seconds',
  retry: { backoffCoefficient: 1.5, maximumInterval: '15 seconds' },
};

const ABANDON_OPTIONS: ActivityOptions = {
  scheduleToCloseTimeout: '10 minutes',
  heartbeatTimeout: '15 seconds',
  retry: { maximumInterval: '15 seconds' },
};

/** Asks a workflow for the ids of the approvals that it waits for. */
export const approvalsQuery = defineQuery<string[]>(APPROVALS_QUERY);

// The sandbox gives each workflow its own copy of these, which its runs share.
const awaited = new Map<RunAddress, string[]>();
let wakes = 0;

/**
 * Answers a user's message, one activity a step, waiting for approvals on the way. Start it as a
 * workflow, or await it inside one of your own.
 *
 * @param stepOptions Replaces the timeouts, the retry policy or the task queue of the steps.
 */
export async function agentWorkflow(
  request: AgentWorkflowInput,
  stepOptions?: ActivityOptions,
): Promise<AgentWorkflowResult> {
  const run = addressOf(request);
  setHandler(defineSignal(WAKE_SIGNAL), () => {
    wakes++;
  });
  setHandler(approvalsQuery, () => [...awaited.values()].flat());
  try {
    return await takeSteps(run, request.input, stepOptions);
  } catch (error) {
    // Histories from decotool 0.1.0 have no such activity, and must still replay.
    if (patched('decotool-abandon')) await abandon(run, stepOptions?.taskQueue);
    throw error;
  }
}

async function takeSteps(
  run: RunAddress,
  message: AgentWorkflowInput['input'],
  stepOptions: ActivityOptions | undefined,
): Promise<AgentWorkflowResult> {
  const steps = proxyActivities<AgentActivities>({ ...STEP_OPTIONS, ...stepOptions });
  for (let input: typeof message | undefined = message; ; input = undefined) {
    const wakesBefore = wakes;
    const outcome = await steps.decotoolStep(run, input);
    if (outcome.status === 'running') continue;
    if (outcome.status !== 'paused') return outcome;
    awaited.set(run, outcome.approvalIds);
    try {
      await awaitDecision(run, outcome.approvalIds, wakesBefore, stepOptions?.taskQueue);
    } finally {
      awaited.delete(run);
    }
  }
}

/** Nobody will go on with the run, so none of its approvals may stay pending. */
async function abandon(run: RunAddress, taskQueue: string | undefined): Promise<void> {
  const activities = proxyActivities<Required<AgentActivities>>({ ...ABANDON_OPTIONS, taskQueue });
  await CancellationScope.nonCancellable(() => activities.decotoolAbandon(run)).catch(
    (error: unknown) =>
      log.warn("decotool: the run's approvals could not be withdrawn.", { error }),
  );
}

function addressOf(request: AgentWorkflowInput | undefined): RunAddress {
  if (!request || (typeof request.input !== 'string' && !Array.isArray(request.input))) {
    // Any other exception would only make Temporal try the same code again.
    throw ApplicationFailure.nonRetryable(
      "agentWorkflow needs the user's message, as in args: [{ input: 'Hello' }].",
      'ConfigError',
    );
  }
  const { session, principal, only, output } = request;
  return { session: session ?? workflowInfo().workflowId, principal, only, output, runId: uuid4() };
}

async function awaitDecision(
  run: RunAddress,
  approvalIds: string[],
  wakesBefore: number,
  taskQueue: string | undefined,
): Promise<void> {
  // A step of decotool 0.1.0 gave none while a decision was being recorded.
  if (approvalIds.length === 0) return sleep('1 second');
  const waits = proxyActivities<AgentActivities>({ ...WAIT_OPTIONS, taskQueue });
  const scope = new CancellationScope();
  await scope.run(() =>
    Promise.race([
      waits.decotoolAwaitDecision(run, approvalIds),
      condition(() => wakes !== wakesBefore),
    ]),
  );
  scope.cancel();
}
