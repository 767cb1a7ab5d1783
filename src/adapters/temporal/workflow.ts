import {
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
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
  const steps = proxyActivities<AgentActivities>({ ...STEP_OPTIONS, ...stepOptions });
  setHandler(defineSignal(WAKE_SIGNAL), () => {
    wakes++;
  });
  setHandler(approvalsQuery, () => [...awaited.values()].flat());

  for (let input: string | undefined = request.input; ; input = undefined) {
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

function addressOf(request: AgentWorkflowInput | undefined): RunAddress {
  if (typeof request?.input !== 'string') {
    // Any other exception would only make Temporal try the same code again.
    throw ApplicationFailure.nonRetryable(
      "agentWorkflow needs the user's message, as in args: [{ input: 'Hello' }].",
      'ConfigError',
    );
  }
  const { session, principal, only } = request;
  return { session: session ?? workflowInfo().workflowId, principal, only, runId: uuid4() };
}

async function awaitDecision(
  run: RunAddress,
  approvalIds: string[],
  wakesBefore: number,
  taskQueue: string | undefined,
): Promise<void> {
  // A decision is being recorded at this moment.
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
