import { button, fill, h, newId } from './dom.js';
import { choiceControl, jsonControl, textControl, type Control } from './plain-controls.js';
import type { Schema } from './protocol.js';
import { choicesOf, isObject, listOf, shapeOf, summaryOf, type Shape } from './schema-shape.js';

interface Place {
  root: Schema;
  depth: number;
}

/** Deeper values are typed as JSON, which also ends a schema that requires itself. */
const DEEPEST = 8;

/** Makes the form for a tool's arguments, filled in from `value`. */
export function schemaForm(root: Schema, value: unknown): Control {
  const shape = shapeOf(root, root);
  const { schema, variants } = shape;
  const place = { root, depth: 0 };
  if (variants.length === 0 && hasProperties(schema)) return objectControl(schema, value, place);
  if (variants.length > 0 || (schema.additionalProperties ?? !schema.properties)) {
    return field('arguments', root, true, value, place);
  }
  return { element: h('p', { class: 'muted' }, 'This tool takes no arguments.'), read: () => ({}) };
}

/** A control with its label and description. */
function field(name: string, raw: unknown, required: boolean, value: unknown, at: Place): Control {
  const shape = shapeOf(raw, at.root);
  const { schema } = shape;
  // A required value with one choice, such as a union's tag, needn't be picked.
  const choices = choicesOf(schema);
  const start = required && choices?.length === 1 ? choices[0] : value;
  const make = (): Control => controlFor(name, shape, start, { ...at, depth: at.depth + 1 });
  const isGroup = shape.variants.length > 0 || hasProperties(schema) || isList(schema);
  const control = isGroup && !required ? optional(name, value !== undefined, make) : make();
  const id = newId();
  const isNull = h('input', { type: 'checkbox', 'aria-label': `${name} is null` });
  isNull.checked = value === null;
  const showNull = (): void => void (control.element.hidden = isNull.checked);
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
  control.element.setAttribute(
    'aria-describedby',
    `${id}-rules ${description ? `${id}-help` : ''}`,
  );
  if (control.element instanceof HTMLDivElement) control.element.role = 'group';
  else control.element.ariaRequired = String(required);

  const help = description && h('p', { class: 'help', id: `${id}-help` }, description);
  return {
    element: h('div', { class: 'field' }, head, help, control.element),
    read: () => (shape.nullable && isNull.checked ? null : control.read()),
  };
}

function controlFor(name: string, shape: Shape, value: unknown, at: Place): Control {
  const { schema, variants } = shape;
  const given = shape.nullable ? (value ?? undefined) : value;
  const choices = choicesOf(schema);
  if (choices) return choiceControl(choices, schema, given);
  if (['string', 'number', 'integer'].includes(schema.type as string) && variants.length === 0) {
    return textControl(schema, given);
  }
  if (at.depth > DEEPEST) return jsonControl(schema, given);
  if (variants.length > 0) return unionControl(name, variants, given, at);
  if (hasProperties(schema)) return objectControl(schema, given, at);
  return isList(schema) ? listControl(name, schema, given, at) : jsonControl(schema, given);
}

function objectControl(schema: Schema, value: unknown, at: Place): Control {
  const given = new Map(isObject(value) ? Object.entries(value) : []);
  const fields = Object.entries(schema.properties as Schema).map(([name, property]) => {
    const required = listOf(schema.required).includes(name);
    return [name, field(name, property, required, given.get(name), at)] as const;
  });
  return {
    element: h('div', { class: 'fields' }, ...fields.map(([, { element }]) => element)),
    read: () => Object.fromEntries(fields.map(([name, control]) => [name, control.read()])),
  };
}

function listControl(name: string, schema: Schema, value: unknown, at: Place): Control {
  let items: Control[] = [];
  const rows = h('div', { class: 'items' });
  const read = (): unknown[] => items.map((item) => item.read());
  const change = (values: unknown[]): void => {
    show(values);
    rows.dispatchEvent(new Event('input', { bubbles: true }));
  };
  const add = button(`Add to ${name}`, () => {
    change([...read(), undefined]);
    rows.lastElementChild?.querySelector<HTMLElement>('input, select, textarea, button')?.focus();
  });

  function show(values: unknown[]): void {
    items = values.map((item, index) => field(`${name}[${index}]`, schema.items, true, item, at));
    const row = ({ element }: Control, index: number): HTMLElement => {
      const remove = (): void => {
        change(read().toSpliced(index, 1));
        add.focus();
      };
      const attributes = { class: 'quiet', 'aria-label': `Remove ${name}[${index}]` };
      return h('div', { class: 'item' }, element, button('Remove', remove, attributes));
    };
    fill(rows, ...items.map(row));
  }

  show(listOf(value));
  return {
    element: h('div', { class: 'fields' }, rows, add),
    read: () => read().filter((item) => item !== undefined),
  };
}

function unionControl(name: string, variants: Schema[], value: unknown, at: Place): Control {
  const make = (variant: Schema): Control =>
    field(`${name} value`, { ...variant, description: undefined }, true, value, at);
  const select = h(
    'select',
    { 'aria-label': `Kind of ${name}`, oninput: () => show() },
    ...variants.map((variant, index) => h('option', {}, `${index + 1}. ${titleOf(variant)}`)),
  );
  const slot = h('div');
  let chosen: Control;
  function show(): void {
    chosen = make(variants[select.selectedIndex]!);
    fill(slot, chosen.element);
  }

  const holdsValue = (variant: Schema): boolean => sameJson(make(variant).read(), value);
  select.selectedIndex = value === undefined ? 0 : Math.max(0, variants.findIndex(holdsValue));
  show();
  return { element: h('div', { class: 'fields' }, select, slot), read: () => chosen.read() };
}

/** A group that is left out until it is asked for, and only built then: it may be recursive. */
function optional(name: string, isGiven: boolean, make: () => Control): Control {
  let control: Control | undefined;
  const slot = h('div');
  const box = h('input', { type: 'checkbox', oninput: () => show() });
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

/** Whether two values are the same JSON, whatever the order of their keys. */
export function sameJson(a: unknown, b: unknown): boolean {
  const sorted = (_key: string, value: unknown): unknown =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([x], [y]) => (x < y ? -1 : 1)))
      : value;
  return JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
}

function titleOf(variant: Schema): string {
  if (typeof variant.title === 'string') return variant.title;
  if (!hasProperties(variant)) return summaryOf(variant) || 'any';
  const keys = Object.entries(variant.properties as Schema).map(([key, property]) => {
    const choices = isObject(property) ? choicesOf(property) : undefined;
    return choices?.length === 1 ? `${key}: ${JSON.stringify(choices[0])}` : key;
  });
  return `{ ${keys.join(', ')} }`;
}

function hasProperties({ properties }: Schema): boolean {
  return isObject(properties) && Object.keys(properties).length > 0;
}

function isList(schema: Schema): boolean {
  return schema.type === 'array' && !schema.prefixItems && !Array.isArray(schema.items);
}
