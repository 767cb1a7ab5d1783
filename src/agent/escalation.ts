import { isDeepStrictEqual } from 'node:util';
import type { Settings } from './options.js';
import { askedSteps, failedWith, usageOf, type Escalation, type Step, type Turn } from './turn.js';

const BROKEN_CODES = ['MAX_RETRIES_EXCEEDED', 'OUTCOME_UNKNOWN', 'INTERNAL_ERROR'];
const FAILED_STEPS = 2;
const FLAWED_STEPS = 3;

/** Why an unanswered turn should go to a person, if it should. Its calls must all be settled. */
export function whyEscalate(
  turn: Turn,
  { maxSteps, maxRepeats, maxRunTokens }: Settings,
): Omit<Escalation, 'text'> | undefined {
  const steps = askedSteps(turn);
  const last = steps.at(-1);
  if (!last) return undefined;
  if (endsWith(steps, FAILED_STEPS, allBroken)) {
    const detail = `Every call failed in ${FAILED_STEPS} steps in a row: ${namesOf(last)}.`;
    return { reason: 'tools_failed', detail };
  }
  if (endsWith(steps, FLAWED_STEPS, (step) => step.reply.flaw !== undefined)) {
    const detail = `${FLAWED_STEPS} replies in a row were incomplete. ${last.reply.flaw?.detail}`;
    return { reason: 'model_unavailable', detail };
  }
  if (endsWith(steps, maxRepeats, (step) => repeats(step, last))) {
    const detail = `The same calls gave the same results ${maxRepeats} times: ${namesOf(last)}.`;
    return { reason: 'repeating', detail };
  }
  const tokens = maxRunTokens === Infinity ? 0 : usageOf(turn).totalTokens;
  if (tokens >= maxRunTokens) {
    const detail = `There was no answer after ${tokens} tokens, and the limit is ${maxRunTokens}.`;
    return { reason: 'max_tokens', detail };
  }
  if (steps.length < maxSteps) return undefined;
  return { reason: 'max_steps', detail: `There was no answer by the step limit of ${maxSteps}.` };
}

function endsWith(steps: readonly Step[], count: number, test: (step: Step) => boolean): boolean {
  return steps.length >= count && steps.slice(-count).every(test);
}

function allBroken({ results }: Step): boolean {
  return results.length > 0 && results.every((result) => failedWith(result, BROKEN_CODES));
}

/** Ids, spacing, and the order of keys and of calls don't make a step new. */
function repeats(step: Step, other: Step): boolean {
  const { calls } = step.reply;
  if (calls.length === 0 || calls.length !== other.reply.calls.length) return false;
  const unmatched = new Set(other.reply.calls.keys());
  return calls.every((call, index) => {
    for (const candidate of unmatched) {
      const { name, arguments: args } = other.reply.calls[candidate]!;
      const sameResult = step.results[index]?.content === other.results[candidate]?.content;
      if (sameResult && name === call.name && sameArguments(args, call.arguments)) {
        return unmatched.delete(candidate);
      }
    }
    return false;
  });
}

export function sameArguments(one: string, other: string): boolean {
  if (one === other) return true;
  try {
    return isDeepStrictEqual(JSON.parse(one), JSON.parse(other));
  } catch {
    return false;
  }
}

function namesOf({ results }: Step): string {
  return [...new Set(results.map((result) => result?.name))].join(', ');
}
