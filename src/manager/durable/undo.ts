// Takes back a failed or cancelled job's steps, latest first.
import type { StepContext, Undo } from '../../core/durable.js';
import { isToolError } from '../../core/errors.js';
import { restoreOutcome, storeOutcome } from '../../jobs/outcome.js';
import {
  hasHappened,
  idempotencyKeyOfStep,
  stepId,
  type StepRecord,
} from '../../jobs/step-records.js';
import { report } from '../../pipeline/call.js';
import { pause } from '../../pipeline/deadline.js';
import { failed, succeeded } from '../../pipeline/results.js';
import { delayAfter, RETRIED_CODES } from '../../pipeline/retry.js';
import { decode } from '../../store/codec.js';
import { asUndo } from './context.js';
import { Replay } from './replay.js';
import type { Ending } from './work.js';
import type { StepLog } from './step-log.js';

/** Gives the steps that remain done, earliest first, or else why undoing can't end in this pass. */
export async function undoSteps(log: StepLog, method: Replay): Promise<StepRecord[] | Ending> {
  const undoOf = ({ id }: StepRecord): Undo<unknown> | undefined =>
    method.reached.get(id)?.work.undo as Undo<unknown> | undefined;
  const remaining = [...log.steps.values()]
    .filter(
      (step) =>
        method.reached.has(step.id) &&
        hasHappened(step) &&
        (step.effect !== 'read' || undoOf(step)),
    )
    .sort((a, b) => a.order! - b.order!);
  for (let step = remaining.at(-1); step; step = remaining.at(-1)) {
    // The undo of a whole task can't take back a part of it.
    const undo = step.outcome!.isPartial ? undefined : undoOf(step);
    const undone = undo && (await undoStep(log, step, undo));
    if (!undone) break;
    if (undone !== true) return undone;
    remaining.pop();
  }
  return remaining;
}

async function undoStep(
  log: StepLog,
  step: StepRecord,
  undo: Undo<unknown>,
): Promise<boolean | Ending> {
  const { call } = log;
  const { name } = step;
  const id = stepId(call.job.id, { name, kind: 'undo' });
  const earlier = log.steps.get(id);
  if (earlier) return hasHappened(earlier);

  const startedAt = Date.now();
  const ending = await runUndo(log, step, (signal) => {
    const { result, hidden } = restoreOutcome(call, step.outcome!);
    const context: StepContext = { idempotencyKey: idempotencyKeyOfStep(id), signal };
    return undo(
      result.success ? result.data : hidden === undefined ? undefined : decode(hidden),
      context,
    );
  });
  if (ending.type !== 'returned' && ending.type !== 'threw') return ending;
  const isUndone = ending.type === 'returned';
  if (!isUndone)
    report(
      call,
      new Error(`${call.tool.spec.origin}: the undo of the step ${JSON.stringify(name)} failed.`, {
        cause: ending.error,
      }),
    );
  const outcome = storeOutcome(
    isUndone
      ? { status: 'done', result: succeeded(call, undefined) }
      : {
          status: 'failed',
          result: failed(call, { code: 'INTERNAL_ERROR', message: 'The undo failed.' }),
        },
  );
  const [position, order] = [log.nextPosition(), log.nextOrder()];
  await log.save(
    {
      id,
      name,
      kind: 'undo',
      effect: 'idempotent',
      hasUndo: false,
      startedAt,
      gapMs: 0,
      position,
      order,
      phase: 'finished',
      outcome,
    },
    isUndone ? log.logging(step, { event: 'undone' }) : [],
  );
  return isUndone;
}

/** It is retried as an idempotent step is, unless it has made calls, which have their own retries. */
async function runUndo(
  log: StepLog,
  { name }: StepRecord,
  undo: (signal: AbortSignal) => unknown,
): Promise<Ending> {
  const { tool, job } = log.call;
  for (let attempt = 1; ; attempt++) {
    if (log.interruption) return { type: 'interrupted' };
    const replay = new Replay(log, name);
    const timeout = new AbortController();
    const ending = await replay.run(() =>
      asUndo(log, replay, () => undo(AbortSignal.any([timeout.signal, job.lost]))),
    );
    if (ending.type !== 'threw') return ending;
    timeout.abort(ending.error);
    const { retry } = tool.policy;
    const mayPass =
      isToolError(ending.error) &&
      RETRIED_CODES.has(ending.error.code) &&
      replay.reached.size === 0;
    if (!mayPass || !retry || attempt > retry.retries) return ending;
    await pause(delayAfter(attempt, retry), job.lost);
  }
}
