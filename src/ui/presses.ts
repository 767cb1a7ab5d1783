// Calls are real, so one movement of the hand must do one thing. A button that has an effect
// carries `data-acts`.

/** The usual limit for the two halves of a double click. */
export const DOUBLE_CLICK_MS = 500;
const SAME_SPOT_PX = 8;
const LONGEST_PRESS_MS = 2000;
const PRESS_KEYS = ['Enter', ' ', 'Control', 'Meta'];

let last: { click: MouseEvent; acts: boolean } | undefined;
let pressedAt = 0;
let release = (): void => {};
let released = Promise.resolve();

/** Drops a held key's repeats, and the second half of a double click, wherever that lands. */
export function guardPresses(): void {
  const first = { capture: true };
  addEventListener('pointerdown', onPointerDown, first);
  for (const type of ['pointerup', 'pointercancel']) {
    // The click follows in the same task.
    addEventListener(type, () => setTimeout(release), first);
  }
  addEventListener('click', onClick, first);
  addEventListener('keydown', onKeyDown, first);
  addEventListener('input', () => (last = undefined), first);
}

/** Settles when no button of the mouse is down. Drawing waits for it, so that nothing moves under a press. */
export function pressIsOver(): Promise<void> {
  return released;
}

function onPointerDown({ timeStamp }: PointerEvent): void {
  pressedAt = timeStamp;
  release();
  released = new Promise((resolve) => {
    release = resolve;
    // A menu that opens takes the release for itself.
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
}

function onClick(click: MouseEvent): void {
  const button = (click.target as Element).closest('[data-acts]');
  const isSlip = last !== undefined && (last.acts || button !== null) && follows(last.click, click);
  // Keys go to the button that has the focus, so a button that has only just moved is safe from them.
  const isEarly = click.detail > 0 && button?.ariaDisabled === 'true';
  last = { click, acts: isSlip || button !== null };
  if (isSlip || isEarly) drop(click);
}

function follows(before: MouseEvent, click: MouseEvent): boolean {
  const isByKey = click.detail === 0;
  if (isByKey)
    return click.target === before.target && click.timeStamp - before.timeStamp < DOUBLE_CLICK_MS;
  const distance = Math.hypot(click.clientX - before.clientX, click.clientY - before.clientY);
  return (
    click.detail > 1 || (distance < SAME_SPOT_PX && pressedAt - before.timeStamp < DOUBLE_CLICK_MS)
  );
}

function onKeyDown(event: KeyboardEvent): void {
  if (!PRESS_KEYS.includes(event.key)) last = undefined;
  if (event.key === 'Enter' && event.repeat && !event.shiftKey) drop(event);
}

function drop(event: Event): void {
  event.preventDefault();
  event.stopImmediatePropagation();
}
