import { button, fill, h, newId } from './dom.js';
import { isObject, sameJson } from '../../ui/json-text.js';
import {
  choiceControl,
  type Control,
  jsonControl,
  numberControl,
  stringControl,
} from './plain-controls.js';
import type { Schema } from './protocol.js';
import {
  choicesOf,
  hasProperties,
  isList,
  listOf,
  type Shape,
  shapeOf,
  summaryOf,
  titleOf,
} from '../../ui/schema-shape.js';

/** The kind that was picked for each union. The arguments alone don't always tell. */
export type Kinds = Record<string, string>;

/** What the form is for. */
export type Noun = 'arguments' | 'answer';

/** Where in the form a field is. */
interface Position {
  root: Schema;
  kinds: Kinds;
  depth: number;
  /** As a validation error writes it: `items[2].sku`. */
  path: string;
  required: boolean;
}

/** Deeper values are typed as JSON, which also ends a schema that requires itself. */
const DEEPEST = 8;
const PLAIN_KEY = /^[\p{L}_$][\p{L}\p{N}_$-]*$/u;

/** Makes the form for a tool's arguments, filled in from `value`. It keeps `kinds` up to date. */
export function schemaForm(
  root: Schema,
  value: unknown,
  kinds: Kinds,
  noun: Noun = 'arguments',
): Control {
  const { schema, variants } = shapeOf(root, root);
  const at = { root, kinds, depth: 0, path: '', required: true };
  if (variants.length === 0 && hasProperties(schema)) return objectControl(schema, value, at);
  if (variants.length > 0 || (schema.additionalProperties ?? !schema.properties)) {
    return field(noun, root, value, at);
  }
  const none = noun === 'answer' ? 'There is nothing to fill in.' : 'This tool takes no arguments.';
  return { element: h('p', { class: 'muted' }, none), read: () => ({}) };
}

/** A control with its label and description. */
function field(name: string, raw: unknown, value: unknown, at: Position): Control {
  const { required, path } = at;
  const shape = shapeOf(raw, at.root);
  const { schema } = shape;
  // A required value with one choice, such as a union's tag, needn't be picked.
  const choices = choicesOf(schema);
  const start = required && choices?.length === 1 ? choices[0] : value;
  const make = (): Control => controlFor(name, shape, start, { ...at, depth: at.depth + 1 });
  const isGroup = shape.variants.length > 0 || hasProperties(schema) || isList(schema);
  const control = isGroup && !required ? optional(name, value !== undefined, make, at) : make();
  const body = h('div', { class: 'control' }, control.element, control.aside);
  const id = newId();
  const isNull = h('input', {
    type: 'checkbox',
    'aria-label': `${name} is null`,
    'data-key': `null ${path}`,
  });
  isNull.checked = value === null;
  const showNull = (): void => void (body.hidden = isNull.checked);
  if (shape.nullable) showNull();

  const description = typeof schema.description === 'string' && schema.description;
  const head = h(
    'div',
    { class: 'field-head' },
    h(isGroup ? 'span' : 'label', { class: 'name', id: `${id}-name`, for: !isGroup && id }, name),
    h(
      'span',
      { class: 'rules', id: `${id}-rules` },
      [summaryOf(schema), !required && 'optional'].filter(Boolean).join(' · '),
    ),
    shape.nullable && h('label', { class: 'check', onchange: showNull }, isNull, 'null'),
  );
  control.element.id = id;
  control.element.setAttribute('aria-labelledby', `${id}-name`);
  control.element.setAttribute('aria-describedby', `${id}-rules ${id}-help ${id}-issue`);
  if (control.element instanceof HTMLDivElement) control.element.role = 'group';
  else {
    control.element.ariaRequired = String(required);
    control.element.dataset.key = `field ${path}`;
  }

  const help = description && h('p', { class: 'help', id: `${id}-help` }, description);
  const issue = h('p', { class: 'issue', id: `${id}-issue` });
  return {
    element: h('div', { class: 'field', 'data-path': path }, head, help, body, issue),
    read: () => (shape.nullable && isNull.checked ? null : control.read()),
  };
}

function controlFor(name: string, shape: Shape, value: unknown, at: Position): Control {
  const { schema, variants } = shape;
  const given = value ?? undefined;
  const choices = choicesOf(schema);
  if (choices) return choiceControl(choices, schema, shape.nullable ? given : value);
  const type = variants.length === 0 && schema.type;
  if (type === 'string') return stringControl(name, schema, given, at.required);
  if (type === 'number' || type === 'integer') return numberControl(schema, given);
  if (at.depth <= DEEPEST) {
    if (variants.length > 0) return unionControl(name, variants, given, at);
    if (hasProperties(schema)) return objectControl(schema, given, at);
    if (isList(schema)) return listControl(name, schema, given, at);
  }
  return jsonControl(schema, shape.nullable ? given : value);
}

