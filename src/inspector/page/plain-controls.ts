import { isJson } from './code-block.js';
import { h } from './dom.js';
import type { Schema } from './protocol.js';

/** A part of the form. It reads as `undefined` when its argument is to be left out. */
export interface Control {
  element: HTMLElement;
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

/** What isn't a number goes as typed, so that the tool's own validation answers it. */
export function textControl(schema: Schema, value: unknown): Control {
  const text = textOf(value);
  const attributes = { placeholder: hintOf(schema), autocomplete: 'off', spellcheck: 'false' };
  const input = h(text.includes('\n') ? 'textarea' : 'input', attributes);
  input.value = text;
  const read = schema.type === 'string' ? () => input.value || undefined : () => parse(input.value);
  return { element: input, read };
}

/** For what has no fixed shape, such as a map. */
export function jsonControl(schema: Schema, value: unknown): Control {
  const placeholder = hintOf(schema) ?? 'JSON';
  const area = h('textarea', { class: 'mono', rows: '2', placeholder, spellcheck: 'false' });
  area.value = JSON.stringify(value, null, 2) ?? '';
  return { element: area, read: () => parse(area.value) };
}

function parse(text: string): unknown {
  if (text.trim() === '') return undefined;
  return isJson(text) ? JSON.parse(text) : text;
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}

function hintOf(schema: Schema): string | undefined {
  return 'default' in schema ? `Default: ${JSON.stringify(schema.default)}` : undefined;
}
