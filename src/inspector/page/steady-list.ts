import type { ComponentChildren, RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useRedraw } from '../../ui/memory.js';
import { DOUBLE_CLICK_MS } from '../../ui/presses.js';

/** What a card in such a list is told. */
export interface CardProps {
  /** What goes beside the title, such as who asked and the time left. */
  about: ComponentChildren;
  isPending: boolean;
  /** While paused, it ignores clicks: they were aimed at whatever was in its place before. */
  isPaused: boolean;
}

export interface SteadyList<Item> {
  /** In the order of their arrival. A row that isn't `isListed` has left `items`. */
  rows: { item: Item; isListed: boolean }[];
  /** Whether rows have only just moved. Put it in each acting button's `aria-disabled`. */
  isPaused: boolean;
}

/**
 * Follows a list that refreshes, so that no button moves under the pointer. New items go last, and
 * an item that has left keeps its row while the pointer is over `list`, or while `isHeld` says so.
 */
export function useSteadyList<Item extends { id: string }>(
  items: Item[],
  list: RefObject<HTMLElement | null>,
  isHeld: (id: string) => boolean = () => false,
): SteadyList<Item> {
  const redraw = useRedraw();
  const state = useRef({ shown: new Map<string, Item>(), look: '[]', isPaused: false }).current;
  const { shown } = state;
  const listed = new Set(items.map(({ id }) => id));
  const mayMove = items.some(({ id }) => !shown.has(id)) || !list.current?.matches(':hover');
  for (const id of shown.keys()) if (mayMove && !listed.has(id) && !isHeld(id)) shown.delete(id);
  for (const item of items) shown.set(item.id, item);

  // A row that changes, as by a vote, moves the rows below it too.
  const look = JSON.stringify([...shown.values()]);
  if (look !== state.look) Object.assign(state, { look, isPaused: true });
  useLayoutEffect(() => {
    const timer = setTimeout(() => {
      state.isPaused = false;
      redraw();
    }, DOUBLE_CLICK_MS);
    return () => clearTimeout(timer);
  }, [look]);
  const rows = [...shown.values()].map((item) => ({ item, isListed: listed.has(item.id) }));
  return { rows, isPaused: state.isPaused };
}

/** The style of a card that must not shrink while `isKept`, or the next would take its place. */
export function keptHeight(
  card: RefObject<HTMLElement | null>,
  isKept: boolean,
): { minHeight: string } {
  return { minHeight: isKept && card.current ? `${card.current.offsetHeight}px` : '' };
}
