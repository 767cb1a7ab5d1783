import type { Approval } from '../index.js';
import { requestView } from '../views/request-view.js';
import type { InboxItem, InboxView } from './page/protocol.js';
import { personOf } from './staff.js';
import type { Visit } from './visit.js';

const SHOWN_REQUESTS = 200;

export async function inbox({ tools, staff }: Visit): Promise<InboxView> {
  const { id, tenant, roles = [] } = staff.principal;
  const isOperator = staff.is('operator');
  const waiting = await tools.listApprovals(isOperator ? {} : { approver: staff.principal });
  const visible = waiting.filter((approval) => staff.mayDo(approval));
  // Requests that wait for this person by their role come first, so that no others crowd them out.
  const rank = (approval: Approval): number =>
    approval.approvers && staff.mayDo(approval) === 'decide' && !approval.votes?.includes(id)
      ? 0
      : 1;
  const toItem = (approval: Approval): InboxItem => ({
    ...requestView(tools, approval),
    asker: personOf(approval.principal),
    session: approval.session,
    partOf: approval.rootCall?.tool,
    may: staff.mayDo(approval)!,
  });
  return {
    me: { id, tenant, roles, isOperator, maySwitch: staff.is('operator of all tenants') },
    requests: visible
      .sort((a, b) => rank(a) - rank(b))
      .slice(0, SHOWN_REQUESTS)
      .map(toItem),
    more: Math.max(0, visible.length - SHOWN_REQUESTS),
    now: Date.now(),
  };
}
