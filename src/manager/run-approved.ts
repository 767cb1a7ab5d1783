import { isWrite } from '../catalogue/policy.js';
import { canonicalJson, tryParseJson } from '../core/json.js';
import { awaitedApproval, type ToolResult } from '../core/result.js';
import { jsonOf } from '../core/serialise.js';
import { clip } from '../core/text.js';
import { providerRefusals } from '../core/tool.js';
import { isRecord } from '../core/types.js';
import {
  decisionId,
  principalOf,
  type ApprovalRecord,
  type DecisionRecord,
} from '../effects/approval-records.js';
import { removingRequest } from '../effects/shared-requests.js';
import { restoreResult, storeResult } from '../effects/stored-values.js';
import { report, type Runtime } from '../pipeline/call.js';
import { dispatch } from '../pipeline/dispatch.js';
import { openCall } from '../pipeline/find-tool.js';
import type { Journal } from '../pipeline/journal.js';
import { termsOf } from '../pipeline/request-approval.js';
import { failed, thrownFor } from '../pipeline/results.js';
import { RETRIED_CODES } from '../pipeline/retry.js';
import { toRecord } from '../store/records.js';
import { save } from '../store/save.js';
import type { Lease, RecordChange } from '../store/store.js';
import type { Decision } from './decide.js';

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
const SHOWN_CHARS = 2000;

/** Runs an approved call. The request stays pending until the method is about to start. */
export async function runApproved(
  runtime: Runtime,
  held: Held,
  action: Partial<Decision>,
): Promise<ToolResult> {
  const { group, lease, isReplay } = held;
  const { request, by, reason, committed, isWrite: wasWrite } = held.record;
  const named = { id: request.toolCallId, name: request.tool };
  const edit = isReplay ? undefined : editOf(request, action.args);
  let { record } = held;
  const storing = (more: Partial<DecisionRecord> | undefined): RecordChange => ({
    ...decisionId(group, request.id),
    value: more && toRecord({ ...record, ...more }),
  });
  const ending = (result: ToolResult): RecordChange[] => [
    ...(isReplay || journal.notes.started ? [] : removingRequest(group, request)),
    storing({
      result: storeResult(result),
      ...(result.repairs && { repairs: [...result.repairs] }),
    }),
  ];

  const journal: Journal = {
    key: request.id,
    lease,
    approved: { request, by, reason, edit },
    replay: isReplay
      ? {
          committed: committed && restoreResult(named, committed),
          mayRun: action.approve !== false && !wasWrite,
        }
      : undefined,
    starting(call) {
      if (isReplay) return { changes: [], undo: [] };
      record = {
        ...held.record,
        ...(edit && { request: { ...request, ...termsOf(call) } }),
        ...(isWrite(call.tool.policy) && { isWrite: true }),
      };
      return {
        changes: [...removingRequest(group, request), storing({})],
        undo: [...removingRequest(group, request, true), storing(undefined)],
      };
    },
    // A request for a new approval is this one's final result.
    committing: (result) =>
      journal.notes.started ? [storing({ committed: storeResult(result) })] : ending(result),
    notes: {},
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
    journal,
  );
  const result = await dispatch(call, (given) => {
    const { started, repeat } = journal.notes;
    if (edit && repeat) record = { ...record, request: { ...request, ...termsOf(repeat) } };
    return record.request.edited && (started || repeat || isReplay)
      ? tellingOfEdit(given, record.request)
      : given;
  });

  // Middleware may have answered while the stages were still on their way to the method.
  const answer = (await journal.notes.answer) ?? result;
  const { started } = journal.notes;
  if (!started && awaitedApproval(answer) && journal.notes.answer) return result;
  const isRefusal =
    !answer.success &&
    (!journal.notes.answer ||
      !!edit ||
      PASSING.has(answer.error.code) ||
      providerRefusals.has(thrownFor(answer) as object));
  // Only a person can try again. What a run takes in is final, since the run goes on from it.
  if (
    action.approve &&
    isRefusal &&
    !started &&
    !committed &&
    (!isReplay || journal.notes.keyConsulted || !journal.notes.answer)
  )
    return result;
  // The call is over, so its result is given even if it can't be stored.
  const unsaved = await save(runtime.store, ending(result), [lease], held.isLost);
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

/** The model must not report the arguments that it asked for as those that ran. */
function tellingOfEdit(result: ToolResult, { args }: ApprovalRecord): ToolResult {
  const note = `A person changed the arguments before approving. The call was made with: ${clip(JSON.stringify(args), SHOWN_CHARS)}`;
  if (result.success) return { ...result, content: `${result.content}\n[${note}]` };
  const { toolCallId: id, name, repairs, error } = result;
  return failed({ id, name, repairs }, { ...error, message: `${error.message} (${note})` });
}
