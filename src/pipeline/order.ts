// In a run's reply, a write doesn't overtake an earlier call on its state or lock that waits for a person.
import type { Outcome } from '../jobs/outcome.js';
import type { Call, Stage, StageCall } from './call.js';
import { stateIdOf } from './locks.js';
import { failed } from './results.js';
import { askKey } from './stop.js';
import { Turns } from './turns.js';

/** It is undefined unless a call that may wait comes before another that it could hold up. */
export function turnsAmong(calls: readonly Call[]): Turns | undefined {
  const sharing = calls.filter(({ tool }) => tool?.spec.state ?? tool?.policy.lock);
  const first = sharing.findIndex(
    ({ tool }) =>
      tool!.job ??
      (tool!.policy.approval || tool!.policy.budgets.some(({ over }) => over === 'approval')),
  );
  if (first < 0 || first === sharing.length - 1) return undefined;
  return new Turns(sharing.slice(first).map(({ position }) => position));
}

/** Tells the later calls what this one works on, and then whether it waits. */
export const takeTurn: Stage = async (given, next) => {
  const { lock } = given.tool.policy;
  const turns = given.batch.turns!;
  const call = { ...given, lockKey: lock && (await askKey(given, 'lock', lock)) };
  turns.declare(call.position, namesUsedBy(call));
  const outcome = await next(call);
  turns.finish(call.position, holdsOthersUp(outcome));
  return outcome;
};

/** It follows the approval, so that a reply's requests are asked for together. */
export const awaitTurn: Stage = async (call, next) => (await heldBack(call)) ?? next(call);

export async function heldBack(call: StageCall): Promise<Outcome | undefined> {
  const { batch, position, tool, inDoubt } = call;
  if (tool.policy.effect === 'read' || inDoubt) return undefined;
  const uses = namesUsedBy(call);
  if (!(await batch.turns?.isBehind(position, uses))) return undefined;
  batch.turns!.declare(position, uses);
  batch.turns!.finish(position, true);
  const result = failed(call, {
    code: 'APPROVAL_REQUIRED',
    message: "This call hasn't run yet: it comes after one that waits for a person's approval.",
    suggestion: "It runs once that is decided. Don't repeat it.",
    waitsItsTurn: true,
  });
  return { status: 'waiting', result };
}

function holdsOthersUp({ status, approvalIds, questionIds }: Outcome): boolean {
  return status === 'waiting' && !!(approvalIds?.length || questionIds?.length);
}

function namesUsedBy(call: StageCall): string[] {
  const state = stateIdOf(call);
  return [
    state && `state ${state.group} ${state.key}`,
    call.lockKey && `lock ${call.lockKey}`,
  ].filter((name) => name !== undefined);
}
