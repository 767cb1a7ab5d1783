import { useRef } from 'preact/hooks';
import { useRedraw } from '../../ui/memory.js';

export interface Row<Item> {
  key: string;
  /** The item as it first came. What decides a row's height is drawn from this. */
  first: Item;
  /** The item as it is now, or `undefined` once it has left the list. */
  latest: Item | undefined;
}

/**
 * Follows a list that refreshes. New items go last, and a row stays until the person clears it. So no
 * refresh moves a button, whether a mouse or a finger is on its way there.
 */
export function useKeptRows<Item>(
  items: Item[],
  keyOf: (item: Item) => string,
): [rows: Row<Item>[], clear: (rows: Row<Item>[]) => void] {
  const redraw = useRedraw();
  const kept = useRef(new Map<string, Item>()).current;
  const listed = new Map(items.map((item) => [keyOf(item), item]));
  for (const [key, item] of listed) if (!kept.has(key)) kept.set(key, item);
  function clear(rows: Row<Item>[]): void {
    for (const { key } of rows) kept.delete(key);
    redraw();
  }
  return [[...kept].map(([key, first]) => ({ key, first, latest: listed.get(key) })), clear];
}
