// A job's `step`: a function that goes through the pipeline's retry and timeout, and is remembered.
import type { StepContext, StepSettings } from '../../core/durable.js';
import { isToolError } from '../../core/errors.js';
import type { ToolSpec } from '../../core/tool.js';
import type { Outcome } from '../../jobs/outcome.js';
import { idempotencyKeyOfStep, type StepRecord } from '../../jobs/step-records.js';
import { runAttempt } from '../../pipeline/attempt.js';
import { report, type StageCall } from '../../pipeline/call.js';
import type { JobCall } from '../../pipeline/job.js';
import { failed, interrupted } from '../../pipeline/results.js';
import { redacted } from '../../pipeline/secrets.js';
import { retry } from '../../pipeline/retry.js';
import { CodecError, decode, Encoder } from '../../store/codec.js';
import type { Work } from './work.js';
import type { StepLog } from './step-log.js';

type Run = (context: StepContext) => unknown;

export function stepWork(
  log: StepLog,
  name: string,
  run: Run,
  { effect = 'write', undo }: StepSettings<never>,
): Work {
  const advance: Work['advance'] = async (step, isNew) => {
    if (step.phase === 'unknown' || (!isNew && (step.effect === 'write' || effect === 'write')))
      return interrupted(log.call);
    if (isNew && effect !== 'read') await log.save(step);
    return runStep(log.call, step, run);
  };
  return { name, kind: 'step', effect, undo, advance };
}

async function runStep(job: JobCall, { id, name, effect }: StepRecord, run: Run): Promise<Outcome> {
  const { spec, policy } = job.tool;
  const idempotencyKey = idempotencyKeyOfStep(id);
  // A box keeps the value from being written out for a model.
  const attempt: ToolSpec['run'] = async (_args, _state, context) => {
    const value = await run({
      idempotencyKey,
      get signal(): AbortSignal {
        return context!.signal;
      },
    });
    return isToolError(value) ? value : { value: () => value };
  };
  const call: StageCall = {
    ...job,
    tool: {
      ...job.tool,
      spec: {
        ...spec,
        returns: undefined,
        serialise: undefined,
        open: undefined,
        usesContext: true,
        run: spec.wrapStep?.(attempt) ?? attempt,
      },
      policy: { ...policy, effect, once: undefined },
      arounds: [],
    },
    signal: job.job.lost,
    transaction: undefined,
    beforeRetry: undefined,
    repairs: undefined,
  };
  const outcome = await (effect !== 'write' && policy.retry
    ? retry(call, runAttempt)
    : runAttempt(call));
  if (!outcome.result.success) return outcome;
  try {
    const encoder = new Encoder(job.batch.runtime.limits.stateBytes);
    const tree = encoder.encode((outcome.result.data as { value(): unknown }).value());
    encoder.checkSize(tree);
    return { status: 'done', result: { ...outcome.result, content: '', data: decode(tree) } };
  } catch (cause) {
    const why =
      cause instanceof CodecError
        ? cause.describe('its value')
        : 'reading its value threw an exception';
    const message = `The step ${JSON.stringify(redacted(call, name))} did run, but can't be stored: ${redacted(call, why)}.`;
    report(
      job,
      new Error(`${spec.origin}: ${message} Return plain data, Date, Map, Set or BigInt.`, {
        cause,
      }),
    );
    return { status: 'done', result: failed(call, { code: 'INVALID_RESULT', message }) };
  }
}
