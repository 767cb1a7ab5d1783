import { codeBlock } from './code-block.js';
import { announce, button, byId, h } from './dom.js';
import type { ApprovalView } from './protocol.js';
import { who } from './wording.js';

type Decide = (id: string, approve: boolean, reason: string) => void;

const cards = new Map<string, HTMLElement>();

/** Adds and removes cards one by one, so that a half-typed reason is left alone. */
export function showApprovals(approvals: ApprovalView[], decide: Decide): void {
  for (const [id, element] of cards) {
    if (approvals.some((approval) => approval.id === id)) continue;
    if (element.contains(document.activeElement)) byId('call').focus();
    element.remove();
    cards.delete(id);
  }
  for (const approval of approvals.filter(({ id }) => !cards.has(id))) {
    cards.set(approval.id, byId('approvals').appendChild(card(approval, decide)));
    announce(`${approval.tool} is waiting for approval.`);
  }
  byId('approvals').hidden = cards.size === 0;
}

function card(approval: ApprovalView, decide: Decide): HTMLElement {
  const reason = h('input', { placeholder: 'Reason (optional)', 'aria-label': 'Reason' });
  const expiry = new Date(approval.expiresAt).toLocaleString([], {
    dateStyle: 'medium',
    timeStyle: 'short',
  });
  return h(
    'div',
    { class: 'approval', role: 'group', 'aria-label': `Approval of ${approval.tool}` },
    h(
      'div',
      { class: 'row' },
      h('h2', {}, h('span', { class: 'mono' }, approval.tool), ' needs approval'),
      h('span', { class: 'muted' }, `${who(approval.caller)} · until ${expiry}`),
    ),
    codeBlock(approval.arguments, 'Arguments to approve'),
    h(
      'div',
      { class: 'row' },
      reason,
      button('Deny', () => decide(approval.id, false, reason.value)),
      button('Approve', () => decide(approval.id, true, reason.value), { class: 'primary' }),
    ),
  );
}
