import { type Agent, settingsOf } from '../../agent/agent.js';
import { isModelError } from '../../agent/model-error.js';
import type { AgentEvent, AgentRun } from '../../agent/run.js';
import { runStep } from '../../agent/stepper.js';
import { isConfigError } from '../../core/errors.js';
import { importPeer } from '../../core/optional-peer.js';
import type { Scope } from '../../core/scope.js';
import type { AgentActivities, StepOutcome } from './messages.js';

const HEARTBEATS_PER_TIMEOUT = 4;
const DEFAULT_HEARTBEAT_TIMEOUT_MS = 15_000;

/** The options of `createActivities`. */
export interface ActivitiesOptions {
  /** Hears the events of the steps that run on this worker. A retried step may repeat some. */
  onEvent?: ((event: AgentEvent, scope: Scope) => unknown) | undefined;
}

/**
 * The activities through which a Temporal worker runs `agent`. Every worker on a task queue needs
 * the same tools, on the same store.
 */
export function createActivities(
  agent: Agent,
  { onEvent }: ActivitiesOptions = {},
): AgentActivities {
  const { tools } = settingsOf(agent);
  return {
    decotoolStep: ({ runId, session, principal, only }, input) =>
      asActivity(async (signal) => {
        const scope = { session, principal };
        const run = await runStep(
          agent,
          // Temporal's JSON turns an absent argument into null.
          { input: input ?? undefined, runId },
          { ...scope, only, signal, onEvent: onEvent && ((event) => onEvent(event, scope)) },
        );
        return outcomeOf(run);
      }),

    decotoolAwaitDecision: ({ session, principal }, approvalIds) =>
      asActivity(async () => {
        const pending = await tools.pendingApprovals({ session, principal });
        if (approvalIds.some((id) => !pending.some((approval) => approval.id === id))) return;
        throw (await loadTemporal()).ApplicationFailure.create({
          message: 'Nobody has decided yet.',
          type: 'ApprovalPending',
          category: 'BENIGN',
        });
      }),
  };
}

/** Heartbeats while `work` runs, and marks the errors that another attempt wouldn't cure. */
async function asActivity<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { ApplicationFailure, Context } = await loadTemporal();
  const context = Context.current();
  const timeoutMs = context.info.heartbeatTimeoutMs || DEFAULT_HEARTBEAT_TIMEOUT_MS;
  const heartbeat = setInterval(() => context.heartbeat(), timeoutMs / HEARTBEATS_PER_TIMEOUT);
  try {
    return await work(context.cancellationSignal);
  } catch (error) {
    if (!isConfigError(error) && !isModelError(error)) throw error;
    throw ApplicationFailure.nonRetryable(error.message, error.name);
  } finally {
    clearInterval(heartbeat);
  }
}

function loadTemporal(): Promise<typeof import('@temporalio/activity')> {
  return importPeer(
    'decotool/temporal',
    '@temporalio/activity',
    () => import('@temporalio/activity'),
  );
}

function outcomeOf(run: AgentRun | undefined): StepOutcome {
  if (!run) return { status: 'running' };
  const { status, text, reason, detail, session, usage } = run;
  if (status === 'paused') return { status, approvalIds: run.approvals.map(({ id }) => id) };
  const calls = run.results.map((result) => ({
    name: result.name,
    success: result.success,
    code: result.success ? undefined : result.error.code,
  }));
  return { status, text, reason, detail, session, usage, calls };
}
