import type { Approval } from '../index.js';
import { requestView } from '../views/request-view.js';
import type { InboxItem, InboxView } from './page/protocol.js';
import { personOf } from './staff.js';
import { firstPages, type Visit } from './visit.js';

export async function inbox({ tools, staff, input }: Visit): Promise<InboxView> {
  const { id, tenant, roles = [] } = staff.principal;
  const isOperator = staff.is('operator');
  const waiting = await tools.listApprovals(isOperator ? {} : { approver: staff.principal });
  const visible = waiting.filter((approval) => staff.mayDo(approval));
  const isToDecide = (approval: Approval): boolean =>
    staff.mayDo(approval) === 'decide' && !approval.votes?.includes(id);
  // Requests that wait for this person by their role come first, so that no others crowd them out.
  const rank = (approval: Approval): number => (approval.approvers && isToDecide(approval) ? 0 : 1);
  visible.sort((a, b) => rank(a) - rank(b));
  const [shown, more] = firstPages(input, visible);
  const toItem = (approval: Approval): InboxItem => ({
    ...requestView(tools, approval),
    asker: personOf(approval.principal),
    session: approval.session,
    partOf: approval.rootCall?.tool,
    may: staff.mayDo(approval)!,
  });
  return {
    me: { id, tenant, roles, isOperator, maySwitch: staff.is('operator of all tenants') },
    requests: shown.map(toItem),
    more,
    toDecide: visible.filter(isToDecide).length,
    now: Date.now(),
  };
}
