// A job's `call`: another tool's call, through the whole pipeline, with the job's step as its parent.
//
// A child that writes claims its `once` key, or else its step's id. Its idempotency key always comes
// from the step's id. It gets the run's denials, and its job's hold on a `lock` key, through its `Batch`.
import { SEARCH_TOOLS } from '../../catalogue/deferred.js';
import type { ChildSettings } from '../../core/durable.js';
import { copyJson, tryParseJson } from '../../core/json.js';
import { applyMask, redactAll } from '../../core/mask.js';
import { repairName } from '../../core/repair-name.js';
import { awaitedApproval } from '../../core/result.js';
import { jsonOf } from '../../core/serialise.js';
import { isToolOutput } from '../../core/tool-output.js';
import type { Json } from '../../core/types.js';
import { principalOf } from '../../effects/approval-records.js';
import type { Lineage } from '../../effects/lineage.js';
import { claimId, readKey } from '../../effects/once-records.js';
import { jobGroup, pinning, readJob } from '../../jobs/job-records.js';
import { afterMiddleware, restoreOutcome, type Outcome } from '../../jobs/outcome.js';
import type { Earlier, StepParent } from '../../jobs/parent.js';
import type { StepRecord } from '../../jobs/step-records.js';
import type { Batch, Call } from '../../pipeline/call.js';
import { dispatchFor } from '../../pipeline/dispatch.js';
import { openCall } from '../../pipeline/find-tool.js';
import { replyOf } from '../../pipeline/marks.js';
import { foundDone } from '../../pipeline/once.js';
import { reconcileKey } from '../../pipeline/reconcile.js';
import { cancelled, interrupted } from '../../pipeline/results.js';
import { secretsOf } from '../../pipeline/secrets.js';
import { withLock } from '../../store/locks.js';
import { decisionOf } from '../decide.js';
import { cancel } from '../jobs.js';
import type { Work } from './work.js';
import type { StepLog } from './step-log.js';

export function childWork(
  log: StepLog,
  name: string,
  tool: string,
  args: unknown,
  settings: ChildSettings<never>,
): Work {
  const { registry } = log.call.batch.runtime;
  const found = registry.get(tool) ?? registry.get(repairName(tool));
  const effect = found?.policy.effect ?? (tool === SEARCH_TOOLS ? 'read' : 'write');
  const mask = found?.policy.mask;
  const input = jsonOf(args ?? {});
  const advance: Work['advance'] = async (step, isNew, withdrawal, stopping) => {
    const child = new Child(log, step, input, settings, withdrawal, stopping);
    if (!settings.byModel) return child.advance(isNew);
    const outcome = await log.inTurn(() => child.advance(isNew));
    const { result } = outcome;
    if (!result.success) return outcome;
    // Blank text is written as JSON, since content is never empty.
    const isText = typeof result.data === 'string' ? result.data.trim() : isToolOutput(result.data);
    const parsed = isText ? undefined : tryParseJson(result.content);
    const data = parsed === undefined ? result.content : parsed;
    // The step's record needs only one copy.
    return { ...outcome, result: { ...result, data, content: '' } };
  };
  return {
    name,
    kind: 'call',
    effect,
    tool,
    // Each replay makes the arguments again, so the step's record can do without what is masked.
    args: redactAll(applyMask(input, mask).args, secretsOf(log.call)),
    undo: settings.undo,
    advance,
  };
}

/** One child, in one pass. */
class Child {
  constructor(
    private readonly log: StepLog,
    private readonly step: StepRecord,
    private readonly input: Json,
    private readonly settings: ChildSettings<never>,
    private readonly withdrawal: string | undefined,
    private readonly stopping: AbortSignal,
  ) {}

  async advance(isNew: boolean): Promise<Outcome> {
    const { step } = this;
    if (isNew) return this.#dispatch(undefined);
    const stored = step.outcome && restoreOutcome({ id: '', name: step.tool! }, step.outcome);
    if (stored?.isOpen) return this.#goOn(stored);
    if (stored?.status === 'waiting') {
      if (stored.approvalIds?.length) return this.#decided(stored);
      return this.#start();
    }
    if (step.phase === 'running' && stored)
      return this.#dispatch({ outcome: stored, mayRun: true });
    if (step.key !== undefined) return this.#byKey(step.key, stored?.jobId);
    return step.phase === 'unknown'
      ? stored!
      : this.#dispatch({ outcome: undefined, mayRun: step.effect !== 'write' });
  }

