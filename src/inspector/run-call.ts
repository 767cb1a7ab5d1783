import { latestApproval, ownApproval } from '../core/result.js';
import type {
  Approval,
  CallOptions,
  Decision,
  Job,
  Scope,
  ToolManager,
  ToolResult,
} from '../index.js';
import type { CallLog } from './call-log.js';
import { decidedView } from './decided.js';
import { outcomeOf, outcomeOfThrow, type Outcome } from './outcome-view.js';
import type { CallView, JobAction } from './page/protocol.js';
import { stateView } from './state-view.js';
import { findTool } from './tool-views.js';
import { watchingOne } from './watch-calls.js';

/** A call that runs in the background. */
export interface Started {
  id: number;
  ended: Promise<void>;
}

interface Call {
  tool: string;
  text: string;
  scope: Scope;
  jobAction?: JobAction;
  run(
    options: Pick<CallOptions, 'locals' | 'signal' | 'onProgress'>,
    id: number,
  ): Promise<ToolResult>;
  /** What else to show once it has run. */
  after?(outcome: Outcome, wasDispatched: boolean): Promise<Partial<CallView>>;
}

export function startCall(
  log: CallLog,
  manager: ToolManager,
  tool: string,
  text: string,
  scope: Scope,
): Started {
  return start(log, manager, {
    tool,
    text,
    scope,
    async run(options, id) {
      const call = { id: `inspector_${id}`, function: { name: tool, arguments: text } };
      return (await manager.callTools([call], { ...scope, ...options }))[0]!;
    },
  });
}

export function startDecision(
  log: CallLog,
  manager: ToolManager,
  approval: Approval,
  decision: Decision & { args: string | undefined },
): Started {
  const { id, tool, args, session, principal } = approval;
  return start(log, manager, {
    tool,
    text: decision.args ?? JSON.stringify(args, undefined, 2),
    scope: { session, principal },
    async run(options) {
      const result = await manager.decide(id, { ...decision, ...options });
      // Someone else's edit may have replaced the request with one that has run since.
      return (ownApproval(result) && (await latestApproval(manager, id))?.result) || result;
    },
    after: (outcome, wasDispatched) =>
      decidedView(manager, { asked: approval, decision, outcome, wasDispatched }),
  });
}

/** A resumed job gets no signal: it may be someone else's, and stopping the inspector would undo it. */
export function startJobAction(
  log: CallLog,
  manager: ToolManager,
  { id, tool, args, session, principal }: Job,
  jobAction: JobAction,
): Started {
  return start(log, manager, {
    tool,
    text: JSON.stringify(args, undefined, 2),
    scope: { session, principal },
    jobAction,
    run: ({ locals, onProgress }) =>
      jobAction === 'resume'
        ? manager.resumeJob(id, { locals, onProgress })
        : manager.cancelJob(id, { locals }),
  });
}

/** The manager gets the call at once, so a reload that closes it waits for the call. */
function start(log: CallLog, manager: ToolManager, call: Call): Started {
  const tool = findTool(manager, call.tool);
  const state = tool?.state && stateView(tool.state.key, '', '');
  const controller = new AbortController();
  const { signal } = controller;
  const row = log.open(
    { tool: call.tool, arguments: call.text, state, jobAction: call.jobAction },
    call.scope,
    controller,
  );
  const ended = call
    .run(
      { signal, locals: watchingOne(row), onProgress: (update) => row.showProgress(update) },
      row.view.id,
    )
    .then(
      (result) => outcomeOf(result, tool, call.scope.principal),
      (error: unknown) => outcomeOfThrow(error, signal),
    )
    .then(async (outcome) =>
      row.end(outcome, await call.after?.(outcome, row.wasDispatched).catch(() => undefined)),
    );
  return { id: row.view.id, ended };
}
