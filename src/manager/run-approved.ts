import { canonicalJson, tryParseJson } from '../core/json.js';
import type { ToolResult } from '../core/result.js';
import { jsonOf } from '../core/serialise.js';
import { providerRefusals } from '../core/tool.js';
import { isRecord } from '../core/types.js';
import {
  principalOf,
  type ApprovalRecord,
  type DecisionRecord,
} from '../effects/approval-records.js';
import { restoreResult } from '../effects/stored-values.js';
import type { ApprovalParent } from '../jobs/parent.js';
import { transition } from '../jobs/transition.js';
import { report, type CallOptions, type Runtime } from '../pipeline/call.js';
import { dispatchFor } from '../pipeline/dispatch.js';
import { openCall } from '../pipeline/find-tool.js';
import { RETRIED_CODES } from '../pipeline/retry.js';
import { save } from '../store/save.js';
import type { Lease } from '../store/store.js';

type Decision = CallOptions & { approve?: boolean; args?: object | string | undefined };

/** An approval whose lock is held. */
interface Held {
  readonly group: string;
  readonly record: DecisionRecord;
  readonly lease: Lease;
  readonly isLost: () => boolean;
  /** Whether the decision is stored already, by a process that died. */
  readonly isReplay: boolean;
}

/** Refusals that a later try may not meet. */
const PASSING = new Set([
  ...RETRIED_CODES,
  'MAX_RETRIES_EXCEEDED',
  'STATE_ERROR',
  'INTERNAL_ERROR',
  'CANCELLED',
  'UNKNOWN_TOOL',
  'BUDGET_EXCEEDED',
]);

/** Runs an approved call. The request stays pending until the method is about to start. */
export async function runApproved(
  runtime: Runtime,
  held: Held,
  action: Partial<Decision>,
): Promise<ToolResult> {
  const { group, lease, isReplay, record: decision } = held;
  const { request, committed } = decision;
  const named = { id: request.toolCallId, name: request.tool };
  const edit = isReplay ? undefined : editOf(request, action.args);
  const parent: ApprovalParent = {
    kind: 'approval',
    key: request.id,
    lease,
    group,
    decision,
    edit,
    earlier: isReplay
      ? {
          outcome: committed && { status: 'done', result: restoreResult(named, committed) },
          mayRun: action.approve !== false && !decision.isWrite,
        }
      : undefined,
  };
  const { locals, signal, onProgress } = action;
  const options = {
    session: request.session,
    principal: principalOf(request),
    locals,
    signal,
    onProgress,
  };
  const input = edit ?? structuredClone(request.input);
  const call = openCall(
    { runtime, options, filter: undefined },
    { ...named, arguments: input },
    options,
    parent,
  );
  const { result, outcome } = await dispatchFor(call);
  // A request for a new approval has been stored as this one's result.
  if (outcome?.status === 'waiting') return result;
  const answer = outcome?.result ?? result;
  const mayPass =
    !answer.success &&
    (!outcome ||
      (outcome.status === 'refused' &&
        (!!edit || PASSING.has(answer.error.code) || providerRefusals.has(outcome.thrown!))));
  // Only a person can try again. What a run takes in is final, since the run goes on from it.
  if (action.approve && mayPass) return result;
  // The call is over, so its result is given even if it can't be stored.
  const ending = transition(
    { ...call, terms: outcome?.terms },
    { type: 'answered', outcome: { status: 'refused', ...outcome, result } },
  );
  const unsaved = await save(runtime.store, ending, [lease], held.isLost);
  if (unsaved) report(call, unsaved.error);
  return result;
}

/** The input for a person's edit, or undefined if they changed nothing. */
function editOf(request: ApprovalRecord, given: Decision['args']): Decision['args'] {
  const args = typeof given === 'string' ? tryParseJson(given) : given;
  if (!isRecord(args)) return given;
  if (canonicalJson(jsonOf(args)) === canonicalJson(request.args)) return undefined;
  const input = typeof request.input === 'string' ? tryParseJson(request.input) : request.input;
  const shown = request.args as Record<string, unknown>;
  if (!isRecord(input)) return given;
  // What the person saw had been transformed, so a field that they left alone mustn't be again.
  const transformed = Object.keys(args).filter((key) => {
    const seen = canonicalJson(shown[key]);
    return (
      Object.hasOwn(input, key) &&
      canonicalJson(input[key]) !== seen &&
      canonicalJson(jsonOf(args[key])) === seen
    );
  });
  if (transformed.length === 0) return given;
  return {
    ...args,
    ...Object.fromEntries(transformed.map((key) => [key, structuredClone(input[key])])),
  };
}
