// Whether a turn has had its last step.
import type { ArgumentLimits } from '../core/parameters.js';
import { answerIn } from './final-answer.js';
import { hasWrittenAnswer, isFinal, type Turn } from './turn.js';

/** The words with which a turn has been answered, if it has. */
export function finalText({ steps, ending, appended }: Turn): string | undefined {
  const reply = steps.at(-1)?.reply;
  if (reply) return ending ?? (isFinal(reply) ? reply.text : undefined);
  const last = appended?.findLast(({ role }) => role !== 'note');
  return last?.role === 'assistant' ? last.content : undefined;
}

export async function hasEnded(turn: Turn, limits: ArgumentLimits): Promise<boolean> {
  if (turn.stopped || turn.escalation || finalText(turn) !== undefined) return true;
  const step = turn.steps.at(-1);
  return !!step && (hasWrittenAnswer(step.reply) || !!(await answerIn(step, undefined, limits)));
}
