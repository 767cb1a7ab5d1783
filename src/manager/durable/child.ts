// A job's `call`: another tool's call, through the whole pipeline, with the job's step as its parent.
import { filterFor } from '../../catalogue/access.js';
import type { ChildSettings } from '../../core/durable.js';
import { tryParseJson } from '../../core/json.js';
import { jsonOf } from '../../core/serialise.js';
import { isToolOutput } from '../../core/tool-output.js';
import { principalOf } from '../../effects/approval-records.js';
import type { Lineage } from '../../effects/lineage.js';
import { readKey } from '../../effects/once-records.js';
import { jobGroup, pinning, readJob } from '../../jobs/job-records.js';
import { restoreOutcome, type Outcome } from '../../jobs/outcome.js';
import type { Earlier, StepParent } from '../../jobs/parent.js';
import type { StepRecord } from '../../jobs/step-records.js';
import { dispatchFor } from '../../pipeline/dispatch.js';
import { openCall } from '../../pipeline/find-tool.js';
import { cancelled } from '../../pipeline/results.js';
import { decisionOf } from '../decide.js';
import { cancel } from '../jobs.js';
import type { Work } from './replay.js';
import type { StepLog } from './step-log.js';

export function childWork(
  log: StepLog,
  name: string,
  tool: string,
  args: unknown,
  settings: ChildSettings<never>,
): Work {
  const effect = log.call.batch.runtime.registry.get(tool)?.policy.effect ?? 'write';
  const advance: Work['advance'] = async (step, isNew, withdrawal) => {
    const outcome = await new Child(log, step, settings, withdrawal).advance(isNew);
    const { result } = outcome;
    if (!settings.byModel || !result.success || step.phase === 'finished') return outcome;
    const isText = typeof result.data === 'string' || isToolOutput(result.data);
    const data = isText ? result.content : (tryParseJson(result.content) ?? result.content);
    return { ...outcome, result: { ...result, data } };
  };
  return {
    name,
    kind: 'call',
    effect,
    tool,
    args: jsonOf(args ?? {}),
    undo: settings.undo,
    advance,
  };
}

/** One child, in one pass. */
class Child {
  constructor(
    private readonly log: StepLog,
    private readonly step: StepRecord,
    private readonly settings: ChildSettings<never>,
    private readonly withdrawal: string | undefined,
  ) {}

  async advance(isNew: boolean): Promise<Outcome> {
    const { step, withdrawal } = this;
    const { store } = this.log.call.batch.runtime;
    if (isNew) return this.#dispatch(undefined);
    const stored = step.outcome && restoreOutcome({ id: '', name: step.tool! }, step.outcome);
    if (stored?.isOpen) return this.#goOn(stored);
    if (stored?.status === 'waiting') {
      if (stored.approvalIds?.length) return this.#decided(stored);
      return withdrawal ? this.#notStarted() : this.#dispatch(undefined);
    }
    if (step.phase === 'running' && stored)
      return this.#dispatch({ outcome: stored, mayRun: true });
    // Only a key can say what became of a call that has been found unknown.
    if (step.phase === 'unknown' && step.key === undefined) return stored!;
    if ((withdrawal || stored?.jobId) && step.key !== undefined) {
      const { claim, receipt } = await readKey(store, step.key);
      if (stored?.jobId) {
        // Its job has ended in doubt, and a new one would take that claim for another call's.
        if (claim?.lineage?.step?.id === step.id) return stored;
        await this.log.write([pinning(jobGroup(stored.jobId), false)]);
      }
      if (withdrawal && !claim && !receipt) return this.#notStarted();
    }
    return this.#dispatch({
      outcome: undefined,
      mayRun: step.effect !== 'write' || step.key !== undefined,
    });
  }

  /** Follows the child's request, and any that a changed preview has led to. */
  async #decided(asked: Outcome): Promise<Outcome> {
    const { batch, locals } = this.log.call;
    const { onProgress } = batch.options;
    const outcome = await decisionOf(batch.runtime, asked.approvalIds![0]!, {
      locals,
      onProgress,
      withdrawal: this.withdrawal,
    });
    if (!outcome) return asked;
    if (outcome.isOpen) return this.#goOn(outcome);
    if (outcome.status === 'waiting' && outcome.approvalIds?.length) return this.#decided(outcome);
    // A person may have settled its key since the approved call was cut short.
    return outcome.status === 'unknown' && outcome.key && !outcome.jobId
      ? new Child(
          this.log,
          { ...this.step, phase: 'unknown', key: outcome.key, outcome: undefined },
          this.settings,
          this.withdrawal,
        ).advance(false)
      : outcome;
  }

  /** Takes the child's own job further, or cancels it. */
  async #goOn(open: Outcome): Promise<Outcome> {
    const { batch, locals } = this.log.call;
    const job = this.withdrawal && (await readJob(batch.runtime.store, open.jobId!));
    if (job) {
      const cancellation = { code: 'CANCELLED', reason: this.withdrawal };
      const { result, outcome } = await cancel(batch.runtime, job, cancellation, { locals });
      return outcome ? { ...outcome, result } : { ...open, interruption: { cause: result } };
    }
    return this.#dispatch({ outcome: open, mayRun: true });
  }

  async #dispatch(earlier: Earlier | undefined): Promise<Outcome> {
    const { step, settings } = this;
    const { batch, job, session, locals } = this.log.call;
    const { runtime } = batch;
    const only = settings.byModel && step.undoing === undefined ? job.record.only : undefined;
    const options = {
      session,
      principal: principalOf(job.record),
      locals,
      only,
      onProgress: batch.options.onProgress,
    };
    const parent: StepParent = {
      kind: 'step',
      key: step.id,
      lease: job.lease,
      earlier,
      jobId: job.id,
      step,
    };
    const call = openCall(
      { runtime, options, filter: filterFor(only), lineage: this.#lineage() },
      {
        id: `${job.record.toolCallId}/${step.name}`,
        name: step.tool!,
        arguments: structuredClone(step.args),
      },
      options,
      parent,
    );
    const { result, outcome } = await dispatchFor(call);
    if (outcome) return { ...outcome, result };
    // Middleware has answered, so nothing more has started.
    if (earlier?.outcome?.isOpen) return { ...earlier.outcome, interruption: { cause: result } };
    return { ...(earlier?.outcome ?? { status: earlier ? 'unknown' : 'refused' }), result };
  }

  #lineage(): Lineage {
    const { id, lineage } = this.log.call.job.record;
    const above = lineage?.step;
    const isUndo = this.step.undoing !== undefined || !!above?.isUndo;
    return {
      root: lineage?.root ?? id,
      owner: lineage?.owner,
      step: {
        id: this.step.id,
        name: this.step.name,
        top: above?.top ?? id,
        isUndo,
        isUndoable: this.step.hasUndo || isUndo || !!above?.isUndoable,
        byModel: this.settings.byModel,
      },
    };
  }

  #notStarted(): Outcome {
    return { status: 'refused', result: cancelled({ id: '', name: this.step.tool! }) };
  }
}
