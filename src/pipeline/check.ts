import { isToolError } from '../core/errors.js';
import { jsonOf } from '../core/serialise.js';
import { readState } from '../store/state-codec.js';
import type { Stage, StageCall } from './call.js';
import { stateId } from './locks.js';
import { ask } from './stop.js';

/** Runs the tool's check, which may refuse the call, and passes on what it gave as the preview. */
export const runCheck: Stage = async (call, next) => {
  const { check, timeoutMs } = call.tool.policy;
  const preview = await ask(
    call,
    async (args, context) => {
      const given = await check!(args, context);
      if (isToolError(given)) throw given;
      return given === undefined ? undefined : jsonOf(given);
    },
    { timeoutMs, state: await stateCopy(call) },
  );
  return next({ ...call, preview, earlierPreview: call.transaction ? call.preview : preview });
};

/** A copy that is never saved, of the state as the earlier calls of this process leave it. */
async function stateCopy(call: StageCall): Promise<object | undefined> {
  const { state } = call.tool.spec;
  if (!state) return undefined;
  if (call.transaction) return readState(state, call.transaction.storedState).value;
  await call.queue?.awaitTurn(call.signal);
  return readState(state, await call.batch.runtime.store.read(stateId(call, state.key))).value;
}
