import {
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  defineQuery,
  isCancellation,
  log,
  patched,
  proxyActivities,
  setHandler,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import { finishAnswers, takeAnswers } from './answers.js';
import {
  type AgentActivities,
  type AgentWorkflowInput,
  type AgentWorkflowResult,
  REPLIES_QUERY,
  type RunAddress,
} from './messages.js';
import { awaitChange, awaitDecision, showWaits, wake, watchWakes } from './waiting.js';

export { answerSignal, answerUpdate } from './answers.js';
export type { AnswerOutcome, WorkflowAnswer, WorkflowQuestion } from './messages.js';
export { approvalsQuery, questionsQuery } from './waiting.js';
export type { AgentWorkflowInput, AgentWorkflowResult };

const STEP_OPTIONS: ActivityOptions = {
  startToCloseTimeout: '1 hour',
  heartbeatTimeout: '15 seconds',
  retry: { maximumInterval: '1 minute', maximumAttempts: 50 },
};

const ABANDON_OPTIONS: ActivityOptions = {
  scheduleToCloseTimeout: '10 minutes',
  heartbeatTimeout: '15 seconds',
  retry: { maximumInterval: '15 seconds' },
};

/** A worker with decotool 0.2.0 ignores a step's `waits`, and its histories must still replay. */
const WAITS_PATCH = 'decotool-waits';

/** Asks a workflow for the results of the runs that have ended, while it waits for late results. */
export const repliesQuery = defineQuery<AgentWorkflowResult[]>(REPLIES_QUERY);

// The sandbox gives each workflow its own copy of this.
const underWay = new Set<Exchange>();

/**
 * Answers a user's message, one activity a step. It waits for approvals and answers on the way, and
 * then for late results. Start it as a workflow, or await it inside one of your own.
 *
 * @param stepOptions Replaces the timeouts, the retry policy or the task queue of the steps.
 */
export async function agentWorkflow(
  request: AgentWorkflowInput,
  stepOptions?: ActivityOptions,
): Promise<AgentWorkflowResult> {
  const run = addressOf(request);
  const exchange = new Exchange(run, stepOptions);
  showWaits();
  takeAnswers(run, stepOptions?.taskQueue, wake);
  setHandler(repliesQuery, () => [...underWay].flatMap(({ replies }) => replies));
  underWay.add(exchange);
  try {
    return await exchange.answer(request.input);
  } catch (error) {
    // Histories from decotool 0.1.0 have no such activity, and must still replay.
    if (patched('decotool-abandon')) await exchange.giveUp(error);
    throw error;
  } finally {
    underWay.delete(exchange);
    await finishAnswers();
  }
}

/** A message's run, and the runs that its late results begin. */
class Exchange {
  readonly replies: AgentWorkflowResult[] = [];
  #run: RunAddress;
  readonly #steps: Required<AgentActivities>;
  readonly #taskQueue: string | undefined;

  constructor(run: RunAddress, stepOptions: ActivityOptions | undefined) {
    this.#run = run;
    this.#steps = proxyActivities<Required<AgentActivities>>({ ...STEP_OPTIONS, ...stepOptions });
    this.#taskQueue = stepOptions?.taskQueue;
  }

  async answer(message: AgentWorkflowInput['input']): Promise<AgentWorkflowResult> {
    for (let input: typeof message | undefined = message; await this.#takeSteps(input);) {
      const { runId, earlierRunIds = [] } = this.#run;
      const lateRunId = uuid4();
      if (!(await this.#followJobs(lateRunId))) break;
      this.#run = { ...this.#run, runId: lateRunId, earlierRunIds: [...earlierRunIds, runId] };
      input = undefined;
    }
    const earlier = this.replies.slice(0, -1);
    return { ...this.replies.at(-1)!, ...(earlier.length > 0 && { earlier }) };
  }

  /** Only a cancellation undoes the jobs that were left behind. After a failure, they still need their timers. */
  async giveUp(error: unknown): Promise<void> {
    await this.#abandon(isCancellation(error));
    if (isCancellation(error) || !patched(WAITS_PATCH)) return;
    await this.#followJobs().catch(async (cause: unknown) => {
      if (!isCancellation(cause))
        return log.warn("decotool: the failed run's jobs could not be followed.", { error: cause });
      await this.#abandon(true);
      throw cause;
    });
  }

  /** Takes the run to its end, and gives whether late results may follow. */
  async #takeSteps(message: AgentWorkflowInput['input'] | undefined): Promise<boolean> {
    const run = this.#run;
    for (let input = message; ; input = undefined) {
      const isWoken = watchWakes();
      const outcome = await this.#steps.decotoolStep(run, input);
      if (outcome.status === 'running') continue;
      if (outcome.status !== 'paused') {
        const { hasJobs, ...reply } = outcome;
        this.replies.push(reply);
        return !!hasJobs && patched(WAITS_PATCH);
      }
      if (!outcome.waits || !patched(WAITS_PATCH))
        await awaitDecision(run, outcome.approvalIds, isWoken, this.#taskQueue);
      else if (outcome.waits.isPaused)
        await awaitChange(run, outcome.waits, isWoken, this.#taskQueue);
    }
  }

  /** Gives true once the jobs' news has begun the run `lateRunId`, or false once no job is open. */
  async #followJobs(lateRunId?: string): Promise<boolean> {
    for (;;) {
      const isWoken = watchWakes();
      const waits = await this.#steps.decotoolTendJobs(this.#run, lateRunId);
      if (!waits?.hasOpenJobs) return !waits;
      await awaitChange(this.#run, waits, isWoken, this.#taskQueue);
    }
  }

  /** Nobody will go on with the run, so nothing that it is paused on may stay open. */
  async #abandon(cancelsJobs: boolean): Promise<void> {
    const options = { ...ABANDON_OPTIONS, taskQueue: this.#taskQueue };
    const activities = proxyActivities<Required<AgentActivities>>(options);
    await CancellationScope.nonCancellable(() =>
      activities.decotoolAbandon(this.#run, cancelsJobs),
    ).catch((error: unknown) =>
      log.warn("decotool: the run's approvals and jobs could not be withdrawn.", { error }),
    );
  }
}

function addressOf(request: AgentWorkflowInput | undefined): RunAddress {
  if (!request || (typeof request.input !== 'string' && !Array.isArray(request.input))) {
    // Any other exception would only make Temporal try the same code again.
    throw ApplicationFailure.nonRetryable(
      "agentWorkflow needs the user's message, as in args: [{ input: 'Hello' }].",
      'ConfigError',
    );
  }
  const { session, principal, only, output, source } = request;
  return {
    session: session ?? workflowInfo().workflowId,
    principal,
    only,
    output,
    source,
    runId: uuid4(),
  };
}
