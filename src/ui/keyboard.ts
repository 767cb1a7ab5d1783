/** Sends a form by its button, so that what guards the button guards the keys too. */
export function submit(form: Element | null): void {
  form?.querySelector<HTMLElement>('[type=submit]')?.click();
}

export function sendOnEnter(event: KeyboardEvent): void {
  const { key, shiftKey, ctrlKey, metaKey, isComposing } = event;
  if (key !== 'Enter' || shiftKey || ctrlKey || metaKey || isComposing) return;
  event.preventDefault();
  submit((event.target as Element).closest('form'));
}

/** The key handler of a list that is one tab stop, within which the arrow keys, Home and End move. */
export function moveByArrows(event: KeyboardEvent): void {
  const items = [...(event.currentTarget as Element).querySelectorAll('button')];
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
}

/** Moves the focus once Preact has drawn the change of state that was just made. */
export function focusSoon(find: () => HTMLElement | null | undefined): void {
  queueMicrotask(() => find()?.focus());
}
