import { isToolError } from '../core/errors.js';
import { resultJsonOf } from '../core/serialise.js';
import type { Json } from '../core/types.js';

import type { Outcome } from '../jobs/outcome.js';

import { withLock } from '../store/locks.js';
import { readState } from '../store/state-codec.js';
import type { Next, Stage, StageCall } from './call.js';
import { lockIdOf, stateIdOf } from './locks.js';
import { consultKey } from './once.js';
import { heldBack } from './order.js';
import { refused } from './results.js';
import { PASSING_CODES } from './retry.js';
import { ask, Stop } from './stop.js';

/** Runs the tool's check, which may refuse the call, and passes on what it gave as the preview. */
export const runCheck: Stage = async (call, next) => {
  let preview: Json | undefined;
  try {
    preview = await previewOf(call);
  } catch (error) {
    if (!(error instanceof Stop) || call.transaction) throw error;
    return reconsider(call, error, next);
  }
  return next({ ...call, preview, earlierPreview: call.transaction ? call.preview : preview });
};

/** With no lock held, the check may have seen another call's work half done, or not yet begun. */
async function reconsider(given: StageCall, refusal: Stop, next: Next): Promise<Outcome> {
  const { batch, tool, signal } = given;
  const isVerdict = !refusal.result.success && !PASSING_CODES.has(refusal.result.error.code);
  const call = { ...given, lockKey: isVerdict ? await lockKeyWithoutPreview(given) : undefined };
  const held = isVerdict && (await heldBack(call));
  if (held) return held;
  let { result } = refusal;
  if (call.lockKey) {
    const lock = lockIdOf(call, call.lockKey);
    const again = await withLock(batch.runtime.store, lock, () => previewOf(given), {
      signal,
    }).then(
      (preview) => ({ preview }),
      (error: unknown) => (error instanceof Stop ? error : Promise.reject(error)),
    );
    if ('preview' in again) return next({ ...given, ...again, earlierPreview: again.preview });
    result = again.result;
  }
  // That other call may have had the same `once` key.
  return tool.policy.once
    ? consultKey(given, (known) => refused(known, result))
    : refused(given, result);
}

/** A callback that reads the preview has no key to give for a call that the check has refused. */
async function lockKeyWithoutPreview(call: StageCall): Promise<string | undefined> {
  const { lock } = call.tool.policy;
  if (!lock) return undefined;
  const key = await ask(call, async (args, context): Promise<unknown> => {
    try {
      return await lock(args, context);
    } catch {
      return undefined;
    }
  });
  return ['string', 'number', 'bigint'].includes(typeof key) ? String(key) : undefined;
}

export async function previewOf(call: StageCall): Promise<Json | undefined> {
  const { check, timeoutMs } = call.tool.policy;
  return ask(
    call,
    async (args, context) => {
      const given = await check!(args, context);
      if (isToolError(given)) throw given;
      return given === undefined ? undefined : resultJsonOf(given);
    },
    { timeoutMs, state: await stateCopy(call) },
  );
}

/** A copy that is never saved, of the state as the earlier calls of this process leave it. */
async function stateCopy(call: StageCall): Promise<object | undefined> {
  const { state } = call.tool.spec;
  if (!state) return undefined;
  if (call.transaction) return readState(state, call.transaction.storedState).value;
  await call.queue?.awaitTurn(call.signal);
  return readState(state, await call.batch.runtime.store.read(stateIdOf(call)!)).value;
}
