import { isUnrepeatable } from '../catalogue/policy.js';
import type { ToolResult } from '../core/result.js';
import { settling } from '../effects/once-records.js';
import { storeResult } from '../effects/stored-values.js';
import { CodecError } from '../store/codec.js';
import type { RecordChange } from '../store/store.js';
import { report, type Stage, type StageCall } from './call.js';
import { failed, outcomeUnknown } from './results.js';

/** Once the method has returned, saves its state, its receipt and its result in one write. */
export const commit: Stage = async (call, next) => {
  const transaction = call.transaction!;
  const result = await next(call);
  if (!transaction.finished) return result;
  const { sealed } = transaction;
  if ('error' in sealed)
    return stateLost(call, `wasn't saved: ${whyUnstorable(sealed.error)}`, sealed.error);

  const own = call.once ? [...receiptFor(call, result), ...sealed.changes] : sealed.changes;
  const { journal } = call;
  const changes =
    journal && (own.length > 0 || journal.approved) ? [...own, ...journal.committing(result)] : own;
  const unsaved = changes.length > 0 && (await transaction.commit(changes));
  if (!unsaved) return result;

  if (own.length > 0 && !isUnrepeatable(call.tool.policy)) {
    const fate = unsaved.certain ? "wasn't saved" : 'may not have been saved';
    return stateLost(call, `${fate}: the store failed, or the lock was lost`, unsaved.error);
  }
  report(call, unsaved.error);
  // With no state or key to lose, the result is true even though it isn't stored.
  if (own.length === 0) return result;
  return outcomeUnknown(
    call,
    "the tool did run, but its result couldn't be recorded",
    unsaved.error,
  );
};

function receiptFor({ name, once, principal }: StageCall, result: ToolResult): RecordChange[] {
  return settling(once!.group, {
    tool: name,
    key: once!.key,
    principalId: principal?.id ?? null,
    ...once!.fingerprints,
    result: storeResult(result),
  });
}

function whyUnstorable(error: unknown): string {
  if (!(error instanceof CodecError)) return 'reading it threw an exception';
  return `${error.describe('state')}. State holds plain data, Date, Map, Set and BigInt`;
}

function stateLost(call: StageCall, what: string, cause: unknown): ToolResult {
  const message = `The tool did run, but its state ${what}.`;
  report(call, new Error(`${message} (${call.tool.spec.origin})`, { cause }));
  return failed(call, {
    code: 'STATE_ERROR',
    message,
    suggestion: 'Anything that it did outside its state has happened. Check before repeating it.',
    cause,
  });
}
