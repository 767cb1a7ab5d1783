import { ApprovalCard, type Decide } from './approval-card.js';
import { announce, byId } from './dom.js';
import { DOUBLE_CLICK_MS } from './presses.js';
import type { ApprovalView } from './protocol.js';
import { count } from './wording.js';

const cards = new Map<string, ApprovalCard>();
let pause: number | undefined;

/** Adds and removes cards one by one, so that a half-typed reason is left alone. */
export function showApprovals(approvals: ApprovalView[], decide: Decide): void {
  const pending = new Map(approvals.map((approval) => [approval.id, approval]));
  const added = approvals.filter(({ id }) => !cards.has(id));
  for (const approval of added) {
    cards.set(approval.id, new ApprovalCard(approval, decide));
    byId('approvals').append(cards.get(approval.id)!.element);
    announce(`${approval.tool} is waiting for approval.`);
  }
  for (const [id, card] of cards) card.update(pending.get(id));

  // Under the pointer, an answered card stays: the next one would slide into its place.
  const mayMove = added.length > 0 || !byId('approvals').matches(':hover');
  const removed = mayMove ? [...cards.keys()].filter((id) => !pending.has(id)) : [];
  for (const id of removed) {
    cards.get(id)!.element.remove();
    cards.delete(id);
  }
  byId('approvals').hidden = cards.size === 0;
  byId('pending').hidden = pending.size === 0;
  byId('pending').textContent = `${count(pending.size, 'approval')} pending`;

  if (added.length + removed.length > 0) pauseCards();
  // Someone who is typing in a card must not have it scrolled away.
  if (!document.activeElement?.matches('#approvals :is(input, textarea)')) {
    cards.get(added.at(-1)?.id ?? '')?.element.scrollIntoView({ block: 'nearest' });
  }
}

/** Brings the oldest card into view. */
export function goToApprovals(): void {
  byId('approvals').firstElementChild?.scrollIntoView({ block: 'nearest' });
  byId('approvals').focus({ preventScroll: true });
}

function pauseCards(): void {
  const set = (isPaused: boolean): void => cards.forEach((card) => card.pause(isPaused));
  set(true);
  clearTimeout(pause);
  pause = setTimeout(() => set(false), DOUBLE_CLICK_MS);
}
