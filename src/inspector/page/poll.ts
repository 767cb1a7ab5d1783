import { recall } from '../../ui/memory.js';
import { pressIsOver } from '../../ui/presses.js';
import { reasonOf } from '../../ui/wording.js';
import { ask } from './api.js';
import { readCaller } from './caller-fields.js';
import { loseRunning, takeCalls } from './calls.js';
import { SLOW_MS } from './notices.js';
import type { ChatView, JobsView, StatusView, ToolView, UnknownView } from './protocol.js';
import { openPane, state, update } from './state.js';

const POLL_MS = { idle: 600, running: 120, outcomes: 5000 };
/** Listing reads every job, so after each read the store gets this many times as long to rest. */
const REST = 4;
const NOT_ANSWERING = {
  badge: 'Not answering',
  title: 'The inspector isn’t answering.',
  detail: 'A tool or a file that is loading may be stuck in a loop, or the store may be slow.',
};

/** The latest change to a call that the page has heard of. */
let revision = 0;
let outcomesDueAt = 0;
let jobsDueAt = 0;

/** Keeps the page's state up with the server. */
export async function poll(): Promise<never> {
  for (;;) {
    const woken = new Promise<void>((resolve) => (state.wake = resolve));
    const slow = setTimeout(() => update({ trouble: NOT_ANSWERING }), SLOW_MS);
    await refresh().catch((error: unknown) => {
      update({
        trouble: { badge: 'Disconnected', title: 'Disconnected.', detail: reasonOf(error) },
      });
      loseRunning();
      // If the server comes back, it tells how the calls went.
      revision = 0;
    });
    clearTimeout(slow);
    const isChatting =
      openPane() === 'chat' && typeof state.chat === 'object' && state.chat.running;
    const isRunning = isChatting || state.calls.some(({ outcome }) => !outcome);
    const timer = setTimeout(state.wake, isRunning ? POLL_MS.running : POLL_MS.idle);
    await woken;
    clearTimeout(timer);
  }
}

async function refresh(): Promise<void> {
  const readAt = performance.now();
  const status = await ask<StatusView>(`status?since=${revision}`);
  const areSame = status.toolsRevision === state.status?.toolsRevision;
  const tools = areSame ? state.tools : await ask<ToolView[]>('tools');
  await pressIsOver();
  const wantedTool = state.wantedTool || (tools[0]?.name ?? '');
  update({ status, readAt, tools, wantedTool, trouble: undefined });
  takeCalls(status);
  revision = Math.max(revision, ...status.calls.map((call) => call.revision));

  const pending = status.approvals.length + status.questions.length;
  document.title = `${pending > 0 ? `(${pending}) ` : ''}${status.project} · decotool inspector`;
  if (openPane() === 'jobs') void refreshJobs();
  if (openPane() === 'chat') {
    const query = new URLSearchParams({ caller: JSON.stringify(readCaller()) });
    update({ chat: await ask<ChatView>(`chat?${query}`).catch(reasonOf) });
  }
  const hasEnding = status.calls.some(({ outcome }) => outcome);
  if (hasEnding || Date.now() > outcomesDueAt) await refreshOutcomes();
}

export async function refreshOutcomes(): Promise<void> {
  outcomesDueAt = Date.now() + POLL_MS.outcomes;
  // A store that can't be read has a notice already.
  const outcomes = await ask<UnknownView[]>('outcomes').catch(() => state.outcomes);
  await pressIsOver();
  if (JSON.stringify(outcomes) !== JSON.stringify(state.outcomes))
    update({ outcomes, outcomesRevision: state.outcomesRevision + 1 });
}

async function refreshJobs(): Promise<void> {
  const began = performance.now();
  if (began < jobsDueAt) return;
  jobsDueAt = Infinity;
  const jobs = await ask<JobsView>(`jobs?status=${recall<string>('job status') ?? ''}`).catch(
    reasonOf,
  );
  jobsDueAt = performance.now() + REST * (performance.now() - began);
  await pressIsOver();
  update({ jobs });
}
