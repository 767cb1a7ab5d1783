import type { VNode } from 'preact';
import { useMemory } from '../../ui/memory.js';
import type { ApprovalView, Caller } from './protocol.js';
import { state } from './state.js';
import { listIn } from './wording.js';

/** Where only staff may decide: whom the developer decides as, and the fields that say so. */
export function useApprover(request: ApprovalView, isPending: boolean): [Caller?, VNode?] {
  const { id, tool, approvers, caller } = request;
  const needed = approvers?.roles ?? state.tools.find(({ name }) => name === tool)?.approverRoles;
  const [user, setUser] = useMemory('approver', 'staff');
  const [roles, setRoles] = useMemory(`approver roles ${id}`, needed?.join(', ') ?? '');
  const [tenant, setTenant] = useMemory(`approver tenant ${id}`, caller.tenant);
  if (!needed) return [];
  const field = (label: string, value: string, set: (text: string) => void): VNode => (
    <label>
      {label}
      <input
        data-key={`${label} ${id}`}
        placeholder="none"
        spellcheck={false}
        disabled={!isPending}
        value={value}
        onInput={(event) => set(event.currentTarget.value)}
      />
    </label>
  );
  return [
    { session: '', user: user.trim(), tenant: tenant.trim(), roles: listIn(roles) },
    <div class="staff muted">
      {field('Decide as', user, setUser)}
      {field('With roles', roles, setRoles)}
      {field('In tenant', tenant, setTenant)}
    </div>,
  ];
}
