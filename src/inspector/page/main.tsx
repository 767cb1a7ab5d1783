import { render, type VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { useRedraw } from '../../ui/memory.js';
import { Button, Icon } from '../../ui/parts.js';
import { guardPresses } from '../../ui/presses.js';
import { ThemeButton } from './theme.js';
import { CallPanel } from './call-panel.js';
import { CallerFields } from './caller-fields.js';
import { send } from './calls.js';
import { Cards, PendingCount } from './cards.js';
import { ChatPanel } from './chat-panel.js';
import { JobsPanel } from './jobs-panel.js';
import { byId, onShortcut, open, restoreFocus } from './navigation.js';
import { Health, Notices } from './notices.js';
import { poll } from './poll.js';
import { openPane, state } from './state.js';
import { Timeline } from './timeline.js';
import { ToolList } from './tool-list.js';
import { ToolPanel } from './tool-panel.js';
import { UnknownOutcomes } from './unknown-outcomes.js';

const PANELS = { tool: ToolPanel, chat: ChatPanel, jobs: JobsPanel };

function Page(): VNode {
  state.draw = useRedraw();
  const { status, trouble } = state;
  const pane = openPane();
  const Panel = PANELS[pane];
  useLayoutEffect(() => status && restoreFocus(), [status === undefined]);
  if (!status && !trouble) return <p class="empty">Loading…</p>;
  return (
    <>
      <Button id="skip" onClick={() => byId(pane).focus()}>
        Skip to the tool
      </Button>
      <header>
        <div class="row">
          <img src="/icon.svg" alt="" width="26" height="26" />
          <h1>
            decotool <span class="muted">{status?.project}</span>
          </h1>
          <Health />
          <PendingCount />
        </div>
        <CallerFields />
        <div class="row switches">
          <Button
            aria-label="Reload the tools"
            title="Reload the tools"
            onClick={() => send('reload', {})}
          >
            <Icon path="M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5M13.5 2v3.5H10" />
          </Button>
          <ThemeButton />
          <a id="console" href={`/console${location.search}`} target="_blank">
            Console
          </a>
        </div>
      </header>
      <Notices />
      <div class="workspace">
        <nav aria-label="Tools">
          <Button id="open-chat" aria-current={pane === 'chat'} onClick={() => open('chat')}>
            <Icon path="M2.5 3h11v8h-6l-3 2.5V11h-2Z" />
            Chat
          </Button>
          <Button id="open-jobs" aria-current={pane === 'jobs'} onClick={() => open('jobs')}>
            <Icon path="M2.5 4h1m3 0h7M2.5 8h1m3 0h7M2.5 12h1m3 0h7" />
            Jobs
          </Button>
          <ToolList />
        </nav>
        <main>
          <Panel />
          <div id="outcome" class="stack">
            <Cards />
            <UnknownOutcomes />
            <CallPanel />
          </div>
          <Timeline />
        </main>
      </div>
      <div id="announcer" aria-live="polite" />
    </>
  );
}

guardPresses();
document.addEventListener('keydown', onShortcut);
render(<Page />, document.body);
void poll();
