import { codeBlock, copyButton, isJson } from './code-block.js';
import { button, byId, fill, h, placeholder } from './dom.js';
import type { CallView, OutcomeView } from './protocol.js';
import { stateChange } from './state-change.js';
import { count, duration, verdict, who } from './wording.js';

export interface CallActions {
  cancel(call: CallView): void;
  /** Puts the call's arguments back in the editor. */
  edit(call: CallView): void;
}

let wantsIndent = false;

/** Shows one call: what the model would read, and what happened behind it. */
export function showCall(call: CallView | undefined, actions: CallActions): void {
  if (!call) {
    const advice = 'Run a tool to see what the model would read, and what it did to the state.';
    fill(byId('call'), placeholder('No call yet', advice));
    return;
  }
  const { outcome, state, attempts } = call;
  const { label, tone } = verdict(call);
  const facts = [who(call.caller), call.decision, outcome && duration(outcome.durationMs)];
  const canCancel = !outcome && !call.decision;
  const edit = button('Edit again', () => actions.edit(call), {
    class: 'quiet',
    'data-key': 'edit',
  });

  fill(
    byId('call'),
    h(
      'div',
      { class: 'row' },
      h('span', { class: `badge ${tone}` }, label),
      h('h2', { class: 'mono' }, call.tool),
      h('span', { class: 'end muted' }, facts.filter(Boolean).join(' · ')),
      canCancel && button('Cancel', () => actions.cancel(call), { 'data-key': 'cancel' }),
    ),
    !outcome && h('p', { class: 'muted' }, call.progress ?? 'Waiting for the tool…'),
    ...(outcome ? outcomeParts(outcome) : []),
    state &&
      part(
        `State of ${state.key}`,
        stateChange(state.before, state.after),
        h('span', { class: 'muted' }, state.before === state.after ? 'Unchanged' : 'Changed'),
      ),
    attempts.length > 1 &&
      part(
        count(attempts.length, 'attempt'),
        h('ol', {}, ...attempts.map((ms) => h('li', {}, `began at ${duration(ms)}`))),
      ),
    part('Arguments sent', codeBlock(call.arguments, 'Arguments sent'), edit),
  );
}

function outcomeParts({ content, repairs, cause }: OutcomeView): (HTMLElement | false)[] {
  const items = repairs.map((repair) => h('li', {}, repair));
  return [
    content !== '' && contentPart(content),
    items.length > 0 &&
      part('Repairs', h('ul', { class: 'note wait', 'aria-label': 'Repairs' }, ...items)),
    cause !== undefined && part('Cause, hidden from the model', codeBlock(cause, 'Cause')),
  ];
}

/** The content is shown exactly. JSON can be indented, for a person to read. */
function contentPart(content: string): HTMLElement {
  const body = h('div');
  const canIndent = /^[[{]/.test(content) && isJson(content);
  const box = h('input', { type: 'checkbox', 'data-key': 'indent', onchange: () => show() });
  function show(): void {
    wantsIndent = box.checked;
    const text = canIndent && wantsIndent ? JSON.stringify(JSON.parse(content), null, 2) : content;
    fill(body, codeBlock(text, 'The model reads'));
  }
  box.checked = wantsIndent;
  show();
  const indent = canIndent && h('label', { class: 'check muted' }, box, 'Indent');
  const tools = h('div', { class: 'row' }, indent, copyButton(content, 'the result'));
  return part('The model reads', body, tools);
}

function part(title: string, body: HTMLElement, aside?: HTMLElement): HTMLElement {
  return h('div', { class: 'part' }, h('div', { class: 'row' }, h('h3', {}, title), aside), body);
}
