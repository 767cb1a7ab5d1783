import type { VNode } from 'preact';
import { Button } from '../../ui/parts.js';
import type { Polled } from './api.js';

/** The end of a list that goes on. */
export function More({ polled }: { polled: Polled<{ more: number }> }): VNode | null {
  const more = polled.view?.more;
  return more ? <Button onClick={polled.showMore}>Show more ({more} not shown)</Button> : null;
}
