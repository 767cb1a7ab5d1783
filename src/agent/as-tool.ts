// An agent as a tool: the inner run's side.
import { checkOptions } from '../core/check-options.js';
import type { CallContext } from '../core/context.js';
import type { ToolDefinition } from '../core/definition.js';
import { DELEGATION } from '../core/delegation.js';
import { ConfigError, isConfigError, ToolError } from '../core/errors.js';
import { POLICY, type Policy } from '../core/policy.js';
import { sessionGroup } from '../core/scope.js';
import { markingInner } from '../jobs/legacy.js';
import { allWaits } from '../jobs/outcome.js';
import { outlivesAbort } from '../jobs/parent.js';
import { internalsOf } from '../manager/internals.js';
import { managersOf } from '../manager/owners.js';
import { LiveContext } from '../pipeline/context.js';
import { pause } from '../pipeline/deadline.js';
import { pausing, type Stopped } from '../pipeline/delegate.js';
import { isGuarded } from '../pipeline/marks.js';
import { defineTool } from '../wiring/define-tool.js';
import { isUsersError } from './abortable.js';
import { runOf } from './call-parent.js';
import { abandonCalls } from './decisions.js';
import type { SubAgent } from './sub-agent.js';
import { beginTurn, Loop } from './loop.js';
import type { Settings } from './options.js';
import type { AgentEvent, AgentRun } from './run.js';
import { toolOf } from './run-calls.js';
import { withConversation, type RunContext } from './run-context.js';
import { failedWith, resultsOf, usageOf } from './turn.js';
import { callsWithEffects } from './turn-effects.js';

declare module '../core/policy.js' {
  interface ToolPolicy {
    /** Set for `agent.asTool`. After a crash its run is resumed, whatever its effect. */
    readonly isAgent?: true;
  }
}

/**
 * How a sub-agent is listed, and its policy as a tool. It has no timeout unless you give one.
 *
 * The policy applies once, however often the task pauses, but middleware sees each resumption. Inner
 * calls show as the outer run's `progress` events. An exception from the inner model is `INTERNAL_ERROR`.
 * A sub-agent is never offered its own tool, nor that of an agent above it. `deleteSession` erases its
 * sessions with the outer one, and `prune` leaves a paused task alone.
 */
export interface AsToolOptions extends Policy<{ task: string }> {
  name: string;
  /** Tells the outer model which tasks to hand to it. */
  description: string;
}

/** The codes with which a plain tool surely didn't run. */
const NOT_RUN = [
  'APPROVAL_DENIED',
  'FORBIDDEN',
  'UNKNOWN_TOOL',
  'VALIDATION_ERROR',
  'INVALID_JSON',
  'BUDGET_EXCEEDED',
  'TOOL_DISABLED',
];
const FIRST_DELAY_MS = 20;
const LONGEST_DELAY_MS = 2000;

const PARAMETERS = {
  type: 'object',
  properties: {
    task: {
      type: 'string',
      minLength: 1,
      description: "What to do, with every detail that is needed. It can't see this conversation.",
    },
  },
  required: ['task'],
  additionalProperties: false,
};

export function agentAsTool(settings: Settings, options: AsToolOptions): ToolDefinition {
  checkOptions(options, ['name', 'description', ...POLICY], 'Agent.asTool');
  const { runtime } = internalsOf(settings.tools);
  const subAgent: SubAgent = {
    runtime,
    policy: { isAgent: true },
    hasTool: (name) => managersOf(runtime).some(({ registry }) => registry.get(name)),
    hasGuard: (asked) => runtime.registry.hasGuard(asked),
    stop: (scope, reason) =>
      withConversation(settings, scope.session, scope, (context) => stopRun(context, reason), {
        isTidying: true,
        isInner: true,
      }),
    review: (scope) =>
      withConversation(
        settings,
        scope.session,
        scope,
        async (context) => {
          const turn = context.conversation.turns.at(-1);
          if (!turn) return undefined;
          const isHarmless = (await callsWithEffects(context, turn)).length === 0;
          return { usage: usageOf(turn), denials: turn.denials ?? [], isHarmless };
        },
        { isTidying: true },
      ),
  };
  const run = async ({ task }: { task: string }, context: CallContext): Promise<unknown> => {
    if (!task.trim()) throw new ToolError('VALIDATION_ERROR', '`task` must say what to do.');
    const ran = await despiteOutage(() => delegate(settings, task, context), context.signal);
    if (ran.status !== 'paused') return answerOf(ran);
    throw pausing(
      LiveContext.callOf(context)!.job!,
      allWaits([
        ...ran.approvals.map(({ id, expiresAt }) => ({ approvalIds: [id], wakeAt: +expiresAt })),
        { questionIds: ran.questions?.map(({ id }) => id), wakeAt: ran.wakeAt },
      ]),
    );
  };
  const meta = { ...options.meta, [DELEGATION]: () => subAgent };
  return defineTool({
    ...options,
    timeoutMs: options.timeoutMs ?? Infinity,
    meta,
    parameters: PARAMETERS,
    run,
  });
}

