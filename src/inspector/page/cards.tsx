import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { recall } from '../../ui/memory.js';
import { announce, Button } from '../../ui/parts.js';
import { useSteadyList } from './steady-list.js';
import { count, dateAndTime } from '../../ui/wording.js';
import { ApprovalCard } from './approval-card.js';
import { byId } from './navigation.js';
import { QuestionCard } from './question-card.js';
import { state } from './state.js';
import { who } from './wording.js';

/** A card for each approval and question that waits. */
export function Cards(): VNode {
  const { approvals = [], questions = [] } = state.status ?? {};
  const list = useRef<HTMLElement>(null);
  const isHeld = (id: string): boolean => recall(`held ${id}`) ?? false;
  const { rows, isPaused } = useSteadyList([...approvals, ...questions], list, isHeld);
  const seen = useRef(new Set<string>()).current;
  const newest = rows.at(-1)?.item;
  useLayoutEffect(() => {
    if (!newest || seen.has(newest.id)) return;
    for (const { item } of rows) seen.add(item.id);
    announce(`${newest.tool} is waiting for ${'question' in newest ? 'an answer' : 'approval'}.`);
    // Someone who is typing in a card must not have it scrolled away.
    if (!document.activeElement?.matches('#approvals :is(input, textarea, select)'))
      list.current?.lastElementChild?.scrollIntoView({ block: 'nearest' });
  });
  return (
    <section
      id="approvals"
      ref={list}
      class="stack"
      aria-label="Pending approvals and questions"
      tabIndex={-1}
      hidden={!newest}
    >
      {rows.map(({ item, isListed }) => {
        const about = (
          <span class="muted">
            {who(item.caller)} · until {dateAndTime(item.expiresAt)}
          </span>
        );
        const props = { about, isPaused, isPending: isListed };
        return 'question' in item ? (
          <QuestionCard key={item.id} question={item} {...props} />
        ) : (
          <ApprovalCard key={item.id} request={item} {...props} />
        );
      })}
    </section>
  );
}

/** Counts the cards, and brings the oldest into view. */
export function PendingCount(): VNode | null {
  const { approvals = [], questions = [] } = state.status ?? {};
  const counts = [
    approvals.length > 0 && count(approvals.length, 'approval'),
    questions.length > 0 && count(questions.length, 'question'),
  ].filter(Boolean);
  const goToCards = (): void => {
    byId('approvals').firstElementChild?.scrollIntoView({ block: 'nearest' });
    byId('approvals').focus({ preventScroll: true });
  };
  if (counts.length === 0) return null;
  return (
    <Button class="badge wait" onClick={goToCards}>
      {counts.join(' and ')} pending
    </Button>
  );
}
