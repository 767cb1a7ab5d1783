import { codeBlock, copyButton } from './code-block.js';
import { type Child, h, part } from './dom.js';
import { indented, isJson } from '../../ui/json-text.js';
import { recall, remember } from './memory.js';
import type { CallView, OutcomeView } from './protocol.js';
import { verdict } from './wording.js';

/** What a finished call gave: first in a person's words, and then as the model reads it. */
export function outcomeParts(call: CallView, outcome: OutcomeView, redraw: () => void): Child[] {
  const { content, repairs, isCut, media = [], cause } = outcome;
  return [
    outcome.message !== undefined && failureNote(call, outcome),
    repairs.length > 0 &&
      part(
        'Repairs',
        h(
          'ul',
          { class: 'note wait', 'aria-label': 'Repairs' },
          ...repairs.map((repair) => h('li', {}, repair)),
        ),
      ),
    isCut &&
      h(
        'p',
        { class: 'note wait' },
        'The result is longer than `limits.resultChars`, so the model reads only its start.',
      ),
    media.length > 0 && part('Media', h('div', { class: 'row media' }, ...media.map(player))),
    content !== '' &&
      contentPart(call.step ? 'The model said' : 'The model reads', content, redraw),
    cause !== undefined && part('Cause, hidden from the model', codeBlock(cause, 'Cause')),
  ];
}

function failureNote(
  call: CallView,
  { message, suggestion, issues = [], missingRoles }: OutcomeView,
): HTMLElement {
  const rows = issues.map(({ path, text }) =>
    h('li', {}, h('strong', { class: 'mono' }, path), ` ${text}`),
  );
  const held = call.caller.roles.join(', ') || 'no role';
  const roles =
    missingRoles && `It needs the role ${missingRoles.join(' or ')}, and the caller has ${held}.`;
  return h(
    'div',
    { class: `note failure ${verdict(call).tone}`, role: 'group', 'aria-label': 'Failure' },
    h('p', {}, message),
    rows.length > 0 && h('ul', {}, ...rows),
    h('p', { class: 'help' }, roles ?? suggestion),
  );
}

function player(src: string, index: number): HTMLElement {
  return src.startsWith('data:audio/')
    ? h('audio', { src, controls: true, 'aria-label': `Audio ${index + 1} of the result` })
    : h('img', { src, alt: `Image ${index + 1} of the result` });
}

/** The content is shown exactly. JSON can be indented, for a person to read. */
function contentPart(title: string, content: string, redraw: () => void): HTMLElement {
  const canIndent = /^[[{]/.test(content) && isJson(content);
  const checked = recall<boolean>('indent') ?? false;
  const onclick = (): void => {
    remember('indent', !checked);
    redraw();
  };
  const box = h('input', { type: 'checkbox', 'data-key': 'indent', checked, onclick });
  const indent = canIndent && h('label', { class: 'check muted' }, box, 'Indent');
  const tools = h('div', { class: 'row' }, indent, copyButton(content, 'the result'));
  return part(title, codeBlock(canIndent && checked ? indented(content) : content, title), tools);
}
