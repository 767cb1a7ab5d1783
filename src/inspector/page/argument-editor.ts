import { h } from './dom.js';
import { clearIssues } from './field-issues.js';
import { parseExactly, sameJson } from '../../ui/json-text.js';
import { recall, remember } from './memory.js';
import type { ToolView } from './protocol.js';
import { type Kinds, type Noun, schemaForm } from './schema-form.js';

export interface Editor {
  element: HTMLElement;
  /** The arguments as a model would send them. */
  text(): string;
}

/** A tool, or a question under a name of its own. */
type Subject = Pick<ToolView, 'name' | 'schema'>;

/** What was last entered for a tool. Both editors show it, and it is what Run sends. */
function draftOf(tool: Subject): string | undefined {
  return recall<string>(`draft ${tool.name}`);
}

export function setDraft(tool: Subject, text: string): void {
  remember(`draft ${tool.name}`, text);
}

/** Whether the form can show everything in the draft. */
export function formHoldsDraft(tool: ToolView): boolean {
  return formEditor(tool).holdsDraft;
}

export function formEditor(tool: Subject, noun?: Noun): Editor & { holdsDraft: boolean } {
  const draft = draftOf(tool);
  const value = parseExactly(draft ?? '{}');
  const kinds = recall<Kinds>(`kinds ${tool.name}`) ?? {};
  const form = schemaForm(tool.schema, value, kinds, noun);
  const read = (): string => JSON.stringify(form.read() ?? {}, null, 2);
  const holdsDraft = draft === undefined || sameJson(form.read() ?? {}, value);
  const note = h(
    'p',
    { class: 'note wait', hidden: holdsDraft },
    'The form can’t show these arguments exactly. Run sends the JSON tab’s text until you change a field here.',
  );
  const oninput = ({ target }: Event): void => {
    setDraft(tool, read());
    remember(`kinds ${tool.name}`, kinds);
    clearIssues(target as Element);
    note.hidden = true;
  };
  const element = h('div', { class: 'stack', oninput }, note, form.element);
  return { element, text: () => draftOf(tool) ?? read(), holdsDraft };
}

export function jsonEditor(tool: ToolView): Editor {
  const area = h('textarea', {
    class: 'mono',
    rows: '9',
    spellcheck: 'false',
    'aria-label': 'Arguments as JSON',
    'data-key': 'json',
    oninput: () => setDraft(tool, area.value),
  });
  area.value = draftOf(tool) ?? '{}';
  const help = h(
    'p',
    { class: 'help' },
    'Sent exactly as typed, so you can try a model’s mistakes.',
  );
  return { element: h('div', { class: 'stack' }, area, help), text: () => draftOf(tool) ?? '{}' };
}
