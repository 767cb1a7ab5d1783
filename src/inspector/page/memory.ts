// What outlasts a refresh of the page. It belongs to this browser tab and this run of the server.
import { focusOn, focusPlace, type FocusPlace } from './dom.js';

const values = new Map<string, unknown>();
const storageKey = (name: string): string => `${location.search} ${name}`;

export function recall<T>(name: string): T | undefined {
  if (!values.has(name))
    values.set(name, JSON.parse(sessionStorage.getItem(storageKey(name)) ?? 'null'));
  return (values.get(name) ?? undefined) as T | undefined;
}

export function remember(name: string, value: unknown): void {
  values.set(name, value);
  try {
    sessionStorage.setItem(storageKey(name), JSON.stringify(value ?? null));
  } catch {
    // It is too large to store, so it lasts only until the refresh. An older one must not return.
    sessionStorage.removeItem(storageKey(name));
  }
}

/** Makes a field hold what it held before the refresh, or else `initial`. */
export function rememberField<Field extends HTMLInputElement | HTMLTextAreaElement>(
  field: Field,
  name: string,
  initial = '',
): Field {
  field.value = recall<string>(name) ?? initial;
  field.addEventListener('input', () => remember(name, field.value));
  return field;
}

/** Puts the focus back where it was before the refresh. Call it once the page is drawn. */
export function restoreFocus(): void {
  if (document.activeElement === document.body) focusOn(recall<FocusPlace>('focus'));
  addEventListener('pagehide', () => remember('focus', focusPlace()));
}

export function setField(field: HTMLInputElement | HTMLTextAreaElement, value: string): void {
  field.value = value;
  field.dispatchEvent(new Event('input', { bubbles: true }));
}
