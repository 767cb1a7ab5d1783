import { ask, reasonOf } from './api.js';
import type { Calls } from './calls.js';
import { button, byId, h, patch, placeholder } from './dom.js';
import { pressIsOver } from '../../ui/presses.js';
import type { JobAction, JobsView, JobView } from './protocol.js';
import { count, dateAndTime, who } from './wording.js';

/** Listing reads every job, so after each read the store gets this many times as long to rest. */
const REST = 4;
const TONES: Record<string, string> = {
  running: 'busy',
  waiting: 'wait',
  undone: 'wait',
  succeeded: 'good',
  OK: 'good',
};

let dueAt = 0;

/** Lists the store's jobs, whichever process started them. */
export async function refreshJobs(calls: Calls): Promise<void> {
  const began = performance.now();
  if (began < dueAt) return;
  dueAt = Infinity;
  const status = byId<HTMLSelectElement>('job-status').value;
  const view = await ask<JobsView>(`jobs?status=${status}`).catch(reasonOf);
  dueAt = performance.now() + REST * (performance.now() - began);
  await pressIsOver();
  if (typeof view === 'string') return patch(byId('job-list'), h('p', { class: 'note bad' }, view));
  patch(
    byId('job-list'),
    view.jobs.length === 0 &&
      placeholder('No jobs', 'Each call of a durable or background tool is a job.'),
    ...view.jobs.map((job) => jobCard(job, calls)),
    view.hasMore && h('p', { class: 'muted' }, 'Older jobs aren’t shown. Choose a status.'),
  );
}

function jobCard(job: JobView, calls: Calls): HTMLElement {
  const { id, tool, caller, result, earlierSteps } = job;
  const act = (label: string, action: JobAction, warning?: string): HTMLElement => {
    const send = (): void => {
      if (!warning || confirm(warning)) void calls.start('job', { id, action });
    };
    return button(label, send, {
      'data-key': `${action} ${id}`,
      'data-acts': true,
      disabled: job.toolIsGone,
    });
  };
  const steps = job.steps.map((step) =>
    h(
      'li',
      { class: 'row' },
      badge(step.status),
      h('span', {}, step.name),
      step.tool && h('span', { class: 'mono muted' }, step.tool),
    ),
  );
  const advice = adviceOn(job);
  return h(
    'div',
    { class: 'card job', role: 'group', 'aria-label': `Job of ${tool}`, 'data-key': id },
    h(
      'div',
      { class: 'row' },
      badge(result?.code ?? job.status),
      h('h3', { class: 'mono' }, tool),
      !result &&
        h(
          'div',
          { class: 'row end' },
          act('Resume', 'resume'),
          act('Cancel', 'cancel', `Cancel ${tool} for ${who(caller)}, and undo its steps?`),
        ),
    ),
    h('p', { class: 'muted' }, `${who(caller)} · ${id}`),
    h('p', { class: 'mono muted' }, job.arguments),
    earlierSteps > 0 && h('p', { class: 'muted' }, count(earlierSteps, 'earlier step')),
    steps.length > 0 && h('ol', { 'aria-label': 'Steps' }, ...steps),
    result?.text && h('p', { class: 'description' }, result.text),
    advice && h('p', { class: 'help' }, advice),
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

function badge(status: string): HTMLElement {
  return h('span', { class: `badge ${TONES[status] ?? 'bad'}` }, status);
}
