// Joins the inbox, which lists only what waits, with the answers that were given here and with what
// became of each request that has left it.
import { useEffect, useRef } from 'preact/hooks';
import { useRedraw } from '../../ui/memory.js';
import { announce } from '../../ui/parts.js';
import { Failure, get, post, whyNotDone } from './api.js';
import { useKeptRows, type Row } from './kept-rows.js';
import type { DecisionView, Fate, InboxItem, InboxView } from './protocol.js';
import type { Request } from './request-card.js';
import type { Reply } from './request-dialogs.js';
import { endingOf } from './words.js';

interface Learnt {
  isBusy?: boolean;
  problem?: string | undefined;
  /** Whether the last answer approved. */
  wasApproval?: boolean;
  fate?: DecisionView | 'erased';
}

export interface Requests {
  requests: Request[];
  /** Answers each in turn, and returns the last one's problem, if it has one. */
  decide: (ids: string[], reply: Reply) => Promise<string | undefined>;
  /** Removes those that are over. */
  clear: () => void;
}

export function useRequests(view: InboxView, refresh: () => void): Requests {
  const redraw = useRedraw();
  const learnt = useRef(new Map<string, Learnt>()).current;
  const me = view.me.id;
  const isOver = (id: string): boolean => !isOpen(learnt.get(id)?.fate, ['pending']);
  const waiting = view.requests.filter(({ id }) => !isOver(id));
  const [rows, remove] = useKeptRows(waiting, ({ id }) => id);

  function learn(id: string, news: Learnt): void {
    learnt.set(id, { ...learnt.get(id), ...news });
    redraw();
  }

  async function lookUp(id: string): Promise<void> {
    const fate = await get<Fate>('request', { id }).catch((error: unknown) =>
      error instanceof Failure && error.status === 404 ? ('erased' as const) : undefined,
    );
    const before = learnt.get(id)?.fate;
    if (!fate || !isOpen(before, ['pending', 'running'])) return;
    const isLate = typeof before === 'object' && before.isLate;
    learn(id, { fate: fate === 'erased' ? fate : { ...fate, isLate } });
  }
  useEffect(() => {
    for (const { key, latest } of rows) {
      const { isBusy, fate } = learnt.get(key) ?? {};
      if (!latest && !isBusy && isOpen(fate, ['pending', 'running'])) void lookUp(key);
    }
  }, [view]);

  async function decide(ids: string[], reply: Reply): Promise<string | undefined> {
    let problem: string | undefined;
    const idle = ids.filter((id) => !learnt.get(id)?.isBusy);
    for (const id of idle) learn(id, { isBusy: true, wasApproval: reply.approve });
    for (const id of idle) {
      const news = await post<DecisionView>('decide', { id, ...reply }).then(
        (fate) => ({ fate, problem: fate.problem }),
        (error: unknown) => ({ fate: undefined, problem: whyNotDone(error) }),
      );
      const { fate } = news;
      problem = news.problem;
      // The dialog of an edit shows its problem.
      learn(id, {
        isBusy: false,
        problem: reply.arguments ? undefined : problem,
        ...(fate && { fate }),
      });
      const asked = rows.find(({ key }) => key === id)!.first.arguments;
      if (fate && fate.status !== 'pending') announce(endingOf(fate, asked, me).text);
      else announce(problem ?? 'Your approval is counted.');
    }
    refresh();
    return problem;
  }

  const requests = rows.map((row) => toRequest(row, learnt.get(row.key) ?? {}, view));
  return {
    requests,
    decide,
    clear: () => remove(rows.filter((_, index) => requests[index]!.fate)),
  };
}

function isOpen(fate: Learnt['fate'], statuses: Fate['status'][]): boolean {
  return !fate || (fate !== 'erased' && statuses.includes(fate.status));
}

function toRequest(
  { first: item, latest }: Row<InboxItem>,
  learnt: Learnt,
  { me, more }: InboxView,
): Request {
  const { isBusy = false } = learnt;
  const pending =
    typeof learnt.fate === 'object' && learnt.fate.status === 'pending' && learnt.fate;
  const votes = latest?.approvers?.votes ?? [];
  // An answer is newer than the list, until the list is refreshed.
  const newest = pending && pending.by.length > votes.length ? pending.by : votes;
  // A request that has left a full list may only have been pushed off its end.
  const hasLeft = !latest && !isBusy && more === 0;
  const fate = pending ? undefined : (learnt.fate ?? (hasLeft ? 'unknown' : undefined));
  const needs = (latest ?? item).approvers?.count ?? 1;
  // With enough votes and no result, as after a change of the rule, approving again runs the call.
  const hasVoted = newest.includes(me.id) && newest.length < needs;
  const mayApprove = item.may === 'decide' && !isBusy && !fate && !hasVoted;
  // An approval whose reply was lost has turned out to count.
  const problem = hasVoted && learnt.wasApproval ? undefined : learnt.problem;
  return { item, votes: newest, needs, isBusy, problem, fate, mayApprove };
}
