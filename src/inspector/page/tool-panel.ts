import { formEditor, jsonEditor } from './argument-editor.js';
import { button, byId, fill, h, moveByArrows, placeholder } from './dom.js';
import { listingPanel } from './listing-panel.js';
import type { ToolView } from './protocol.js';
import { count, duration } from './wording.js';

type Run = (tool: string, text: string) => void;

const TABS = ['Form', 'JSON', 'Schema'] as const;
let openTab: (typeof TABS)[number] = 'Form';

/** Shows a tool: what the model is told, its policy, and the means to call it. */
export function showTool(tool: ToolView | undefined, run: Run): void {
  if (!tool) {
    const advice = 'Export a @Toolset class from a file in toolsets/, and it appears here.';
    fill(byId('tool'), placeholder('No tools yet', advice));
    return;
  }
  const tabs = h('div', { class: 'tabs', role: 'tablist', 'aria-label': 'View' });
  const panel = h('div', { id: 'view', role: 'tabpanel' });

  const open = (wanted: typeof openTab): void => {
    openTab = wanted;
    const tab = (name: typeof openTab): HTMLElement =>
      button(name, () => open(name), {
        role: 'tab',
        'data-key': `tab ${name}`,
        'aria-controls': 'view',
        'aria-selected': String(name === wanted),
        tabindex: name === wanted ? '0' : '-1',
      });
    fill(tabs, ...TABS.map(tab));
    panel.ariaLabel = wanted;
    fill(panel, wanted === 'Schema' ? listingPanel(tool) : runner(tool, run));
  };

  moveByArrows(tabs);
  open(openTab);
  fill(
    byId('tool'),
    h(
      'div',
      { class: 'row' },
      h('h2', { class: 'mono title' }, tool.name),
      h('span', { class: 'end mono muted' }, tool.place),
    ),
    h('p', { class: 'description' }, tool.description),
    policyList(tool),
    tabs,
    panel,
  );
}

function policyList({ policy, stateKey }: ToolView): HTMLElement {
  const facts = {
    Effect: policy.effect,
    Timeout: Number.isFinite(policy.timeoutMs) ? duration(policy.timeoutMs) : 'none',
    Retry: policy.retries > 0 ? count(policy.retries, 'time') : 'off',
    Roles: policy.roles?.join(' or ') ?? 'anyone',
    Approval: policy.approval,
    Once: policy.once && 'per key',
    State: stateKey,
  };
  const items = Object.entries(facts).map(
    ([name, value]) => value && h('div', {}, h('dt', {}, name), h('dd', {}, value)),
  );
  return h('dl', { class: 'policy', 'aria-label': 'Policy' }, ...items);
}

function runner(tool: ToolView, run: Run): HTMLElement {
  const editor = openTab === 'Form' ? formEditor(tool) : jsonEditor(tool);
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    run(tool.name, editor.text());
  };
  const submit = h('button', { class: 'primary', 'data-key': 'run' }, 'Run');
  submit.ariaKeyShortcuts = 'Control+Enter Meta+Enter';
  const hint = h('span', { class: 'muted' }, h('kbd', {}, 'Ctrl'), ' ', h('kbd', {}, 'Enter'));
  return h(
    'form',
    { id: 'arguments', class: 'stack', 'aria-label': 'Arguments', onsubmit },
    editor.element,
    h('div', { class: 'row actions' }, submit, hint),
  );
}
