import type { Parsed } from '../core/parameters.js';
import type { Json } from '../core/types.js';
import { fingerprint } from '../effects/stored-values.js';
import type { Answer, Next, Stage, StageCall } from './call.js';
import { within } from './deadline.js';
import { refusal, refused } from './results.js';
import { callbackFailed } from './stop.js';

/** Parses, repairs and validates the arguments. */
export const parseArguments: Stage = (call, next) => {
  let parsed: Parsed | Promise<Parsed>;
  try {
    parsed = call.tool.spec.parameters.parse(call.arguments, call.batch.runtime.limits);
  } catch (error) {
    return refused(call, callbackFailed(call, error));
  }
  if (!(parsed instanceof Promise)) return proceed(call, parsed, next);
  return within(parsed, call.tool.policy.timeoutMs, call.signal).then(
    (settled) => proceed(call, settled, next),
    (error: unknown) => refused(call, callbackFailed(call, error)),
  );
};

/** Reads stored arguments again. Gives `undefined` unless they come out as they did when they were stored. */
export async function parseStored(
  call: StageCall,
  stored: Json,
  print: string,
): Promise<object | undefined> {
  const { spec, policy } = call.tool;
  const parsing = spec.parameters.parse(structuredClone(stored), call.batch.runtime.limits);
  const parsed = await within(Promise.resolve(parsing), policy.timeoutMs, call.signal);
  return parsed.ok && fingerprint(call.name, parsed.value) === print ? parsed.value : undefined;
}

function proceed(call: StageCall, parsed: Parsed, next: Next): Answer {
  if (!parsed.ok) {
    const { code, message, suggestion } = parsed;
    return refusal(
      call,
      suggestion === undefined ? { code, message } : { code, message, suggestion },
    );
  }
  const repairs = parsed.repairs?.length
    ? [...(call.repairs ?? []), ...parsed.repairs]
    : call.repairs;
  return next({ ...call, args: parsed.value, repairs });
}
