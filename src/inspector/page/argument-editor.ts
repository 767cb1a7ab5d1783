import { isJson } from './code-block.js';
import { h } from './dom.js';
import type { ToolView } from './protocol.js';
import { sameJson, schemaForm } from './schema-form.js';

export interface Editor {
  element: HTMLElement;
  /** The arguments as a model would send them. */
  text(): string;
}

/** What was last typed for each tool, so that it outlasts a reload or a look at another tool. */
export const drafts = new Map<string, string>();

export function formEditor(tool: ToolView): Editor {
  const draft = drafts.get(tool.name) ?? '{}';
  const value: unknown = isJson(draft) ? JSON.parse(draft) : undefined;
  const form = schemaForm(tool.schema, value);
  const text = (): string => JSON.stringify(form.read() ?? {}, null, 2);
  const note = h(
    'p',
    { class: 'note wait', hidden: draft === '{}' || sameJson(form.read(), value) },
    'The form differs from the JSON tab, which keeps its text until you change a field here.',
  );
  const oninput = (): void => {
    drafts.set(tool.name, text());
    note.hidden = true;
  };
  return { element: h('div', { class: 'stack', oninput }, note, form.element), text };
}

export function jsonEditor(tool: ToolView): Editor {
  const area = h('textarea', {
    class: 'mono',
    rows: '9',
    spellcheck: 'false',
    'aria-label': 'Arguments as JSON',
    oninput: () => drafts.set(tool.name, area.value),
  });
  area.value = drafts.get(tool.name) ?? '{}';
  const help = h(
    'p',
    { class: 'help' },
    'Sent exactly as typed, so you can try a model’s mistakes.',
  );
  return { element: h('div', { class: 'stack' }, area, help), text: () => area.value };
}
