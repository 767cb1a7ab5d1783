import { h, textBox } from './dom.js';
import { parseExactly } from '../../ui/json-text.js';
import type { Schema } from './protocol.js';

/** A part of the form. It reads as `undefined` when its argument is to be left out. */
export interface Control {
  element: HTMLElement;
  /** What goes beside it. */
  aside?: HTMLElement;
  read(): unknown;
}

export function choiceControl(choices: unknown[], schema: Schema, value: unknown): Control {
  const select = h(
    'select',
    {},
    h('option', { value: '' }, hintOf(schema) ?? 'Not set'),
    ...choices.map((choice) => h('option', {}, textOf(choice) || '""')),
  );
  const wanted = JSON.stringify(value);
  select.selectedIndex = 1 + choices.findIndex((choice) => JSON.stringify(choice) === wanted);
  return { element: select, read: () => choices[select.selectedIndex - 1] };
}

/** An empty box is left out unless it is marked as the empty string. Clearing a required one marks it. */
export function stringControl(
  name: string,
  schema: Schema,
  value: unknown,
  required: boolean,
): Control {
  const box = textBox({ placeholder: hintOf(schema), spellcheck: 'false' });
  const isEmpty = h('input', { type: 'checkbox', 'aria-label': `${name} is the empty string` });
  const aside = h('label', { class: 'check muted' }, isEmpty, 'Send ""');
  const show = (sendsEmpty: boolean): void => {
    isEmpty.checked = sendsEmpty;
    aside.hidden = box.value !== '';
    box.rows = Math.min(box.value.split('\n').length, 12);
  };
  box.value = textOf(value);
  box.addEventListener('input', () => show(required));
  show(value === '');
  return { element: box, aside, read: () => box.value || (isEmpty.checked ? '' : undefined) };
}

/** What isn't a number goes as a string, so that the tool's own validation answers it. */
export function numberControl(schema: Schema, value: unknown): Control {
  const input = h('input', {
    placeholder: hintOf(schema),
    autocomplete: 'off',
    spellcheck: 'false',
  });
  input.value = textOf(value);
  return { element: input, read: () => parse(input.value) };
}

/** For what has no fixed shape, such as a map. */
export function jsonControl(schema: Schema, value: unknown): Control {
  const placeholder = hintOf(schema) ?? 'JSON';
  const area = h('textarea', { class: 'mono', rows: '2', placeholder, spellcheck: 'false' });
  // Text that isn't JSON yet was read as a string, and comes back as it was typed.
  area.value =
    parse(textOf(value)) === value ? textOf(value) : (JSON.stringify(value, null, 2) ?? '');
  return { element: area, read: () => parse(area.value) };
}

function parse(text: string): unknown {
  if (text.trim() === '') return undefined;
  const value = parseExactly(text);
  return value === undefined ? text : value;
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}

function hintOf(schema: Schema): string | undefined {
  return 'default' in schema ? `Default: ${JSON.stringify(schema.default)}` : undefined;
}
