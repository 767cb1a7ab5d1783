// Taking back a session's last turn, so that its message can be answered again.
import { awaitedIds } from '../core/result.js';
import { abandonCalls } from './decisions.js';
import { isWithStaff } from './left-requests.js';
import { RepeatedMessageError } from './run.js';
import { withSource, type RunContext } from './run-context.js';
import type { RunStart } from './stored/run-mark.js';
import { openStep, type Opening, type Turn } from './turn.js';
import { callsWithEffects } from './turn-effects.js';

const REGENERATED =
  'The user asked for another answer before anyone decided, so the request was withdrawn.';

/** Gives the fresh turn that stands in this one's place. */
export async function restartTurn(
  context: RunContext,
  turn: Turn,
  opening: Opening,
  start: RunStart,
): Promise<Turn> {
  const last = context.conversation.turns.at(-1)!;
  if (turn !== last)
    throw refusal(last.isLate ? "a task's result has come since" : "it isn't the latest");
  if (turn.escalation?.reason === 'tool') throw refusal('it handed the chat over to a person');
  await refuseEffects(context, turn);
  for (const id of openStep(turn)?.results.flatMap(awaitedIds) ?? [])
    if (await isWithStaff(context, id)) throw refusal('it has asked staff to approve a call');
  await abandonCalls(context, turn, REGENERATED);
  // Someone may have approved a call just before it was withdrawn.
  await refuseEffects(context, turn);
  return context.conversation.replaceTurn(
    turn,
    withSource(context, { ...opening, source: turn.source }),
    start,
  );
}

async function refuseEffects(context: RunContext, turn: Turn): Promise<void> {
  const names = await callsWithEffects(context, turn);
  if (names.length > 0)
    throw refusal(`${names.join(', ')} may have changed something, and could do so again`);
}

function refusal(why: string): RepeatedMessageError {
  return new RepeatedMessageError(`That answer can't be regenerated: ${why}.`);
}
