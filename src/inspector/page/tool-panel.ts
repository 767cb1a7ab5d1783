import {
  type Editor,
  formEditor,
  formHoldsDraft,
  jsonEditor,
  setDraft,
} from './argument-editor.js';
import { button, byId, fill, h, patch, placeholder } from './dom.js';
import { markIssues } from './field-issues.js';
import { listingPanel } from './listing-panel.js';
import { recall, remember } from './memory.js';
import { policyList } from './policy-list.js';
import type { CallView, ToolView } from './protocol.js';

type Run = (tool: string, text: string) => void;

const TABS = ['Form', 'JSON', 'Schema'] as const;
type Tab = (typeof TABS)[number];

/** What the open tab was built from. Someone may be typing in it, so it stays until that changes. */
let builtFrom = '';
let open: { tool: string; editor: Editor } | undefined;

/** Shows a tool: what the model is told, its policy, and the means to call it. */
export function showTool(tool: ToolView, run: Run): void {
  const openTab = recall<Tab>('tab') ?? 'Form';
  const tab = (name: Tab): HTMLElement => {
    const choose = (): void => {
      remember('tab', name);
      showTool(tool, run);
    };
    return button(name, choose, {
      role: 'tab',
      'data-key': `tab ${name}`,
      'aria-controls': 'view',
      'aria-selected': String(name === openTab),
      tabindex: name === openTab ? '0' : '-1',
    });
  };
  patch(
    byId('about'),
    h(
      'div',
      { class: 'row' },
      h('h2', { class: 'mono title' }, tool.name),
      h('span', { class: 'end mono muted' }, tool.place),
    ),
    h('p', { class: 'description' }, tool.description),
    policyList(tool),
  );
  patch(byId('tabs'), ...TABS.map(tab));

  const source = JSON.stringify([openTab, openTab === 'Schema' ? tool : [tool.name, tool.schema]]);
  if (source === builtFrom) return;
  [builtFrom, open] = [source, undefined];
  byId('view').ariaLabel = openTab;
  fill(byId('view'), openTab === 'Schema' ? listingPanel(tool) : runner(tool, openTab, run));
}

/** Shows why there is no tool. Another must not take its place, where Run would call that one. */
export function showNoTool(wanted: string): void {
  [builtFrom, open] = ['', undefined];
  patch(
    byId('about'),
    wanted
      ? placeholder(`There is no ${wanted} now`, 'Its arguments are kept in case it comes back.')
      : placeholder(
          'No tools yet',
          'Export a @Toolset class from a file in toolsets/, and it appears here.',
        ),
  );
  for (const id of ['tabs', 'view']) fill(byId(id));
}

/** Makes the next `showTool` offer these arguments, in a tab that shows them exactly. */
export function offerArguments(tool: ToolView, text: string): void {
  setDraft(tool, text);
  if (!formHoldsDraft(tool)) remember('tab', 'JSON');
  else if (recall('tab') === 'Schema') remember('tab', 'Form');
  builtFrom = '';
}

/** Marks the fields that a call was refused for, if the form still holds that call. */
export function showIssues(call: CallView | undefined): void {
  if (!open || open.tool !== call?.tool || open.editor.text() !== call.arguments) return;
  markIssues(open.editor.element, call.outcome?.issues ?? []);
}

function runner(tool: ToolView, tab: Tab, run: Run): HTMLElement {
  const editor = tab === 'Form' ? formEditor(tool) : jsonEditor(tool);
  open = { tool: tool.name, editor };
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    run(tool.name, editor.text());
  };
  const submit = h(
    'button',
    { type: 'submit', class: 'primary', 'data-key': 'run', 'data-acts': true },
    'Run',
  );
  submit.ariaKeyShortcuts = 'Control+Enter Meta+Enter';
  const hint = h('span', { class: 'muted' }, h('kbd', {}, 'Ctrl'), ' ', h('kbd', {}, 'Enter'));
  return h(
    'form',
    { class: 'stack', 'aria-label': 'Arguments', onsubmit },
    editor.element,
    h('div', { class: 'row actions' }, submit, hint),
  );
}
