import type { VNode } from 'preact';
import { Button } from '../../ui/parts.js';
import { RequestFacts } from '../../ui/request-facts.js';
import { dateAndTime } from '../../ui/wording.js';
import { Card } from './card.js';
import type { DecisionView, InboxItem } from './protocol.js';
import { Values } from './values.js';
import { endingOf, inWords, nameOf, namesOf, timeLeft, visible, type Said } from './words.js';

/** A request, with all that the page has learnt of it. */
export interface Request {
  item: InboxItem;
  votes: string[];
  needs: number;
  /** Set while an answer is on its way. */
  isBusy: boolean;
  problem: string | undefined;
  /** Set once it no longer waits. */
  fate: DecisionView | 'unknown' | 'erased' | undefined;
  mayApprove: boolean;
}

interface Props {
  request: Request;
  me: string;
  now: number;
  isSelected: boolean;
  onSelect: (isSelected: boolean) => void;
  onApprove: () => void;
  onOpen: (dialog: 'deny' | 'edit') => void;
}

const UNEXPLAINED = {
  unknown: { text: 'It is no longer waiting.', tone: 'plain' },
  erased: { text: 'It is no longer waiting, and its record is gone.', tone: 'plain' },
} as const;

export function RequestCard(props: Props): VNode {
  const { request, me, now, isSelected, onSelect, onApprove, onOpen } = props;
  const { item, fate, isBusy, mayApprove } = request;
  const title = inWords(item.tool);
  const mayDeny = !isBusy && item.may !== 'look';
  // `disabled` would drop the focus.
  const when = (may: boolean, onClick: () => void): object => ({
    'aria-disabled': !may,
    onClick: may ? onClick : undefined,
  });
  return (
    <Card
      label={`${title} for ${nameOf(item.asker)}`}
      status={statusOf(request, me)}
      ending={
        typeof fate === 'string' ? UNEXPLAINED[fate] : fate && endingOf(fate, item.arguments, me)
      }
      buttons={
        <>
          <Button {...when(mayApprove, () => onOpen('edit'))}>Edit</Button>
          <Button {...when(mayDeny, () => onOpen('deny'))}>Deny</Button>
          <Button class="primary" data-acts {...when(mayApprove, onApprove)}>
            Approve
          </Button>
        </>
      }
    >
      <header>
        <label class="pick">
          <input
            type="checkbox"
            aria-label={`Select ${title} for ${nameOf(item.asker)}`}
            checked={isSelected}
            disabled={!mayApprove}
            onInput={(event) => onSelect(event.currentTarget.checked)}
          />
        </label>
        <div>
          <h2>{title}</h2>
          <p class="muted">
            Asked for by <b>{nameOf(item.asker)}</b>
            {item.session !== 'default' && `, in session ${visible(item.session)}`}
            {item.partOf && `, as part of “${inWords(item.partOf)}”`}
          </p>
        </div>
        <time class="muted" title={`It expires on ${dateAndTime(item.expiresAt)}`}>
          {!fate && timeLeft(item.expiresAt - now)}
        </time>
      </header>
      <RequestFacts request={item} Values={Values} />
    </Card>
  );
}

function statusOf({ item, votes, needs, isBusy, problem }: Request, me: string): Said {
  if (isBusy) return { text: 'Sending your answer…', tone: 'plain' };
  if (problem) return { text: visible(problem), tone: 'bad' };
  const roles = item.approvers?.roles.join(' or ');
  const tally = !roles
    ? 'The user or an operator can decide.'
    : votes.length > 0
      ? `${votes.length} of ${needs} approvals from ${roles}: ${namesOf(votes, me)}.`
      : `Needs ${needs === 1 ? 'one person' : `${needs} people`} from ${roles}.`;
  const own = item.may === 'withdraw' ? ' You can’t approve your own request.' : '';
  return { text: tally + own, tone: votes.length > 0 ? 'wait' : 'plain' };
}
