export type Child = Node | string | false | undefined;
type Attributes = Record<string, string | boolean | undefined | ((event: Event) => void)>;

/** Where the focus is, in terms that outlast the element. */
export interface FocusPlace {
  selector: string;
  selection: [number | null, number | null] | undefined;
}

let lastId = 0;

/** Makes an element. Strings become text nodes, so nothing that a tool says is read as HTML. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') Reflect.set(element, name, value);
    else if (typeof value === 'string') element.setAttribute(name, value);
    else if (value) element.setAttribute(name, '');
  }
  element.append(...children.filter(isPresent));
  return element;
}

/** Replaces the children. If one had the focus, its successor with the same `data-key` gets it. */
export function fill(parent: Element, ...children: Child[]): void {
  const place = parent.contains(document.activeElement) ? focusPlace() : undefined;
  parent.replaceChildren(...children.filter(isPresent));
  focusOn(place);
}

/**
 * Makes the children look like these, but keeps each element whose tag and `data-key` match. So a
 * press, a selection and a scroll position survive. Only `onclick` handlers are carried over.
 */
export function patch(parent: Element, ...children: Child[]): void {
  const keyOf = (node: Node): string =>
    `${node.nodeName} ${node instanceof HTMLElement && node.dataset.key}`;
  const old = Map.groupBy(parent.childNodes, keyOf);
  const wanted = [...h('div', {}, ...children).childNodes].map((node) => {
    const kept = old.get(keyOf(node))?.shift();
    if (kept) copy(node, kept);
    return kept ?? node;
  });
  for (const node of [...old.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function copy(from: Node, to: Node): void {
  if (!(from instanceof HTMLElement && to instanceof HTMLElement)) {
    if (to.nodeValue !== from.nodeValue) to.nodeValue = from.nodeValue;
    return;
  }
  for (const name of new Set([...to.getAttributeNames(), ...from.getAttributeNames()])) {
    const value = from.getAttribute(name);
    if (value === null) to.removeAttribute(name);
    // The content security policy refuses a `style` attribute, but not the property.
    else if (name === 'style') to.style.cssText = value;
    else if (value !== to.getAttribute(name)) to.setAttribute(name, value);
  }
  to.onclick = from.onclick;
  patch(to, ...from.childNodes);
}

function isPresent(child: Child): child is Node | string {
  return child !== false && child !== undefined && child !== '';
}

export function focusPlace(): FocusPlace | undefined {
  const focused = document.activeElement as HTMLInputElement;
  const { key } = focused.dataset;
  if (!key && !focused.id) return undefined;
  // Two forms may have a field of the same name.
  const form = focused.closest('form[id]')?.getAttribute('id');
  return {
    selector: key
      ? `${form ? `#${CSS.escape(form)} ` : ''}[data-key="${CSS.escape(key)}"]`
      : `#${focused.id}`,
    selection:
      typeof focused.selectionStart === 'number'
        ? [focused.selectionStart, focused.selectionEnd]
        : undefined,
  };
}

export function focusOn(place: FocusPlace | undefined): void {
  const element = place && document.querySelector<HTMLInputElement>(place.selector);
  if (!element) return;
  element.focus({ preventScroll: true });
  if (place.selection && typeof element.selectionStart === 'number')
    element.setSelectionRange(...place.selection);
}

/** A text box that grows with its lines. Enter sends its form, and Shift+Enter starts a line. */
export function textBox(attributes: Attributes): HTMLTextAreaElement {
  const box = h('textarea', { rows: '1', class: 'grows', ...attributes });
  box.addEventListener('keydown', (event) => {
    if (
      event.key !== 'Enter' ||
      event.shiftKey ||
      event.ctrlKey ||
      event.metaKey ||
      event.isComposing
    )
      return;
    event.preventDefault();
    submit(box.form);
  });
  return box;
}

/** Sends a form by its button, so that what guards the button guards the keys too. */
export function submit(form: Element | null): void {
  form?.querySelector<HTMLElement>('[type=submit]')?.click();
}

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function newId(): string {
  return `control-${++lastId}`;
}

export function button(
  label: string,
  onclick: (event: Event) => void,
  attributes?: Attributes,
): HTMLElement {
  return h('button', { type: 'button', onclick, ...attributes }, label);
}

/** Stands in a pane that has nothing to show yet. */
export function placeholder(title: string, advice: string): HTMLElement {
  return h('div', { class: 'empty' }, h('h2', {}, title), h('p', {}, advice));
}

/** A titled part of a pane, with anything that goes beside the title. */
export function part(title: string, body: HTMLElement, ...aside: Child[]): HTMLElement {
  const head = h('div', { class: 'row' }, h('h3', {}, title), ...aside);
  return h('div', { class: 'part', 'data-key': title }, head, body);
}

/** Says something to people who use a screen reader. */
export function announce(text: string): void {
  fill(byId('announcer'), h('p', {}, text));
}

/** Makes a list one tab stop, within which the arrow keys, Home and End move. */
export function moveByArrows(list: HTMLElement): void {
  list.addEventListener('keydown', (event) => {
    const items = [...list.querySelectorAll('button')];
    const at = items.findIndex((item) => item === event.target);
    const moves: Record<string, number> = {
      ArrowDown: at + 1,
      ArrowRight: at + 1,
      ArrowUp: at - 1,
      ArrowLeft: at - 1,
      Home: 0,
      End: -1,
    };
    const to = moves[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = items.at(to % items.length);
    next?.focus();
    next?.click();
  });
}