/** Nobody else can resume an inner run that the store has failed, so that is done here. */
async function despiteOutage(
  resume: () => Promise<AgentRun>,
  signal: AbortSignal,
): Promise<AgentRun> {
  for (let delay = FIRST_DELAY_MS; ; delay *= 4) {
    try {
      return await resume();
    } catch (cause) {
      if (signal.aborted || isUsersError(cause) || isConfigError(cause)) throw cause;
      if (delay > LONGEST_DELAY_MS) {
        throw new ToolError(
          'OUTCOME_UNKNOWN',
          'The store failed during the task, so some or all of it may have been done.',
          { cause },
        );
      }
    }
    await pause(delay, signal);
  }
}

/** Starts the call's inner run, or goes on with it. */
async function delegate(settings: Settings, task: string, context: CallContext): Promise<AgentRun> {
  const call = LiveContext.callOf(context);
  const job = call?.job?.record;
  if (!job)
    throw new ConfigError("A sub-agent's tool runs only through a ToolManager. Add it to `tools`.");
  const { tool, lineage: outer } = job;
  const { registry } = internalsOf(settings.tools).runtime;
  const path = [...(outer?.owner?.path ?? []), tool];
  const hasGuard = isGuarded(call.batch);
  const lineage = {
    root: outer?.root ?? job.id,
    owner: { path, tools: registry.print(), ...(hasGuard && { isGuarded: true as const }) },
  };
  // Agents may share a manager, and one that could call itself or its callers might never stop.
  const others = registry
    .all()
    .filter(({ spec, policy }) => !(policy.isAgent && path.includes(spec.name)));
  const only =
    others.length < registry.all().length ? others.map(({ spec }) => spec.name) : undefined;

  const onEvent = (event: AgentEvent): void => {
    if (event.type === 'usage') runOf(call.parent)?.emit({ ...event, subAgent: tool });
    if (event.type === 'call') context.progress(`Calling ${event.call.name}`);
    if (event.type === 'progress') context.progress(event.progress);
  };
  const { principal, locals, signal } = context;
  const run = async (inner: RunContext): Promise<AgentRun> => {
    let turn = inner.conversation.turns.at(-1);
    if (!turn) {
      await inner.conversation.write([markingInner(sessionGroup(inner.scope), tool)]);
      // A model wrote the task, so it vouches for nothing.
      turn = await beginTurn(inner, [{ input: task, source: hasGuard ? 'untrusted' : undefined }]);
    }
    const loop = new Loop(inner, turn);
    return outlivesAbort(call) ? loop.finishOrLeave() : loop.finish();
  };
  return withConversation(settings, job.inner!, { principal, locals, only, signal, onEvent }, run, {
    lineage,
    above: call,
    isInner: true,
    denials: call.batch.denials,
    observer: runOf(call.parent)?.observer,
  });
}

async function stopRun(context: RunContext, reason: string): Promise<Stopped> {
  const turn = context.conversation.turns.at(-1);
  if (turn) await abandonCalls(context, turn, reason);
  const results = turn ? resultsOf(turn) : [];
  const calls = results.map(
    (result) => `${result.name} (${result.success ? 'succeeded' : result.error.code})`,
  );
  const hadEffect = results.some((result) => {
    const tool = toolOf(context, { id: '', name: result.name, arguments: '{}' });
    return tool?.policy.effect !== 'read' && (tool?.job || !failedWith(result, NOT_RUN));
  });
  return { calls: calls.join(', ') || 'none', hadEffect };
}

function answerOf({ status, text, output, reason }: AgentRun): unknown {
  if (status === 'completed') return output ?? text;

  throw new ToolError('ESCALATED', `The task was given up unfinished (${reason}). ${text}`, {
    suggestion: 'Part of it may have been done. Tell the user, and offer to hand over to a person.',
  });
}
