// An agent's run whose waits are over, whose process died, or that has a late result.
import { NotResumed, VISIT, type WorkerVisit } from '../agent/marked-run.js';
import { RunStoppedError } from '../agent/run.js';
import { readLeftJobs } from '../agent/stored/left-jobs.js';
import { readByKey } from '../agent/stored/read-turns.js';
import { inPhase, readMark, remarking, type RunMark } from '../agent/stored/run-mark.js';
import { principalOf } from '../effects/approval-records.js';
import type { Entry } from '../jobs/due.js';
import { locateRequest } from '../manager/owners.js';
import { locateQuestion } from '../manager/questions.js';
import { report, type Runtime } from '../pipeline/call.js';
import { GONE, refreshed } from '../pipeline/refresh.js';
import { saveOrThrow } from '../store/save.js';
import type { WorkerSettings } from './options.js';
import { hasEvent, type Found } from './task.js';

/** After this long, the user no longer waits for an answer. */
const DAY_MS = 86_400_000;
/** Each failure may have cost a request to the model. */
const MOST_FAILURES = 10;

export async function lookAtRun(
  settings: WorkerSettings,
  { store }: Runtime,
  group: string,
  due: readonly Entry[],
): Promise<Found> {
  const mark = await readMark(store, group);
  const isIdle = mark?.phase === 'ended' || mark?.phase === 'failed';
  if (isIdle && (await readLeftJobs(store, group)).length === 0) return 'nothing to do';
  const since = mark && (await dueSince(settings.runtime, mark, due));
  if (!mark || since === undefined || Date.now() - since >= DAY_MS) return 'nothing to do';
  // A released replica adds a turn without changing the mark.
  const [laterTurn] = await readByKey(store, group)([`${mark.turn + 1}`]);
  if (laterTurn) return 'nothing to do';
  const { session, only } = mark;
  const principal = await refreshed(settings.runtime, principalOf(mark));
  if (principal === GONE) return 'nothing to do';
  const scope = { session, principal };
  const { runtime, agent: given, onRun } = settings;
  const agent = typeof given === 'function' ? await given(scope) : given;
  if (!agent) return 'not ours';

  return {
    name: 'worker',
    session,
    progress: mark.turn,
    mostFailures: MOST_FAILURES,
    async run() {
      const visit: WorkerVisit = { mark };
      const options = { ...(await settings.optionsFor(scope)), ...scope, only, [VISIT]: visit };
      const run = await agent.resume(options).catch((error: unknown) => {
        if (error instanceof NotResumed) return error;
        if (error instanceof RunStoppedError) return new NotResumed(false);
        throw error;
      });
      if (run instanceof NotResumed) return run.lacksTools ? 'not ours' : 'look again';
      try {
        if (visit.isNews) await onRun?.(run, scope);
      } catch (error) {
        report({ batch: { runtime }, id: '', name: 'onRun', session }, error);
      }
      return 'done';
    },
    async giveUp(_why, lease) {
      await saveOrThrow(store, remarking(group, mark, inPhase(mark, 'failed')), [lease]);
      return `The run of session ${JSON.stringify(session)} is left. Call resume to go on with it.`;
    },
  };
}

/** Since when the run has had something to do, if it may have. */
async function dueSince(
  runtime: Runtime,
  mark: RunMark,
  due: readonly Entry[],
): Promise<number | undefined> {
  const { phase, since, dueAt = Infinity, waits = [] } = mark;
  const now = Date.now();
  const lateAt = due.reduce((last, one) => Math.max(last, one.cause === 'late' ? one.at : 0), 0);
  if (phase === 'cancelled') return undefined;
  if (phase === 'ended' || phase === 'failed') return lateAt || undefined;
  if (phase === 'running') return Math.max(since, lateAt);
  if (!hasEvent(due) && dueAt > now) return undefined;
  const ends = await Promise.all(waits.map((id) => endOfWait(runtime, id)));
  return Math.min(now, Math.max(since, ...ends));
}

async function endOfWait(runtime: Runtime, id: string): Promise<number> {
  const { request, decision } = (await locateRequest(runtime, id))?.found ?? {};
  if (request) return Math.min(request.expiresAt, decision?.decidedAt ?? Infinity);
  const question = (await locateQuestion(runtime, id))?.found;
  return question?.end?.at ?? question?.expiresAt ?? Infinity;
}
