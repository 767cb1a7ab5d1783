// Stored arguments are JSON, but a tool gets what its own parser makes, such as a class's instance.
import type { Json } from '../core/types.js';
import { fingerprint } from '../effects/stored-values.js';
import type { StageCall } from './call.js';
import { within } from './deadline.js';

/** The arguments as they were when they were stored, or `undefined` if the tool no longer gives them. */
export async function restoreArguments(
  call: StageCall,
  { input, args }: { input?: Json | undefined; args: Json },
): Promise<object | undefined> {
  const { spec, policy } = call.tool;
  const print = fingerprint(call.name, args);
  // A default such as the current time comes out anew, so the stored arguments may serve as the input.
  for (const stored of input === undefined ? [args] : [input, args]) {
    const parsing = spec.parameters.parse(structuredClone(stored), call.batch.runtime.limits);
    const parsed = await within(Promise.resolve(parsing), policy.timeoutMs, call.signal);
    if (parsed.ok && fingerprint(call.name, parsed.value) === print) return parsed.value;
  }
  return undefined;
}