  #start(): Outcome | Promise<Outcome> {
    if (!this.withdrawal) return this.#dispatch(undefined);
    return { status: 'refused', result: cancelled({ id: '', name: this.step.tool! }) };
  }

  /** The key that the child claimed says what became of it. It isn't worked out again, since it might come out otherwise. */
  async #byKey(key: string, jobId: string | undefined): Promise<Outcome> {
    const { runtime } = this.log.call.batch;
    const call = this.#call(undefined);
    const { claim, receipt } = await withLock(runtime.store, claimId(key), async (lease) => {
      const state = await readKey(runtime.store, key);
      if (state.claim?.lineage?.step?.id !== this.step.id) return state;
      await reconcileKey(runtime, key, state.claim, [lease], call);
      return readKey(runtime.store, key);
    });
    if (claim?.lineage?.step?.id === this.step.id) return { ...interrupted(call), key, jobId };
    // A child job that ended in doubt has been settled, and nothing will lead to it again.

    if (jobId) await this.log.write([pinning(jobGroup(jobId), false)]);
    if (receipt?.step !== this.step.id) return this.#start();
    return this.#dispatch({ outcome: { ...foundDone(call, receipt), key }, mayRun: true });
  }

  /** Follows the child's request, and any that a changed preview has led to. */
  async #decided(asked: Outcome): Promise<Outcome> {
    const { batch, locals } = this.log.call;
    const { onProgress } = batch.options;
    const outcome = await decisionOf(batch.runtime, asked.approvalIds![0]!, {
      locals,
      onProgress,
      withdrawal: this.withdrawal,
      lockHolders: this.#lockHolders(),
    });
    if (!outcome) return asked;
    if (outcome.isOpen) return this.#goOn(outcome);
    if (outcome.status === 'waiting' && outcome.approvalIds?.length) return this.#decided(outcome);
    // A person may have settled its key since the approved call was cut short.
    return outcome.status === 'unknown' && outcome.key
      ? this.#byKey(outcome.key, outcome.jobId)
      : outcome;
  }

  /** Takes the child's own job further, or cancels it. */
  async #goOn(open: Outcome): Promise<Outcome> {
    const { batch, locals } = this.log.call;
    const job = this.withdrawal && (await readJob(batch.runtime.store, open.jobId!));
    if (job) {
      const cancellation = { code: 'CANCELLED', reason: this.withdrawal };
      const { result, outcome } = await cancel(batch.runtime, job, cancellation, {
        locals,
        lockHolders: this.#lockHolders(),
      });
      return outcome ? { ...outcome, result } : { ...open, interruption: { cause: result } };
    }
    return this.#dispatch({ outcome: open, mayRun: true });
  }

  async #dispatch(earlier: Earlier | undefined): Promise<Outcome> {
    const call = this.#call(earlier);
    const { result, outcome } = await dispatchFor(call);
    if (!outcome) {
      // Middleware has answered, so nothing more has started.
      if (earlier?.outcome?.isOpen)
        return { ...earlier.outcome, interruption: { cause: new Error(result.content) } };
      return afterMiddleware(
        earlier?.outcome ?? { status: earlier ? 'unknown' : 'refused', result },
        result,
      );
    }
    // Its job has stopped for this one's failure, and is cancelled next.
    if (outcome.interruption && call.signal?.aborted)
      return { ...outcome, status: 'waiting', interruption: undefined };
    // Middleware may have decided the request itself.
    if (
      outcome.approvalIds?.length &&
      !outcome.isOpen &&
      awaitedApproval(result) !== outcome.approvalIds[0]
    )
      return this.#decided(outcome);
    return afterMiddleware(outcome, result);
  }

  #call(earlier: Earlier | undefined): Call {
    const { step, settings } = this;
    const { batch, job, session, locals } = this.log.call;
    const only = step.undoing === undefined ? job.record.only : undefined;
    const mayStop = !this.withdrawal && (!earlier || earlier.outcome?.isOpen);
    const options = {
      session,
      principal: (step.undoing === undefined && job.refreshed) || principalOf(job.record),
      locals,
      only,
      signal: mayStop ? this.stopping : undefined,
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
    return openCall(
      {
        runtime: batch.runtime,
        options,
        filter: settings.byModel && step.undoing === undefined ? this.log.filter : undefined,
        lineage: this.#lineage(),
        above: this.log.call,
        reply: replyOf(this.log.call),
        isInBackground: this.log.isInBackground,
        denials: step.undoing === undefined ? batch.denials : undefined,
        lockHolders: this.#lockHolders(),
      },
      {
        id: `${job.record.toolCallId}/${step.name}`,
        name: step.tool!,
        arguments: copyJson(this.input),
      },
      options,
      parent,
    );
  }

  #lockHolders(): Batch['lockHolders'] {
    const { batch, job, lockKey } = this.log.call;
    return lockKey ? new Map(batch.lockHolders).set(lockKey, job.id) : batch.lockHolders;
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
        jobs: [...(above?.jobs ?? []), id],
        undoers: [
          ...(above?.undoers ?? []),
          ...(this.step.hasUndo || this.step.undoing !== undefined ? [id] : []),
        ],
        byModel: this.settings.byModel,
        isGuarded: this.log.call.tool.policy.byModel,
      },
    };
  }
}
