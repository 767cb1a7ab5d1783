import type { VNode } from 'preact';
import { ApprovalCard } from './approval-card.js';
import { useMemory } from '../../ui/memory.js';
import type { CardProps } from './steady-list.js';
import type { Answer } from '../../ui/views.js';
import { ended, start } from './calls.js';
import type { ApprovalView } from './protocol.js';
import { state } from './state.js';
import { listIn } from './wording.js';

/** An approval's card. Where only staff may decide, the developer says whom to decide as. */
export function RequestCard(props: CardProps & { request: ApprovalView }): VNode {
  const { id, tool, approvers, caller } = props.request;
  const rule = approvers?.roles ?? state.tools.find(({ name }) => name === tool)?.approverRoles;
  const [user, setUser] = useMemory('approver', 'staff');
  const [roles, setRoles] = useMemory(`approver roles ${id}`, rule?.join(', ') ?? '');
  const [tenant, setTenant] = useMemory(`approver tenant ${id}`, caller.tenant);

  async function decide(answer: Answer): Promise<string | undefined> {
    const as = rule && {
      session: '',
      user: user.trim(),
      tenant: tenant.trim(),
      roles: listIn(roles),
    };
    const started = await start('decide', { ...answer, as });
    const decision = started === undefined ? undefined : (await ended(started)).decision;
    return decision === 'still pending' || decision === 'voted' ? undefined : decision;
  }
  const field = (label: string, value: string, set: (text: string) => void): VNode => (
    <label>
      {label}
      <input
        data-key={`${label} ${id}`}
        placeholder="none"
        spellcheck={false}
        disabled={!props.isPending}
        value={value}
        onInput={(event) => set(event.currentTarget.value)}
      />
    </label>
  );
  return (
    <ApprovalCard {...props} decide={decide}>
      {rule && (
        <div class="staff muted">
          {field('Decide as', user, setUser)}
          {field('With roles', roles, setRoles)}
          {field('In tenant', tenant, setTenant)}
        </div>
      )}
    </ApprovalCard>
  );
}
