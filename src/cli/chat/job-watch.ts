// Tells a chat when staff, or the jobs that its last run left behind, may have something to say.
import { setTimeout } from 'node:timers/promises';
import type { AgentRun, PendingJob, ToolManager } from '../../index.js';
import { findLeftWork, workToWatch } from '../../views/left-work.js';

const POLL_MS = 250;
/** A chat that has no more input still waits for a sleep that ends this soon. */
const SOON_MS = 60_000;
/** A background job that was due takes a moment to show as running. */
const START_MS = 5000;

export class JobWatch {
  jobs: readonly PendingJob[] = [];
  readonly #tools: ToolManager;
  #startsBy = 0;
  /** Each change is reported once, so a job that can't go on doesn't make the chat spin. */
  readonly #seen = new Set<string>();

  constructor(tools: ToolManager) {
    this.#tools = tools;
  }

  follow(run: AgentRun | undefined): void {
    this.jobs = run ? workToWatch(run) : [];
    this.#startsBy = (run?.wakeAt ?? Infinity) <= Date.now() ? Date.now() + START_MS : 0;
  }

  /** Gives true once a job has changed or is due. With `soon`, it gives false once none is about to. */
  async changed(signal: AbortSignal, soon = false): Promise<boolean> {
    while (this.jobs.length > 0 && !signal.aborted) {
      const found = await Promise.all(this.jobs.map((job) => findLeftWork(this.#tools, job)));
      if (signal.aborted) break;
      const now = Date.now();
      const changes = this.jobs.flatMap(({ id, wakeAt, approvalIds = [] }, index) => {
        const { status, wakeAt: due = Infinity } = found[index] ?? {};
        const isAsItWas = status === 'waiting' && due === (wakeAt ?? Infinity) && due > now;
        return status === 'running' || isAsItWas
          ? []
          : `${id} ${approvalIds.join()} ${status} ${due} ${due > now}`;
      });
      const fresh = changes.filter((change) => !this.#seen.has(change));
      for (const change of fresh) this.#seen.add(change);
      if (fresh.length > 0) return true;
      const isNear = found.some((job) => {
        const wakeAt = job?.wakeAt ?? Infinity;
        return job?.status === 'running' || (wakeAt > now && wakeAt < now + SOON_MS);
      });
      if (soon && !isNear && now >= this.#startsBy) break;
      await setTimeout(POLL_MS, undefined, { signal }).catch(() => {});
    }
    return false;
  }
}
