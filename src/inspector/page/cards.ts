import { ApprovalCard, type Decide } from './approval-card.js';
import { announce, byId } from './dom.js';
import { DOUBLE_CLICK_MS } from '../../ui/presses.js';
import type { StatusView } from './protocol.js';
import { QuestionCard } from './question-card.js';
import { count } from './wording.js';

const cards = new Map<string, ApprovalCard | QuestionCard>();
let pause: number | undefined;

export interface CardActions {
  decide: Decide;
  onAnswered: () => void;
}

/** Adds and removes the cards of approvals and questions one by one, so that what is typed is left alone. */
export function showCards(
  { approvals, questions }: StatusView,
  readAt: number,
  { decide, onAnswered }: CardActions,
): void {
  const pending = new Set([...approvals, ...questions].map(({ id }) => id));
  const added = [...approvals, ...questions].filter(({ id }) => !cards.has(id));
  for (const view of added) {
    const asks = 'question' in view;
    cards.set(view.id, asks ? new QuestionCard(view, onAnswered) : new ApprovalCard(view, decide));
    byId('approvals').append(cards.get(view.id)!.element);
    announce(`${view.tool} is waiting for ${asks ? 'an answer' : 'approval'}.`);
  }
  const held = new Set<string>();
  for (const [id, card] of cards) {
    const isOwn = (view: { id: string }): boolean => view.id === id;
    if (card instanceof ApprovalCard) card.update(approvals.find(isOwn));
    else card.update(questions.find(isOwn), readAt);
    if (card instanceof QuestionCard && card.isHeld) held.add(id);
  }

  // Under the pointer, an answered card stays: the next one would slide into its place.
  const mayMove = added.length > 0 || !byId('approvals').matches(':hover');
  const removed = mayMove
    ? [...cards.keys()].filter((id) => !pending.has(id) && !held.has(id))
    : [];
  for (const id of removed) {
    cards.get(id)!.element.remove();
    cards.delete(id);
  }
  byId('approvals').hidden = cards.size === 0;
  byId('pending').hidden = pending.size === 0;
  const counts = [
    approvals.length > 0 && count(approvals.length, 'approval'),
    questions.length > 0 && count(questions.length, 'question'),
  ];
  byId('pending').textContent = `${counts.filter(Boolean).join(' and ')} pending`;

  if (added.length + removed.length > 0) pauseCards();
  // Someone who is typing in a card must not have it scrolled away.
  if (!document.activeElement?.matches('#approvals :is(input, textarea, select)')) {
    cards.get(added.at(-1)?.id ?? '')?.element.scrollIntoView({ block: 'nearest' });
  }
}

/** Brings the oldest card into view. */
export function goToCards(): void {
  byId('approvals').firstElementChild?.scrollIntoView({ block: 'nearest' });
  byId('approvals').focus({ preventScroll: true });
}

function pauseCards(): void {
  const set = (isPaused: boolean): void => cards.forEach((card) => card.pause(isPaused));
  set(true);
  clearTimeout(pause);
  pause = setTimeout(() => set(false), DOUBLE_CLICK_MS);
}
