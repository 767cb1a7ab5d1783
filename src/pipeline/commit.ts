import { isUnrepeatable } from '../catalogue/policy.js';
import type { Outcome } from '../jobs/outcome.js';
import { transition } from '../jobs/transition.js';
import { CodecError } from '../store/codec.js';
import type { Unsaved } from '../store/save.js';
import { namingSession } from '../store/session-names.js';
import { report, type Stage, type StageCall } from './call.js';
import { notingKeptState } from './harmless.js';
import { failed, outcomeUnknown } from './results.js';
import { redacted } from './secrets.js';
import { logAlone } from './topic.js';

/** Once the method has returned, saves its state, its receipt and its result in one write. */
export const commit: Stage = async (call, next) => {
  const outcome = notingKeptState(call, await next(call));
  const { status, state } = outcome;
  if (status !== 'done') return outcome;
  if (state && 'unstorable' in state)
    return uncommitted(
      call,
      stateLost(call, `wasn't saved: ${whyUnstorable(call, state.unstorable)}`, state.unstorable),
    );

  const hasOwn = !!(state || call.once);
  if (!hasOwn && !call.topic && (!call.parent || call.parent.kind === 'run')) return outcome;
  const changes = transition(call, { type: 'ended', outcome });
  if (state) changes.push(state, ...namingSession(state.group, call));
  const unsaved = await call.transaction!.commit(changes);
  if (!unsaved) return outcome;
  const told = notSaved(call, outcome, unsaved, hasOwn);
  return unsaved.certain ? uncommitted(call, told) : told;
};

/** The method did return. A `once` key is left with its claim, and so is unknown. */
async function uncommitted(call: StageCall, outcome: Outcome): Promise<Outcome> {
  await logAlone(call, call.once ? { ...outcome, status: 'unknown' } : outcome);
  return outcome;
}

function notSaved(call: StageCall, outcome: Outcome, unsaved: Unsaved, hasOwn: boolean): Outcome {
  if (hasOwn && !isUnrepeatable(call.tool.policy)) {
    const fate = unsaved.certain ? "wasn't saved" : 'may not have been saved';
    return stateLost(call, `${fate}: the store failed, or the lock was lost`, unsaved.error);
  }
  report(call, unsaved.error);
  // With no state or key to lose, the result is true even though it isn't stored.
  if (!hasOwn) return outcome;
  const why = "the tool did run, but its result couldn't be recorded";
  return { status: 'done', result: outcomeUnknown(call, why, unsaved.error) };
}

function whyUnstorable(call: StageCall, error: unknown): string {
  if (!(error instanceof CodecError)) return 'reading it threw an exception';
  return `${redacted(call, error.describe('state'))}. State holds plain data, Date, Map, Set and BigInt`;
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
