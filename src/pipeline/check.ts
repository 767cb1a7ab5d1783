import { isToolError } from '../core/errors.js';
import { resultJsonOf } from '../core/serialise.js';
import type { Json } from '../core/types.js';
import { readState } from '../store/state-codec.js';
import type { Stage, StageCall } from './call.js';
import { stateIdOf } from './locks.js';
import { consultKey } from './once.js';
import { refused } from './results.js';
import { ask, Stop } from './stop.js';

/** Runs the tool's check, which may refuse the call, and passes on what it gave as the preview. */
export const runCheck: Stage = async (call, next) => {
  let preview: Json | undefined;
  try {
    preview = await previewOf(call);
  } catch (error) {
    if (!(error instanceof Stop) || !call.once || call.transaction) throw error;
    // With no lock held, the check may have seen the effect of a call that has since taken the key.
    return consultKey(call, (known) => refused(known, error.result));
  }
  return next({ ...call, preview, earlierPreview: call.transaction ? call.preview : preview });
};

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
