type Child = Node | string | false | undefined;
type Attributes = Record<string, string | boolean | undefined | ((event: Event) => void)>;

let lastId = 0;

/** Makes an element. Strings become text nodes, so nothing that a tool says is read as HTML. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (typeof value === 'string') element.setAttribute(name, value);
    else if (value) element.setAttribute(name, '');
  }
  fill(element, ...children);
  return element;
}

/** Replaces the children. If one had the focus, its successor with the same `data-key` gets it. */
export function fill(parent: Element, ...children: Child[]): void {
  const focused = document.activeElement;
  const key = parent.contains(focused) && focused?.getAttribute('data-key');
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
  if (!key) return;
  parent
    .querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`)
    ?.focus({ preventScroll: true });
}

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function newId(): string {
  return `control-${++lastId}`;
}

export function button(label: string, onclick: () => void, attributes?: Attributes): HTMLElement {
  return h('button', { type: 'button', onclick, ...attributes }, label);
}

/** Stands in a pane that has nothing to show yet. */
export function placeholder(title: string, advice: string): HTMLElement {
  return h('div', { class: 'empty' }, h('h2', {}, title), h('p', {}, advice));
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
