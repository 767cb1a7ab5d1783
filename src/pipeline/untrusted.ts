// The guard on untrusted text: a source marks its session, and the mark limits the calls that follow.
import { ruleAfterUntrusted } from '../core/may-ask.js';
import { sessionGroup } from '../core/scope.js';
import { jsonOf } from '../core/serialise.js';
import { standsWhole } from '../core/stands-whole.js';
import type { Json } from '../core/types.js';
import { readUntrusted } from '../effects/untrusted-mark.js';
import { userTexts } from '../effects/user-messages.js';
import type { Stage, StageCall } from './call.js';
import { callChain, marksOf, markSessions, replyOf } from './marks.js';
import { refusal } from './results.js';

/** A shorter value could stand in a message by chance. */
const SHORTEST_VALUE = 5;

/** Refuses a call in a marked session, or says why a person must approve it. */
export const guardCall: Stage = async (call, next) => {
  const step = call.batch.lineage?.step;
  if (step && (step.isUndo || !(step.byModel || step.isGuarded))) return next(call);
  const marks = await marksOf(call);
  // A child's arguments may come from what an earlier child has read.
  const reply = step ? undefined : replyOf(call);
  if (marks.every(({ replies }) => reply !== undefined && replies.includes(reply)))
    return next(call);

  const rule = ruleAfterUntrusted(call.tool);
  if (rule === 'refuse') {
    return refusal(call, {
      code: 'FORBIDDEN',
      message: `${call.name} can't be used in this conversation, which has read text that a stranger could have written.`,
      suggestion:
        "Don't repeat the call. If the user wants it, they can ask in a new conversation.",
    });
  }
  const unvouched = typeof rule === 'object' ? await unvouchedAmong(call, rule.trusted) : undefined;
  if (unvouched?.length === 0) return next(call);
  const untrusted = [...new Set(marks.flatMap(({ sources }) => sources))];
  return next({ ...call, suspicion: { untrusted, ...(unvouched && { unvouched }) } });
};

/**
 * The mark comes just before the tool's code, which includes its check. So no result, error, preview
 * or question can outrun it, and a call that is refused earlier leaves none.
 */
export const markSource: Stage = async (call, next) => {
  const mark = (): Promise<void> => markSessions(call, { sources: [call.name] });
  if (!call.batch.options.askOnly) return mark().then(() => next(call));
  // A call that is only asked about is made again, and mustn't find its own mark then.
  const outcome = await next(call);
  if (outcome.result.success || outcome.result.error.code !== 'CANCELLED') await mark();
  return outcome;
};

/** A source's receipt marks the session that it answers. A job's passes on the mark of the session in which it ran. */
export const markFromReceipt: Stage = async (call, next) => {
  const outcome = await next(call);
  const { isRepeat, result } = outcome;
  if (!isRepeat || (!result.success && result.error.code === 'ALREADY_DONE')) return outcome;
  const mark = call.tool.policy.source
    ? { sources: [call.name] }
    : await readUntrusted({ store: call.batch.runtime.store, group: call.once!.group });
  if (mark) await markSessions(call, mark);
  return outcome;
};

/** The arguments with a value that doesn't stand whole in any message of the root session's user. */
async function unvouchedAmong(call: StageCall, names: readonly string[]): Promise<string[]> {
  const args = new Map(Object.entries(jsonOf(call.args) as Record<string, Json>));
  const values = new Map(names.map((name) => [name, valuesIn(args.get(name))]));
  const missing = new Set([...values.values()].flatMap((each) => each ?? []));
  const { runtime, options, lineage } = callChain(call)[0]!.batch;
  // The session of delegated work has no user.
  if (missing.size > 0 && !lineage?.owner) {
    for await (const texts of userTexts(runtime.store, sessionGroup(options))) {
      for (const value of missing)
        if (texts.some((text) => standsWhole(value, text))) missing.delete(value);
      if (missing.size === 0) break;
    }
  }
  return [...values].flatMap(([name, each]) =>
    each?.every((value) => !missing.has(value)) ? [] : name,
  );
}

/** The texts that the user must have written, or `undefined` if no message can vouch for the argument. */
function valuesIn(argument: Json | undefined): string[] | undefined {
  const items = ([argument] as unknown[]).flat(Infinity);
  const texts = items.flatMap((item) =>
    typeof item === 'string' || typeof item === 'number' ? String(item) : [],
  );
  const counts = (text: string): boolean => Array.from(text.trim()).length >= SHORTEST_VALUE;
  return texts.length > 0 && texts.length === items.length && texts.every(counts)
    ? texts
    : undefined;
}