function objectControl(schema: Schema, value: unknown, at: Position): Control {
  const given = new Map(isObject(value) ? Object.entries(value) : []);
  const fields = Object.entries(schema.properties as Schema).map(([name, property]) => {
    const required = listOf(schema.required).includes(name);
    const step = PLAIN_KEY.test(name) ? `${at.path && '.'}${name}` : `[${JSON.stringify(name)}]`;
    return [
      name,
      field(name, property, given.get(name), { ...at, path: at.path + step, required }),
    ] as const;
  });
  return {
    element: h('div', { class: 'fields' }, ...fields.map(([, { element }]) => element)),
    read: () => Object.fromEntries(fields.map(([name, control]) => [name, control.read()])),
  };
}

/** An item that is left blank is sent as null, so that the others keep their places. */
function listControl(name: string, schema: Schema, value: unknown, at: Position): Control {
  let items: Control[] = [];
  const rows = h('div', { class: 'items' });
  const read = (): unknown[] => items.map((item) => item.read());
  const change = (values: unknown[]): void => {
    show(values);
    rows.dispatchEvent(new Event('input', { bubbles: true }));
  };
  const append = (): void => {
    change([...read(), undefined]);
    rows.lastElementChild?.querySelector<HTMLElement>('input, select, textarea, button')?.focus();
  };
  const add = button(`Add to ${name}`, append, { 'data-key': `add ${at.path}` });

  function show(values: unknown[]): void {
    items = values.map((item, index) =>
      field(`${name}[${index}]`, schema.items, item, {
        ...at,
        path: `${at.path}[${index}]`,
        required: true,
      }),
    );
    const row = ({ element }: Control, index: number): HTMLElement => {
      const remove = (): void => {
        change(read().toSpliced(index, 1));
        add.focus();
      };
      const attributes = {
        class: 'quiet',
        'aria-label': `Remove ${name}[${index}]`,
        'data-acts': true,
      };
      return h('div', { class: 'item' }, element, button('Remove', remove, attributes));
    };
    fill(rows, ...items.map(row));
  }

  show(listOf(value));
  return { element: h('div', { class: 'fields' }, rows, add), read };
}

function unionControl(name: string, variants: Schema[], value: unknown, at: Position): Control {
  const key = `kind ${at.depth} ${at.path}`;
  const titles = variants.map((variant, index) => `${index + 1}. ${titleOf(variant)}`);
  const controls = new Map<number, Control>();
  const controlOf = (index: number): Control => {
    const variant = { ...variants[index], description: undefined };
    if (!controls.has(index))
      controls.set(index, field(`${name} value`, variant, value, { ...at, required: true }));
    return controls.get(index)!;
  };
  const oninput = (): void => {
    at.kinds[key] = titles[select.selectedIndex]!;
    fill(slot, controlOf(select.selectedIndex).element);
  };
  const select = h(
    'select',
    { 'aria-label': `Kind of ${name}`, 'data-key': key, oninput },
    ...titles.map((title) => h('option', {}, title)),
  );

  // An edit to the toolset may have changed the picked kind's title, or its number.
  const picked = at.kinds[key] ?? '1.';
  const likely = [titles.indexOf(picked), parseInt(picked) - 1, ...titles.keys()].filter(
    (index) => index in titles,
  );
  const holdsValue = (index: number): boolean =>
    value === undefined || sameJson(controlOf(index).read(), value);
  select.selectedIndex = likely.find(holdsValue) ?? likely[0]!;
  const slot = h('div', {}, controlOf(select.selectedIndex).element);
  return {
    element: h('div', { class: 'fields' }, select, slot),
    read: () => controlOf(select.selectedIndex).read(),
  };
}

/** A group that is left out until it is asked for, and only built then: it may be recursive. */
function optional(
  name: string,
  isGiven: boolean,
  make: () => Control,
  { path }: Position,
): Control {
  let control: Control | undefined;
  const slot = h('div');
  const box = h('input', {
    type: 'checkbox',
    'data-key': `include ${path}`,
    oninput: () => show(),
  });
  function show(): void {
    if (box.checked) control ??= make();
    fill(slot, box.checked && control?.element);
  }
  box.checked = isGiven;
  show();
  return {
    element: h('div', {}, h('label', { class: 'check' }, box, `Include ${name}`), slot),
    read: () => (box.checked ? control?.read() : undefined),
  };
}
