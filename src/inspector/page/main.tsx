import { ask, reasonOf } from './api.js';
import type { Decide } from './approval-card.js';
import { readCaller, setCaller, startCaller, suggestRoles } from './caller-fields.js';
import { Calls } from './calls.js';
import { goToCards, showCards } from './cards.js';
import { ChatPanel } from './chat-panel.js';
import { byId, moveByArrows, submit } from './dom.js';
import { refreshJobs } from './jobs-panel.js';
import { recall, remember, rememberField, restoreFocus } from './memory.js';
import { showDisconnected, showHealth, showNotAnswering, SLOW_MS } from './notices.js';
import { guardPresses, pressIsOver } from '../../ui/presses.js';
import type { CallView, StatusView, ToolView } from './protocol.js';
import { startTheme } from './theme.js';
import { showToolList } from './tool-list.js';
import { offerArguments, showIssues, showNoTool, showTool } from './tool-panel.js';
import { refreshUnknownOutcomes } from './unknown-outcomes.js';

const POLL_MS = { idle: 600, running: 120, outcomes: 5000 };
const PANES = ['tool', 'chat', 'jobs'] as const;
type Pane = (typeof PANES)[number];

let tools: ToolView[] = [];
let toolsRevision: number | undefined;
let wantedTool = location.hash.slice(1);
let isStarting = false;
let outcomesDueAt = 0;
let wake = (): void => {};
const calls = new Calls({ edit: editAgain, showJobs: () => open('jobs') }, () => wake());
const chat = new ChatPanel(calls);

const pane = (): Pane => recall<Pane>('pane') ?? 'tool';
const isChatOpen = (): boolean => pane() === 'chat';
const openPane = (): HTMLElement => byId(pane());

function drawToolList(): void {
  showToolList(tools, pane() === 'tool' ? wantedTool : undefined, chooseTool);
}

function draw(): void {
  for (const id of PANES) byId(id).hidden = id !== pane();
  byId('open-jobs').ariaCurrent = String(pane() === 'jobs');
  byId('open-chat').ariaCurrent = String(isChatOpen());
  drawToolList();
  const tool = tools.find(({ name }) => name === wantedTool);
  if (tool) showTool(tool, (name, text) => void run(name, text));
  else showNoTool(tools.length > 0 ? wantedTool : '');
  showIssues(calls.chosen);
}

function chooseTool(name: string): void {
  wantedTool = name;
  history.replaceState(null, '', `#${name}`);
  remember('pane', 'tool');
  draw();
}

function open(name: 'chat' | 'jobs'): void {
  remember('pane', name);
  draw();
  byId(name === 'chat' ? 'message' : 'jobs').focus();
  wake();
}

function editAgain(call: CallView): void {
  const tool = tools.find(({ name }) => name === call.tool);
  if (tool) offerArguments(tool, call.arguments);
  setCaller(call.caller);
  chooseTool(call.tool);
  byId('tool').focus();
}

async function run(tool: string, text: string): Promise<void> {
  // A server that is slow to answer invites a second press.
  if (isStarting) return;
  isStarting = true;
  await calls.start('call', { tool, arguments: text, caller: readCaller() });
  isStarting = false;
}

const decide: Decide = async (answer) => {
  const id = await calls.start('decide', answer);
  const call = id === undefined ? undefined : await calls.ended(id);
  return call?.decision ?? 'still pending';
};

function onAnswered(): void {
  calls.choose('newest');
  wake();
}

async function refresh(): Promise<void> {
  const readAt = performance.now();
  const status = await ask<StatusView>(`status?since=${calls.revision}`);
  const isFirst = toolsRevision === undefined;
  const changedTools = status.toolsRevision !== toolsRevision && (await ask<ToolView[]>('tools'));
  await pressIsOver();
  if (isFirst) startCaller(status.caller);
  if (changedTools) {
    [tools, toolsRevision] = [changedTools, status.toolsRevision];
    wantedTool ||= tools[0]?.name ?? '';
    suggestRoles(tools);
    draw();
  }
  showHealth(status, tools.length);
  calls.take(status);
  showCards(status, readAt, { decide, onAnswered });

  const pending = status.approvals.length + status.questions.length;
  const waiting = pending > 0 ? `(${pending}) ` : '';
  document.title = `${waiting}${status.project} · decotool inspector`;
  byId('project').textContent = status.project;
  if (isFirst) restoreFocus();
  if (pane() === 'jobs') void refreshJobs(calls);
  if (isChatOpen()) await chat.refresh();
  if (
    Date.now() > outcomesDueAt ||
    status.calls.some(({ outcome }) => outcome?.success === false)
  ) {
    outcomesDueAt = Date.now() + POLL_MS.outcomes;
    await refreshUnknownOutcomes();
  }
}

async function poll(): Promise<never> {
  for (;;) {
    const woken = new Promise<void>((resolve) => (wake = resolve));
    const slow = setTimeout(showNotAnswering, SLOW_MS);
    await refresh().catch((error: unknown) => {
      showDisconnected(reasonOf(error));
      calls.loseRunning();
    });
    clearTimeout(slow);
    const isRunning = calls.isRunning || (isChatOpen() && chat.isRunning);
    const timer = setTimeout(wake, isRunning ? POLL_MS.running : POLL_MS.idle);
    await woken;
    clearTimeout(timer);
  }
}

function onShortcut(event: KeyboardEvent): void {
  const target = event.target as Element;
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    // In a card, the keys would be meant for the card.
    submit(target.closest('#approvals') ? target.closest('form') : openPane());
  } else if (event.key === '/' && !target.matches('input, textarea, select')) {
    event.preventDefault();
    byId('filter').focus();
  }
}

startTheme();
guardPresses();
for (const id of ['tools', 'tabs', 'calls']) moveByArrows(byId(id));
document.addEventListener('keydown', onShortcut);
byId('skip').addEventListener('click', () => openPane().focus());
byId('open-chat').addEventListener('click', () => open('chat'));
byId('open-jobs').addEventListener('click', () => open('jobs'));
byId('job-status').addEventListener('input', () => wake());
byId('pending').addEventListener('click', goToCards);
byId('reload').addEventListener('click', () => void calls.send('reload', {}));
byId('caller').addEventListener('input', () => wake());
rememberField(byId<HTMLInputElement>('filter'), 'filter').addEventListener('input', drawToolList);
byId('filter').addEventListener('keydown', (event) => {
  if (
    event.ctrlKey ||
    event.metaKey ||
    event.isComposing ||
    !['Enter', 'ArrowDown'].includes(event.key)
  )
    return;
  event.preventDefault();
  const first = byId('tools').querySelector('button');
  first?.focus();
  first?.click();
});
calls.choose(recall<number>('call') ?? 'newest');
void poll();
