import { isUnrepeatable } from '../catalogue/policy.js';
import type { Outcome } from '../jobs/outcome.js';
import { transition } from '../jobs/transition.js';
import { CodecError } from '../store/codec.js';
import { report, type Stage, type StageCall } from './call.js';
import { notingKeptState } from './harmless.js';
import { failed, outcomeUnknown } from './results.js';

/** Once the method has returned, saves its state, its receipt and its result in one write. */
export const commit: Stage = async (call, next) => {
  const outcome = notingKeptState(call, await next(call));
  const { status, state } = outcome;
  if (status !== 'done') return outcome;
  if (state && 'unstorable' in state)
    return stateLost(call, `wasn't saved: ${whyUnstorable(state.unstorable)}`, state.unstorable);

  const hasOwn = !!(state || call.once);
  if (!hasOwn && (!call.parent || call.parent.kind === 'run')) return outcome;
  const changes = transition(call, { type: 'ended', outcome });
  if (state) changes.push(state);
  const unsaved = await call.transaction!.commit(changes);
  if (!unsaved) return outcome;

  if (hasOwn && !isUnrepeatable(call.tool.policy)) {
    const fate = unsaved.certain ? "wasn't saved" : 'may not have been saved';
    return stateLost(call, `${fate}: the store failed, or the lock was lost`, unsaved.error);
  }
  report(call, unsaved.error);
  // With no state or key to lose, the result is true even though it isn't stored.
  if (!hasOwn) return outcome;
  const why = "the tool did run, but its result couldn't be recorded";
  return { status: 'done', result: outcomeUnknown(call, why, unsaved.error) };
};

function whyUnstorable(error: unknown): string {
  if (!(error instanceof CodecError)) return 'reading it threw an exception';
  return `${error.describe('state')}. State holds plain data, Date, Map, Set and BigInt`;
}

function stateLost(call: StageCall, what: string, cause: unknown): Outcome {
  const message = `The tool did run, but its state ${what}.`;
  report(call, new Error(`${message} (${call.tool.spec.origin})`, { cause }));
  const result = failed(call, {
    code: 'STATE_ERROR',
    message,
    suggestion: 'Anything that it did outside its state has happened. Check before repeating it.',
    cause,
  });
  return { status: 'done', result };
}
