import { abandonRun, runStep } from '../../agent/stepper.js';
import {
  answerInSession,
  cancelJobs,
  hasWaitEnded,
  reviewRuns,
  tendJobs,
  type ScheduledWaits,
} from '../../agent/stepper-waits.js';
import { ConfigError, isConfigError, isToolError } from '../../core/errors.js';
import { importPeer } from '../../core/optional-peer.js';
import { jsonOf } from '../../core/serialise.js';
import type { Awaitable } from '../../core/types.js';
import {
  ModelError,
  RunStoppedError,
  type Agent,
  type AgentEvent,
  type AgentRun,
  type Locals,
  type RunOptions,
  type Scope,
} from '../../index.js';
import type {
  AgentActivities,
  AgentWorkflowResult,
  RunAddress,
  RunWaits,
  StepOutcome,
} from './messages.js';

const HEARTBEATS_PER_TIMEOUT = 4;
const DEFAULT_HEARTBEAT_TIMEOUT_MS = 15_000;
/** Temporal refuses a payload of 2 MB, and a question's data may be larger. */
const QUESTION_DATA_BYTES = 64 * 1024;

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
 *
 * Background work runs in this process, and `tools.close()` waits for it. A `createWorker` on the
 * same store never resumes a workflow's run, but may continue its jobs, so it needs the same
 * `locals`.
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
  const inSession = <T>(
    { session, principal }: RunAddress,
    work: (options: RunOptions & { session: string }) => Promise<T>,
    makeLocals: (scope: Scope) => Awaitable<Locals | undefined> = (scope) => locals?.(scope),
  ): Promise<T> =>
    asActivity(async (signal) => {
      const scope = { session, principal };
      return work({
        ...scope,
        signal,
        locals: await makeLocals(scope),
        onEvent: onEvent && ((event) => onEvent(event, scope)),
      });
    });

  return {
    decotoolStep: (address, input) =>
      inSession(address, async (options): Promise<StepOutcome> => {
        const { runId, only, output, source } = address;
        // Temporal's JSON turns an absent argument into null.
        const request = { input: input ?? undefined, runId };
        const run = await runStep(agent, request, { ...options, only, output, source });
        if (!run) return { status: 'running' };
        const { status, questions, pendingJobs, wakeAt } = run;
        if (status !== 'paused')
          return { ...resultOf(run), status, ...(pendingJobs && { hasJobs: true }) };
        const approvalIds = run.approvals.map(({ id }) => id);
        if (!questions && !pendingJobs && wakeAt === undefined) return { status, approvalIds };
        const waits = await reviewRuns(agent, runIdsOf(address), options);
        return { status, approvalIds, waits: forHistory(waits) };
      }),

    decotoolTendJobs: (address, lateRunId) =>
      inSession(address, async (options) => {
        const waits = await tendJobs(agent, runIdsOf(address), lateRunId, options);
        return waits && forHistory(waits);
      }),

    decotoolAnswer: (address, { id, value, principal }) =>
      inSession(address, async (options) => {
        const answer = { id, value, principal: principal ?? undefined };
        const result = await answerInSession(agent, answer, options);
        if (!result || result.success) return result && { success: true };
        return { success: false, code: result.error.code, message: result.error.message };
      }),

    decotoolAbandon: (address, cancelsJobs) =>
      inSession(
        address,
        async (options) => {
          await abandonRun(agent, address.runId, { ...options, onEvent: undefined });
          if (cancelsJobs) await cancelJobs(agent, runIdsOf(address), options);
        },
        // The workflow may have failed because `locals` throws, and its approvals must still be withdrawn.
        (scope) => (async () => locals?.(scope))().catch(() => undefined),
      ),

    decotoolAwaitDecision: (_run, approvalIds) =>
      asActivity(async () => {
        const approvals = await Promise.all(approvalIds.map((id) => agent.tools.findApproval(id)));
        if (approvals.some((approval) => approval?.status !== 'pending')) return;
        throw await notYet('ApprovalPending', 'Nobody has decided yet.');
      }),

    decotoolAwaitChange: (address, waits) =>
      inSession(address, async (options) => {
        if (await hasWaitEnded(agent, waits, options)) return;
        throw await notYet('StillWaiting', 'Nothing that the run waits for has happened yet.');
      }),
  };
}

function runIdsOf({ runId, earlierRunIds = [] }: RunAddress): string[] {
  return [...earlierRunIds, runId];
}

async function notYet(type: string, message: string): Promise<Error> {
  return (await loadTemporal()).ApplicationFailure.create({ message, type, category: 'BENIGN' });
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
    const isFinal =
      isConfigError(error) ||
      error instanceof ModelError ||
      error instanceof RunStoppedError ||
      (isToolError(error) && error.code === 'FORBIDDEN');
    if (!isFinal) throw error;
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

function forHistory(waits: ScheduledWaits): RunWaits {
  const questions = waits.questions.map(
    ({ session: _session, principal: _principal, ...asked }) => ({
      ...asked,
      expiresAt: asked.expiresAt.getTime(),
      ...(Buffer.byteLength(JSON.stringify(asked.data ?? null)) > QUESTION_DATA_BYTES && {
        data: undefined,
        isDataOmitted: true as const,
      }),
    }),
  );
  return { ...waits, questions };
}

function resultOf(run: AgentRun): Omit<AgentWorkflowResult, 'status'> {
  const { text, reason, detail, session, usage } = run;
  const calls = run.results.map((result) => ({
    name: result.name,
    success: result.success,
    code: result.success ? undefined : result.error.code,
  }));
  const output = run.output === undefined ? undefined : jsonOf(run.output);
  return { text, output, reason, detail, session, usage, calls };
}
