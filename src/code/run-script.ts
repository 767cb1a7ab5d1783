// The method of `run_script`: each call that the script makes is a child of its job.
import { setImmediate } from 'node:timers/promises';
import { ToolError, type DurableContext } from '../index.js';
import type { Call, Delivery } from './messages.js';
import type { Sandbox } from './threads.js';

/** The host does other work between calls with more characters than this. */
const LARGE_ARGUMENTS = 4096;

/** The `data` of `run_script`. */
export interface ScriptResult {
  /** What the script returned, as JSON. It is `null` if the script returned nothing. */
  value: unknown;
  /** A line for each `console.log`. */
  logs: string[];
}

/** The job hands out results in one order in every pass, and the script gets them in that order. */
export async function runScript(sandbox: Sandbox, context: DurableContext): Promise<ScriptResult> {
  const arrived: Delivery[] = [];
  let wake = (): void => {};

  const makeCall = ([call, tool, json]: Call): void => {
    const deliver = (isSuccess: boolean, value: unknown): void => {
      arrived.push([call, isSuccess, JSON.stringify(value)]);
      wake();
    };
    context.call(`call ${call + 1}`, tool, JSON.parse(json) as object, { byModel: true }).then(
      (data) => deliver(true, data),
      ({ code, message, suggestion }: ToolError) => deliver(false, { code, message, suggestion }),
    );
  };

  for (;;) {
    const turn = sandbox.run(arrived.splice(0), context.isReplaying());
    const { calls, end } = await context.busy(turn);
    for (const call of calls) {
      // No call starts once the script has failed, but a replay must reach those that did.
      if (end && !context.isReplaying()) break;
      if (call[2].length > LARGE_ARGUMENTS) await context.busy(setImmediate());
      makeCall(call);
    }
    if (end && 'json' in end) return { value: JSON.parse(end.json), logs: end.logs };
    if (end) throw new ToolError(end.code, end.message, end);
    if (arrived.length === 0) await new Promise<void>((resolve) => (wake = resolve));
  }
}
