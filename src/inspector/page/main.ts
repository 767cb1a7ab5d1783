import { ask, reasonOf } from './api.js';
import { showApprovals } from './approvals.js';
import { drafts } from './argument-editor.js';
import { showCall } from './call-panel.js';
import { readCaller, startCaller, suggestRoles } from './caller-fields.js';
import { announce, byId, moveByArrows } from './dom.js';
import { setNotice, setStatus } from './notices.js';
import type { CallView, StatusView, ToolView } from './protocol.js';
import { startTheme } from './theme.js';
import { showTimeline } from './timeline.js';
import { showToolList } from './tool-list.js';
import { showTool } from './tool-panel.js';
import { count, verdict } from './wording.js';

const POLL_MS = { idle: 600, running: 120 };

let tools: ToolView[] = [];
let generation: number | undefined;
let wantedTool = location.hash.slice(1);
const calls = new Map<number, CallView>();
let revision = 0;
let chosenCall: number | undefined;
let wake = (): void => {};

function currentTool(): ToolView | undefined {
  return tools.find(({ name }) => name === wantedTool) ?? tools[0];
}

function drawToolList(): void {
  showToolList(tools, currentTool()?.name, chooseTool);
}

function chooseTool(name: string): void {
  wantedTool = name;
  history.replaceState(null, '', `#${name}`);
  drawToolList();
  showTool(currentTool(), run);
}

function chooseCall(id: number | undefined): void {
  chosenCall = id;
  showTimeline([...calls.values()], id, chooseCall);
  showCall(calls.get(id ?? 0), {
    cancel: (call) => void send('cancel', { id: call.id }),
    edit(call) {
      drafts.set(call.tool, call.arguments);
      chooseTool(call.tool);
      byId('tool').focus();
    },
  });
}

function run(tool: string, text: string): void {
  void send('call', { tool, arguments: text, caller: readCaller() });
}

function decide(id: string, approve: boolean, reason: string): void {
  void send('decide', { id, approve, reason });
}

/** Asks the server to act. If that starts a call, the page turns to it. */
async function send(action: string, body: object): Promise<void> {
  let problem: string | undefined;
  try {
    const { started } = await ask<{ started?: number }>(action, body);
    if (started !== undefined) {
      chosenCall = started;
      if (calls.has(started)) chooseCall(started);
      byId('outcome').scrollTo(0, 0);
      byId('outcome').scrollIntoView({ block: 'nearest' });
    }
  } catch (error) {
    problem = reasonOf(error);
  }
  setNotice('request-error', 'That didn’t work.', problem);
  wake();
}

function takeTools(loaded: ToolView[]): void {
  const before = JSON.stringify(currentTool());
  tools = loaded;
  suggestRoles(tools);
  drawToolList();
  // Someone may be typing in the form, so it is redrawn only if its tool changed.
  if (!before || before !== JSON.stringify(currentTool())) showTool(currentTool(), run);
}

function takeCalls({ calls: changed, oldestCall }: StatusView): void {
  for (const id of calls.keys()) if (id < oldestCall) calls.delete(id);
  for (const call of changed) {
    calls.set(call.id, call);
    revision = Math.max(revision, call.revision);
  }
  chosenCall ??= changed.at(-1)?.id;
  const chosen = changed.find(({ id }) => id === chosenCall);
  if (chosen) chooseCall(chosen.id);
  else if (changed.length > 0) showTimeline([...calls.values()], chosenCall, chooseCall);
  if (chosen?.outcome) announce(`${chosen.tool}: ${verdict(chosen).label}`);
}

async function refresh(): Promise<void> {
  const status = await ask<StatusView>(`status?since=${revision}`);
  if (generation === undefined) {
    startCaller(status.caller);
    byId('project').textContent = status.project;
    document.title = `${status.project} · decotool inspector`;
  }
  if (status.generation !== generation) {
    takeTools(await ask<ToolView[]>('tools'));
    generation = status.generation;
  }
  takeCalls(status);
  showApprovals(status.approvals, decide);

  const kept = generation > 0 ? 'The last good tools still work.' : 'Fix it and save.';
  setNotice('load-error', `The project didn’t load. ${kept}`, status.loadError);
  setNotice('server-error', 'The store can’t be read.', status.storeError);
  const reloads = generation > 1 ? ` · ${count(generation - 1, 'reload')}` : '';
  if (status.loadError) setStatus('Load failed', 'bad');
  else setStatus(count(tools.length, 'tool') + reloads, 'good');
}

async function poll(): Promise<never> {
  for (;;) {
    const woken = new Promise<void>((resolve) => (wake = resolve));
    await refresh().catch((error: unknown) => {
      setStatus('Disconnected', 'bad');
      setNotice('server-error', 'Disconnected.', reasonOf(error));
    });
    const isRunning = [...calls.values()].some(({ outcome }) => !outcome);
    const timer = setTimeout(wake, isRunning ? POLL_MS.running : POLL_MS.idle);
    await woken;
    clearTimeout(timer);
  }
}

function onShortcut(event: KeyboardEvent): void {
  const isTyping = (event.target as Element).matches('input, textarea, select');
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    document.querySelector<HTMLFormElement>('#arguments')?.requestSubmit();
  } else if (event.key === '/' && !isTyping) {
    event.preventDefault();
    byId('filter').focus();
  }
}

startTheme();
moveByArrows(byId('tools'));
moveByArrows(byId('calls'));
document.addEventListener('keydown', onShortcut);
byId('skip').addEventListener('click', () => byId('tool').focus());
byId('reload').addEventListener('click', () => void send('reload', {}));
byId('filter').addEventListener('input', drawToolList);
byId('filter').addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || !['Enter', 'ArrowDown'].includes(event.key)) return;
  event.preventDefault();
  const first = byId('tools').querySelector('button');
  first?.focus();
  first?.click();
});
chooseCall(undefined);
void poll();
