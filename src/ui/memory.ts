// What outlasts a refresh of the page. It belongs to this browser tab and this address.
import { useLayoutEffect, useReducer } from 'preact/hooks';

const values = new Map<string, unknown>();
const changes = new EventTarget();
const storageKey = (name: string): string => `${location.pathname}${location.search} ${name}`;

export function recall<T>(name: string): T | undefined {
  if (!values.has(name))
    values.set(name, JSON.parse(sessionStorage.getItem(storageKey(name)) ?? 'null'));
  return (values.get(name) ?? undefined) as T | undefined;
}

export function remember(name: string, value: unknown): void {
  values.set(name, value);
  changes.dispatchEvent(new Event(name));
  try {
    sessionStorage.setItem(storageKey(name), JSON.stringify(value ?? null));
  } catch {
    // It is too large to store, so it lasts only until the refresh. An older one must not return.
    sessionStorage.removeItem(storageKey(name));
  }
}

/** Like `useState`, but shared by name and kept through a refresh. */
export function useMemory<T>(name: string, initial: T): [T, (value: T) => void] {
  const redraw = useRedraw();
  useLayoutEffect(() => {
    changes.addEventListener(name, redraw);
    return () => changes.removeEventListener(name, redraw);
  }, [name]);
  return [recall<T>(name) ?? initial, (value) => remember(name, value)];
}

/** Returns a function that draws the component again. */
export function useRedraw(): () => void {
  const [, redraw] = useReducer<number, void>((times) => times + 1, 0);
  return redraw;
}
