// A class's or a Standard Schema's rules exist only in the method that asks. To check an answer, the
// method is replayed up to its question. That isn't a pass: it takes no lock and starts no step.
import type { Locals } from '../../core/context.js';
import type { Parameters } from '../../core/parameters.js';
import { readJob, type HeldJob } from '../../jobs/job-records.js';
import type { QuestionRecord } from '../../jobs/question-records.js';
import { readSteps } from '../../jobs/step-records.js';
import { runAttempt } from '../../pipeline/attempt.js';
import type { Runtime } from '../../pipeline/call.js';
import { argumentsOf, type JobCall } from '../../pipeline/job.js';
import { ask } from '../../pipeline/stop.js';
import { callFor } from '../jobs.js';
import { durableFields, withScopes } from './context.js';
import { Replay } from './replay.js';
import { StepLog } from './step-log.js';

const LONGEST_MS = 10_000;

/** The parser of a question's answer, or `undefined` if the method doesn't get that far here. */
export async function findRules(
  runtime: Runtime,
  { jobId, stepId, isUndo }: QuestionRecord,
  locals: Locals | undefined,
): Promise<Parameters | undefined> {
  const record = await readJob(runtime.store, jobId);
  const tool = record && runtime.registry.get(record.tool);
  // An undo's own code has effects, so it isn't run just to look.
  if (!record || !tool?.policy.durable || isUndo) return undefined;

  const signal = AbortSignal.timeout(LONGEST_MS);
  const opened = callFor({ ...runtime, onError: () => {} }, record, { locals, signal });
  const held = {
    ...opened,
    batch: { ...opened.batch, lineage: record.lineage },
    tool: { ...tool, arounds: [], spec: { ...tool.spec, returns: undefined } },
    once: record.once,
    preview: record.preview,
    job: { id: jobId, lost: signal, record, isResumed: true } as HeldJob,
  } as JobCall;
  const call = { ...held, args: await argumentsOf(held) };
  const log = new StepLog(call, await readSteps(runtime.store, jobId));
  const replay = new Replay(log, undefined);
  // A host prepares the call as it authorizes it. Its verdict is for the next pass.
  if (tool.spec.authorize) await ask(call, tool.spec.authorize).catch(() => {});
  await withScopes(async () =>
    runAttempt({
      ...call,
      runMethod: (method, context) => {
        Object.assign(context, durableFields(log, replay));
        return replay.reach(method, stepId);
      },
    }),
  );
  return replay.reached.get(stepId)?.work.parameters;
}
