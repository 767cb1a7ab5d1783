// The ways in which the calls of a turn's last step get their results.
import type { ToolFailure, ToolResult } from '../core/result.js';
import { internalsOf } from '../manager/internals.js';
import { failed } from '../manager/results.js';
import type { RunContext } from './run-context.js';
import { awaitedApproval, type Step, type Turn } from './turn.js';

const SUPERSEDED = 'The user sent a new message before anyone decided.';
const NOT_FINISHED: ToolFailure = {
  code: 'CANCELLED',
  message: 'The run was interrupted before this call finished.',
};
const MAY_HAVE_RUN: ToolFailure = {
  code: 'OUTCOME_UNKNOWN',
  message: 'The run was interrupted during this call, so it may or may not have taken effect.',
  suggestion: 'Check whether it did before you repeat it.',
};

/** Runs the calls that have no result, and stores each result as it comes. */
export async function runCalls(
  context: RunContext,
  turn: Turn,
  afterCrash: boolean,
): Promise<void> {
  const { settings, conversation, scope, only, signal, emit } = context;
  const step = turn.steps.at(-1);
  if (!step?.results.includes(undefined)) return;
  const open = [...step.reply.calls.entries()].filter(([index]) => !step.results[index]);
  for (const [, call] of open) emit({ type: 'call', call: { ...call } });

  const writes: Promise<void>[] = [];
  const writeErrors: unknown[] = [];
  await internalsOf(settings.tools).callTools(
    open.map(([, { id, name, arguments: args }]) => ({ id, function: { name, arguments: args } })),
    {
      ...scope,
      only,
      signal,
      interruptedAt: afterCrash ? step.reply.at : undefined,
      onProgress: (progress) => emit({ type: 'progress', progress }),
      onResult: (result, index) => {
        const write = conversation.setResult(turn, open[index]![0], result);
        writes.push(write.catch((error: unknown) => void writeErrors.push(error)));
        emit({ type: 'result', result });
      },
    },
  );
  await Promise.all(writes);
  if (writeErrors.length > 0) throw writeErrors[0];
}

/** Puts each decided result in the place of the call that waited for it. */
export async function collectDecisions(context: RunContext, turn: Turn): Promise<void> {
  const internals = internalsOf(context.settings.tools);
  for (const [index, waiting] of turn.steps.at(-1)?.results.entries() ?? []) {
    const approvalId = awaitedApproval(waiting);
    const decided = approvalId && (await internals.decisionOf(approvalId, context.signal));
    if (!decided) continue;
    const result = { ...decided, toolCallId: waiting!.toolCallId, name: waiting!.name };
    await context.conversation.setResult(turn, index, result);
    context.emit({ type: 'result', result });
  }
}

/** Closes the calls of a turn that a new message supersedes. Nothing more of that turn runs. */
export async function abandonCalls(context: RunContext, turn: Turn): Promise<void> {
  const step = turn.steps.at(-1);
  if (!step) return;
  if (step.results.includes(undefined)) await denyUnrecorded(context, step);
  for (const [index, call] of step.reply.calls.entries()) {
    const approvalId = awaitedApproval(step.results[index]);
    if (step.results[index] && !approvalId) continue;
    const result = approvalId
      ? await deny(context, approvalId)
      : failed(call, onlyReads(context, call.name) ? NOT_FINISHED : MAY_HAVE_RUN);
    await context.conversation.setResult(turn, index, { ...result, toolCallId: call.id });
  }
}

/** A crash can come between asking for an approval and storing that in the conversation. */
async function denyUnrecorded(context: RunContext, { reply, results }: Step): Promise<void> {
  const names = reply.calls.filter((_, index) => !results[index]).map((call) => call.name);
  for (const { id, tool } of await context.settings.tools.pendingApprovals(context.scope)) {
    if (names.includes(tool)) await deny(context, id);
  }
}

/** If someone has decided already, or does so meanwhile, their decision's result stands. */
async function deny({ settings: { tools }, signal }: RunContext, id: string): Promise<ToolResult> {
  const decided = await internalsOf(tools).decisionOf(id, signal);
  return decided ?? tools.decide(id, { approve: false, reason: SUPERSEDED });
}

function onlyReads({ settings }: RunContext, name: string): boolean {
  const tools = internalsOf(settings.tools).tools();
  return tools.some(({ spec, policy }) => spec.name === name && policy.effect === 'read');
}
