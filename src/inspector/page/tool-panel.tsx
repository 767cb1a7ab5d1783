import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import {
  type Draft,
  draftText,
  FormEditor,
  formHolds,
  JsonEditor,
} from '../../ui/argument-editor.js';
import { moveByArrows } from '../../ui/keyboard.js';
import { recall, remember, useMemory } from '../../ui/memory.js';
import { Button, Placeholder } from '../../ui/parts.js';
import { duration } from '../../ui/wording.js';
import { readCaller, setCaller } from './caller-fields.js';
import { chosenCall, start } from './calls.js';
import { ListingPanel } from './listing-panel.js';
import { chooseTool, open } from './navigation.js';
import type { CallView, ToolView } from './protocol.js';
import { state, switchOf } from './state.js';

const TABS = ['Form', 'JSON', 'Schema'] as const;
type Tab = (typeof TABS)[number];

let isStarting = false;

/** No other tool takes the place of one that has gone, since Run would call it. */
export function ToolPanel(): VNode {
  const { tools, wantedTool } = state;
  const tool = tools.find(({ name }) => name === wantedTool);
  const missing =
    tools.length > 0 ? (
      <Placeholder title={`There is no ${wantedTool} now`}>
        Its arguments are kept in case it comes back.
      </Placeholder>
    ) : (
      <Placeholder title="No tools yet">
        Export a @Toolset class from a file in toolsets/, and it appears here.
      </Placeholder>
    );
  return (
    <section id="tool" class="stack" aria-label="Tool" tabIndex={-1}>
      {tool ? <Tool tool={tool} /> : missing}
    </section>
  );
}

/** What the model is told of a tool, its policy, and the means to call it. */
function Tool({ tool }: { tool: ToolView }): VNode {
  const [tab, setTab] = useMemory<Tab>('tab', 'Form');
  const off = switchOf(tool.name);
  return (
    <>
      <div class="row">
        <h2 class="mono title">{tool.name}</h2>
        <span class="end mono muted">{tool.place}</span>
      </div>
      {off && (
        <p class="note bad">
          Disabled{off.by && ` by ${off.by}`}
          {off.reason ? ` (${off.reason})` : ''}. Calls return TOOL_DISABLED until you run{' '}
          <span class="mono">decotool enable {tool.name}</span>.
        </p>
      )}
      <p class="description">{tool.description}</p>
      <dl class="policy" aria-label="Policy">
        {tool.policy.map(([name, ...words]) => (
          <div>
            <dt>{name}</dt>
            <dd>{words.map((part) => (typeof part === 'number' ? duration(part) : part))}</dd>
          </div>
        ))}
      </dl>
      <div class="tabs" role="tablist" aria-label="View" onKeyDown={moveByArrows}>
        {TABS.map((name) => (
          <Button
            role="tab"
            data-key={`tab ${name}`}
            aria-controls="view"
            aria-selected={name === tab}
            tabIndex={name === tab ? 0 : -1}
            onClick={() => setTab(name)}
          >
            {name}
          </Button>
        ))}
      </div>
      <div id="view" role="tabpanel" aria-label={tab} key={tool.name}>
        {tab === 'Schema' ? <ListingPanel tool={tool} /> : <Runner tool={tool} tab={tab} />}
      </div>
    </>
  );
}

function Runner({ tool: { name, schema }, tab }: { tool: ToolView; tab: Tab }): VNode {
  const [draft, setDraft] = useMemory<Draft>(`draft ${name}`, {});
  const text = draftText(schema, draft);
  const call = chosenCall();
  // A call's issues are marked only if the form still holds that call when they come.
  const issues = useMemo(
    () => (call?.tool === name && call.arguments === text ? call.outcome?.issues : undefined),
    [call],
  );
  async function run(event: Event): Promise<void> {
    event.preventDefault();
    // A server that is slow to answer invites a second press.
    if (isStarting) return;
    isStarting = true;
    await start('call', { tool: name, arguments: text, caller: readCaller() });
    isStarting = false;
  }
  const editor = { schema, draft, onChange: setDraft };
  return (
    <form id="arguments" class="stack" aria-label="Arguments" onSubmit={run}>
      {tab === 'Form' ? (
        <FormEditor {...editor} name="arguments" issues={issues} />
      ) : (
        <JsonEditor {...editor} />
      )}
      {tab === 'JSON' && (
        <p class="help">Sent exactly as typed, so you can try a model’s mistakes.</p>
      )}
      <div class="row actions">
        <button
          type="submit"
          class="primary"
          data-key="run"
          data-acts
          aria-keyshortcuts="Control+Enter Meta+Enter"
        >
          Run
        </button>
        <span class="muted">
          <kbd>Ctrl</kbd> <kbd>Enter</kbd>
        </span>
      </div>
    </form>
  );
}

/** Puts a call's caller back, and its arguments, in a tab that shows them exactly. */
export function editAgain(call: CallView): void {
  const tool = state.tools.find(({ name }) => name === call.tool);
  const draft = { text: call.arguments, schema: tool?.schema };
  remember(`draft ${call.tool}`, draft);
  if (tool && !formHolds(tool.schema, draft)) remember('tab', 'JSON');
  else if (recall('tab') === 'Schema') remember('tab', 'Form');
  setCaller(call.caller);
  chooseTool(call.tool);
  open('tool');
}
