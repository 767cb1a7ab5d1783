// Where the page is: its pane, its tool and its focus.
import { focusSoon, submit } from '../../ui/keyboard.js';
import { recall, remember } from '../../ui/memory.js';
import { openPane, type Pane, state, update } from './state.js';

type Place = [selector: string, start: number | null, end: number | null];

export function byId(id: string): HTMLElement {
  return document.getElementById(id)!;
}

export function chooseTool(name: string): void {
  history.replaceState(null, '', `#${name}`);
  remember('pane', 'tool');
  update({ wantedTool: name });
  queueMicrotask(() => byId('tool').firstElementChild?.scrollIntoView({ block: 'nearest' }));
}

export function open(pane: Pane): void {
  remember('pane', pane);
  state.draw();
  focusSoon(() => byId(pane === 'chat' ? 'message' : pane));
  state.wake();
}

export function onShortcut(event: KeyboardEvent): void {
  const target = event.target as Element;
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    // In a card, the keys would be meant for the card.
    submit(target.closest('#approvals') ? target.closest('form') : byId(openPane()));
  } else if (event.key === '/' && !target.matches('input, textarea, select')) {
    event.preventDefault();
    byId('filter').focus();
  }
}

/** Puts the focus and the caret back where they were before a refresh. Call it once the page is drawn. */
export function restoreFocus(): void {
  addEventListener('pagehide', () => remember('focus', focusPlace()));
  const [selector, start, end] = recall<Place>('focus') ?? [];
  if (!selector || document.activeElement !== document.body) return;
  const element = document.querySelector<HTMLInputElement>(selector);
  element?.focus({ preventScroll: true });
  if (typeof element?.selectionStart === 'number') element.setSelectionRange(start!, end!);
}

function focusPlace(): Place | undefined {
  const focused = document.activeElement as HTMLInputElement;
  const { key } = focused.dataset;
  // Two forms may have a field of the same name.
  const within = focused.closest('form[id]')?.getAttribute('id');
  const scope = within ? `#${CSS.escape(within)} ` : '';
  const selector = key ? `${scope}[data-key="${CSS.escape(key)}"]` : focused.id && `#${focused.id}`;
  return selector ? [selector, focused.selectionStart, focused.selectionEnd] : undefined;
}
