import type { Parsed } from '../core/parameters.js';
import type { Answer, Next, Stage, StageCall } from './call.js';
import { within } from './deadline.js';
import { refusal, refused } from './results.js';
import { redacted } from './secrets.js';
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

function proceed(call: StageCall, parsed: Parsed, next: Next): Answer {
  const repairs = parsed.repairs?.length
    ? [...(call.repairs ?? []), ...parsed.repairs.map((line) => redacted(call, line))]
    : call.repairs;
  if (!parsed.ok) {
    const { code, suggestion } = parsed;
    // In text that can't be read, there is no telling which part is masked.
    const mayQuote = code === 'INVALID_JSON' && call.tool.policy.mask;
    const message = mayQuote
      ? 'The arguments are not valid JSON, or were cut off.'
      : redacted(call, parsed.message);
    return refusal(
      { ...call, repairs },
      suggestion === undefined
        ? { code, message }
        : { code, message, suggestion: redacted(call, suggestion) },
    );
  }
  return next({ ...call, args: parsed.value, repairs });
}
