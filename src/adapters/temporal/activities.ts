import { abandonRun, runStep } from '../../agent/stepper.js';
import { ConfigError, isConfigError } from '../../core/errors.js';
import { importPeer } from '../../core/optional-peer.js';
import { jsonOf } from '../../core/serialise.js';
import type { Awaitable } from '../../core/types.js';
import {
  ModelError,
  type Agent,
  type AgentEvent,
  type AgentRun,
  type Locals,
  type Scope,
} from '../../index.js';
import type { AgentActivities, StepOutcome } from './messages.js';

const HEARTBEATS_PER_TIMEOUT = 4;
const DEFAULT_HEARTBEAT_TIMEOUT_MS = 15_000;

/** The options of `createActivities`. */
export interface ActivitiesOptions {
  /** Hears the events of the steps that run on this worker. A retried step may repeat some. */
  onEvent?: ((event: AgentEvent, scope: Scope) => unknown) | undefined;
  /** Makes each step's `locals` on the worker, so that no secret enters Temporal's history. */
  locals?: ((scope: Scope) => Awaitable<Locals>) | undefined;
}

/**
 * The activities through which a Temporal worker runs `agent`. Every worker on a task queue needs
 * the same tools, on the same store.
 */
export function createActivities(
  agent: Agent,
  { onEvent, locals }: ActivitiesOptions = {},
): AgentActivities {
  if (!agent?.tools)
    throw new ConfigError('createActivities takes an agent made by `new Agent({ … })`.');
  if (locals !== undefined && typeof locals !== 'function')
    throw new ConfigError(
      'createActivities: `locals` must be a function: ({ principal }) => ({ token }).',
    );
  return {
    decotoolStep: ({ runId, session, principal, only, output }, input) =>
      asActivity(async (signal) => {
        const scope = { session, principal };
        const run = await runStep(
          agent,
          // Temporal's JSON turns an absent argument into null.
          { input: input ?? undefined, runId },
          {
            ...scope,
            only,
            output,
            signal,
            locals: await locals?.(scope),
            onEvent: onEvent && ((event) => onEvent(event, scope)),
          },
        );
        return outcomeOf(run);
      }),

    decotoolAbandon: ({ runId, session, principal }) =>
      asActivity((signal) => abandonRun(agent, runId, { session, principal, signal })),

    decotoolAwaitDecision: (_run, approvalIds) =>
      asActivity(async () => {
        const approvals = await Promise.all(approvalIds.map((id) => agent.tools.findApproval(id)));
        if (approvals.some((approval) => approval?.status !== 'pending')) return;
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
    if (!isConfigError(error) && !(error instanceof ModelError)) throw error;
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
  const output = run.output === undefined ? undefined : jsonOf(run.output);
  return { status, text, output, reason, detail, session, usage, calls };
}
