// What becomes of a call, or of a job, whose tool is switched off.
import type { Switches } from '../effects/switches.js';
import { readJob } from '../jobs/job-records.js';
import type { Outcome } from '../jobs/outcome.js';
import { readSteps } from '../jobs/step-records.js';
import type { Call, Runtime, Stage, StageCall } from './call.js';
import { jobWaits } from './job-outcomes.js';
import { endPass, type JobCall } from './job.js';
import { failed, interrupted } from './results.js';

/** Refuses a call that hasn't started. A job's child waits. */
export const refuseDisabled: Stage = (call, next) => {
  const reading = refreshSwitches(call);
  if (reading) return reading.then(() => (isDisabled(call) ? disabled(call) : next(call)));
  return isDisabled(call) ? disabled(call) : next(call);
};

/** An approval stays pending while a job above its call is held, unless the call undoes something. */
export const refuseUnderDisabled: Stage = async (call, next) => {
  const { lineage, runtime } = call.batch;
  if (!lineage || lineage.step?.isUndo || switchesOver(call).every(({ areAllOn }) => areAllOn))
    return next(call);
  const ids = [lineage.root, ...(lineage.step?.jobs ?? [])];
  const jobs = await Promise.all(ids.map((id) => readJob(runtime.store, id)));
  const above = [...(lineage.owner?.path ?? []), ...jobs.flatMap((job) => job?.tool ?? [])];
  const off = above.find((tool) => isDisabled(call, tool));
  return off === undefined ? next(call) : disabled(call, off);
};

/** Makes a later pass over a job wait. A job can still be cancelled, and undone. */
export const holdDisabledJob: Stage = async (given, next) => {
  const call = given as JobCall;
  const { id, isResumed, cancellation, record } = call.job ?? {};
  if (!isResumed || cancellation || record.failure) return next(call);
  await refreshSwitches(call);
  if (!isDisabled(call)) return next(call);
  const steps = record.phase === 'running' ? await readSteps(call.batch.runtime.store, id) : [];
  // A job that waits isn't listed among the unknown outcomes, so one that is in doubt stays as it is.
  const isInDoubt =
    record.phase === 'unknown' ||
    steps.some(({ phase }) => phase === 'running' || phase === 'unknown');
  return isInDoubt ? disabled(call) : endPass(call, jobWaits(call, id, { forKey: true }));
};

export function refreshSwitches(call: Call): Promise<unknown> | undefined {
  if (!call.batch.lineage?.owner) return call.batch.runtime.switches.refresh();
  const readings = switchesOver(call).flatMap((switches) => switches.refresh() ?? []);
  return readings.length > 0 ? Promise.all(readings) : undefined;
}

export function isDisabled(call: Call, tool: string = call.name): boolean {
  if (!call.batch.lineage?.owner) return call.batch.runtime.switches.isOff(tool);
  return switchesOver(call).some((switches) => switches.isOff(tool));
}

/** Work that was handed to a manager obeys the managers above it too, which may have other stores. */
function switchesOver({ batch }: Call): Switches[] {
  const managers = new Set<Runtime>([batch.runtime]);
  for (const { outer } of batch.lineage?.owner ? managers : [])
    for (const manager of outer) managers.add(manager);
  return [...managers].map(({ switches }) => switches);
}

function disabled(call: StageCall, tool = call.name): Outcome {
  const result = failed(call, {
    code: 'TOOL_DISABLED',
    message: `${tool} is switched off for now, so the call didn't run.`,
    suggestion: "Don't repeat it now. Tell the user that it is unavailable, and to try later.",
  });
  if (call.inDoubt && call.tool.policy.effect !== 'read') {
    // An approval or a job makes the call again, and so finds out.
    const cause = new Error(`${tool} is disabled, so a call that was cut short can't go on.`);
    return {
      ...interrupted(call),
      ...(call.parent?.kind !== 'run' && { interruption: { cause } }),
    };
  }
  return call.parent?.kind === 'step' && !call.job?.isResumed
    ? { status: 'waiting', result, forKey: true }
    : { status: 'refused', result };
}
