// A job's `sleep`: a step that is only a stored time.
import { LATEST_DATE } from '../../core/limits.js';
import { cancelled, failed, succeeded } from '../../pipeline/results.js';
import { redacted } from '../../pipeline/secrets.js';
import type { Work } from './work.js';
import type { StepLog } from './step-log.js';

export function sleepWork({ call }: StepLog, name: string, ms: number): Work {
  const { sleepMs } = call.batch.runtime.limits;
  const advance: Work['advance'] = async (step, isNew, withdrawal) => {
    if (isNew && ms > sleepMs) {
      const message = `The task can't wait for ${ms} ms at its step ${JSON.stringify(redacted(call, name))}: \`limits.sleepMs\` is ${sleepMs}.`;
      return { status: 'refused', result: failed(call, { code: 'LIMIT_EXCEEDED', message }) };
    }
    const wakeAt =
      step.outcome?.wakeAt ?? Math.min(step.startedAt + Math.max(Math.ceil(ms), 0), LATEST_DATE);
    const result = succeeded(call, undefined);
    if (wakeAt <= Date.now()) return { status: 'done', result, endedAt: wakeAt };
    if (withdrawal) return { status: 'refused', result: cancelled(call) };
    return { status: 'waiting', result, wakeAt };
  };
  return { name, kind: 'sleep', effect: 'read', undo: undefined, advance };
}
