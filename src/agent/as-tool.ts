// An agent as a tool: the inner run's side.
import { checkOptions } from '../core/check-options.js';
import type { CallContext } from '../core/context.js';
import { nodeCrypto } from '../core/crypto.js';
import type { ToolDefinition } from '../core/definition.js';
import { ConfigError, isConfigError, ToolError } from '../core/errors.js';
import { TOOL_POLICY, type Policy } from '../core/policy.js';
import { sessionGroup } from '../core/scope.js';
import { SUB_AGENT, SubAgentPause } from '../core/sub-agent.js';
import { encodeValue } from '../effects/stored-values.js';
import { internalsOf } from '../manager/internals.js';
import {
  innerPrefix,
  linkId,
  parentId,
  readLink,
  type Link,
  type SubAgent,
} from '../manager/sub-agents.js';
import { LiveContext } from '../pipeline/context.js';
import { pause } from '../pipeline/deadline.js';
import { toRecord } from '../store/records.js';
import { saveOrThrow } from '../store/save.js';
import { defineTool } from '../wiring/define-tool.js';
import { isUsersError } from './abortable.js';
import { outerRunOf } from './call-journal.js';
import { abandonCalls } from './decisions.js';
import { beginTurn, Loop } from './loop.js';
import type { Settings } from './options.js';
import type { AgentEvent, AgentRun } from './run.js';
import { withConversation } from './run-context.js';
import { resultsOf, usageOf } from './turn.js';

/** How a sub-agent is listed, and its policy as a tool. It has no timeout unless you give one. */
export interface AsToolOptions extends Policy<{ task: string }> {
  name: string;
  /** Tells the outer model which tasks to hand to it. */
  description: string;
}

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
  checkOptions(options, ['name', 'description', ...TOOL_POLICY], 'Agent.asTool');
  const subAgent: SubAgent = {
    runtime: internalsOf(settings.tools).runtime,
    review: (scope, withdrawal) =>
      withConversation(settings, scope.session, scope, async (context) => {
        const turn = context.conversation.turns.at(-1);
        if (turn && withdrawal) await abandonCalls(context, turn, withdrawal);
        return turn && { usage: usageOf(turn), results: resultsOf(turn) };
      }),
  };
  const run = async ({ task }: { task: string }, context: CallContext): Promise<unknown> => {
    if (!task.trim()) throw new ToolError('VALIDATION_ERROR', '`task` must say what to do.');
    // A random end to its name keeps a client that names its own sessions out of the inner one.
    const suffix = nodeCrypto().randomUUID();
    return answerOf(
      await despiteOutage(() => delegate(settings, task, context, suffix), context.signal),
    );
  };
  const meta = { ...options.meta, [SUB_AGENT]: () => subAgent };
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
async function delegate(
  settings: Settings,
  task: string,
  context: CallContext,
  suffix: string,
): Promise<AgentRun> {
  const call = LiveContext.callOf(context);
  if (!call)
    throw new ConfigError("A sub-agent's tool runs only through a ToolManager. Add it to `tools`.");
  const { parent: journal, batch, name: tool, principal } = call;
  const { store } = batch.runtime;
  const group = sessionGroup(batch.options);
  // A call that nobody stores has no place, so a repeat of a paused one is known by its task.
  const key = journal?.key ?? JSON.stringify([tool, task]);
  const saveLink = (under: string, link: Link | undefined): Promise<void> =>
    saveOrThrow(
      store,
      [{ ...linkId(group, under), value: link && toRecord(link) }],
      journal ? [journal.lease] : [],
    );

  const known = await readLink(store, group, key);
  const session = known?.session ?? innerPrefix(call.session, tool) + suffix;
  const link: Link = { tool, session, principal: encodeValue(principal) };
  if (!known) await saveLink(journal ? key : session, link);

  const outer = journal && outerRunOf(journal);
  const onEvent = (event: AgentEvent): void => {
    if (event.type === 'usage') outer?.emit({ ...event, subAgent: tool });
    if (event.type === 'progress') context.progress(event.progress);
  };
  const { locals, signal } = context;
  const run = await withConversation(
    settings,
    session,
    { principal, locals, only: withoutCallers(settings, session), signal, onEvent },
    async (inner) => {
      let turn = inner.conversation.turns.at(-1);
      if (!turn) {
        await inner.conversation.write([
          { ...parentId(sessionGroup(inner.scope)), value: toRecord({ tool }) },
        ]);
        turn = await beginTurn(inner, [{ input: task }]);
      }
      const loop = new Loop(inner, turn);
      return outer ? loop.finishOrLeave() : loop.finish();
    },
  );
  const isPaused = run.status === 'paused';
  if (!journal && isPaused !== !!known) await saveLink(key, isPaused ? link : undefined);
  return run;
}

/** Agents may share a manager, and one that could call itself or its callers might never stop. */
function withoutCallers({ tools }: Settings, session: string): string[] | undefined {
  const all = internalsOf(tools).runtime.registry.all();
  const others = all.filter(
    ({ spec, policy }) => !(policy.isAgent && session.includes(innerPrefix('', spec.name))),
  );
  return others.length < all.length ? others.map(({ spec }) => spec.name) : undefined;
}

function answerOf({ status, text, output, reason, approvals }: AgentRun): unknown {
  if (status === 'completed') return output ?? text;
  if (status === 'paused') throw new SubAgentPause(approvals.map(({ id }) => id));
  throw new ToolError('ESCALATED', `The task was given up unfinished (${reason}). ${text}`, {
    suggestion: 'Part of it may have been done. Tell the user, and offer to hand over to a person.',
  });
}
