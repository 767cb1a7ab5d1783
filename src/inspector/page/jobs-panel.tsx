import type { VNode } from 'preact';
import { useMemory } from '../../ui/memory.js';
import { Button, Placeholder } from '../../ui/parts.js';
import { count, dateAndTime } from '../../ui/wording.js';
import { start } from './calls.js';
import type { JobAction, JobView } from './protocol.js';
import { state } from './state.js';
import { who } from './wording.js';

const STATUSES = ['', 'running', 'waiting', 'unknown', 'finished'];
const TONES: Record<string, string> = {
  running: 'busy',
  waiting: 'wait',
  undone: 'wait',
  succeeded: 'good',
  OK: 'good',
};

/** Lists the store's jobs, whichever process started them. */
export function JobsPanel(): VNode {
  const [status, setStatus] = useMemory('job status', '');
  const view = typeof state.jobs === 'object' ? state.jobs : undefined;
  function filter(next: string): void {
    setStatus(next);
    state.wake();
  }
  return (
    <section id="jobs" class="stack" aria-label="Jobs" tabIndex={-1}>
      <div class="row">
        <h2 class="title">Jobs</h2>
        <select
          class="end"
          aria-label="Status of the jobs"
          value={status}
          onInput={(event) => filter(event.currentTarget.value)}
        >
          {STATUSES.map((value) => (
            <option value={value}>{value || 'all'}</option>
          ))}
        </select>
      </div>
      <div id="job-list" class="stack">
        {typeof state.jobs === 'string' && <p class="note bad">{state.jobs}</p>}
        {view?.jobs.length === 0 && (
          <Placeholder title="No jobs">
            Each call of a durable or background tool is a job.
          </Placeholder>
        )}
        {view?.jobs.map((job) => (
          <JobCard key={job.id} job={job} />
        ))}
        {view?.hasMore && <p class="muted">Older jobs aren’t shown. Choose a status.</p>}
      </div>
    </section>
  );
}

function JobCard({ job }: { job: JobView }): VNode {
  const { id, tool, caller, result, earlierSteps, toolIsGone } = job;
  const act = (action: JobAction): unknown => start('job', { id, action });
  const cancel = (): unknown =>
    confirm(`Cancel ${tool} for ${who(caller)}, and undo its steps?`) && act('cancel');
  const advice = adviceOn(job);
  return (
    <div class="card job" role="group" aria-label={`Job of ${tool}`}>
      <div class="row">
        {badge(result?.code ?? job.status)}
        <h3 class="mono">{tool}</h3>
        {!result && (
          <div class="row end">
            <Button data-acts disabled={toolIsGone} onClick={() => act('resume')}>
              Resume
            </Button>
            <Button data-acts disabled={toolIsGone} onClick={cancel}>
              Cancel
            </Button>
          </div>
        )}
      </div>
      <p class="muted">
        {who(caller)} · {id}
      </p>
      <p class="mono muted">{job.arguments}</p>
      {earlierSteps > 0 && <p class="muted">{count(earlierSteps, 'earlier step')}</p>}
      <ol aria-label="Steps" hidden={job.steps.length === 0}>
        {job.steps.map((step) => (
          <li class="row">
            {badge(step.status)}
            <span>{step.name}</span>
            {step.tool && <span class="mono muted">{step.tool}</span>}
          </li>
        ))}
      </ol>
      {result?.text && <p class="description">{result.text}</p>}
      {advice && <p class="help">{advice}</p>}
    </div>
  );
}

function adviceOn({ tool, status, wakeAt, result, toolIsGone }: JobView): string | undefined {
  if (result) return undefined;
  if (toolIsGone)
    return `No tool is named ${tool} here, so only another process can go on with it.`;
  if (status === 'unknown')
    return 'Nobody knows what a step did. Settle it with Reconcile or `decotool outcomes resolve`, and then resume.';
  if (status === 'running') return 'If its process has died, Resume takes it up.';
  if (wakeAt === undefined) return undefined;
  return wakeAt > Date.now()
    ? `It sleeps or waits until ${dateAndTime(wakeAt)} at the latest.`
    : 'It is due. Resume it, unless a worker does.';
}

function badge(status: string): VNode {
  return <span class={`badge ${TONES[status] ?? 'bad'}`}>{status}</span>;
}
