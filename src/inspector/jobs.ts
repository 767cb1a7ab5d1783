import { clip } from '../core/text.js';
import type { Job, ToolManager } from '../index.js';
import type { CallLog } from './call-log.js';
import { callerOf } from './callers.js';
import { isGone } from '../views/is-gone.js';
import type { LiveTools } from './live-tools.js';
import type { JobAction, JobsView, JobView } from './page/protocol.js';
import { Refusal } from './requests.js';
import { startJobAction, type Started } from './run-call.js';
import { visibleJson } from '../views/visible-json.js';

const SHOWN_JOBS = 30;
const SHOWN_STEPS = 50;
const LONGEST_TEXT = 2000;

export async function jobViews(
  manager: ToolManager,
  status: Job['status'] | undefined,
): Promise<JobsView> {
  const jobs = await manager.listJobs({ status, limit: SHOWN_JOBS + 1 });
  return {
    jobs: jobs.slice(0, SHOWN_JOBS).map((job) => jobView(manager, job)),
    hasMore: jobs.length > SHOWN_JOBS,
  };
}

/** Resumes or cancels a job. Without its tool, a pass would stop a job that another process can finish. */
export async function actOnJob(
  live: LiveTools,
  log: CallLog,
  id: string,
  action: JobAction,
): Promise<Started> {
  const job = await live.use((manager) => manager.findJob(id));
  if (!job) throw new Refusal(404, 'There is no such job now.');
  const { manager } = live.current;
  if (isGone(manager, job.tool))
    throw new Refusal(409, `No tool is named ${job.tool} here, so its job is left as it is.`);
  return startJobAction(log, manager, job, action);
}

function jobView(manager: ToolManager, job: Job): JobView {
  const { id, tool, status, steps, wakeAt, result } = job;
  return {
    id,
    tool,
    status,
    wakeAt,
    arguments: clip(visibleJson(job.args), LONGEST_TEXT),
    caller: callerOf(job),
    toolIsGone: isGone(manager, tool),
    steps: steps.slice(-SHOWN_STEPS),
    earlierSteps: Math.max(0, steps.length - SHOWN_STEPS),
    result: result && {
      code: result.success ? 'OK' : result.error.code,
      text: clip(result.success ? result.content : result.error.message, LONGEST_TEXT),
    },
  };
}
