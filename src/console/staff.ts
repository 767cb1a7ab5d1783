import { Refusal } from '../core/http/refusal.js';
import { isSamePerson } from '../core/scope.js';
import type { Approval, Principal } from '../index.js';
import type { InboxItem, Person } from './page/protocol.js';

/** Who may use a route. A switch reaches every tenant, so it needs an operator who has none. */
export type Standing = 'staff' | 'operator' | 'operator of all tenants';

/** A signed-in member of staff, and what they may reach. */
export class Staff {
  constructor(
    readonly principal: Principal,
    private readonly operators: readonly string[],
  ) {}

  is(standing: Standing): boolean {
    if (standing === 'staff') return true;
    const hasNoTenant = this.principal.tenant === undefined;
    return this.hasRole(this.operators) && (standing === 'operator' || hasNoTenant);
  }

  require(standing: Standing): void {
    if (!this.is(standing)) throw new Refusal(403, `Only an ${standing} can do this.`);
  }

  private hasRole(roles: readonly string[]): boolean {
    return roles.some((role) => this.principal.roles?.includes(role));
  }

  /** Whether a user's work lies within this person's tenant. */
  reaches(user: Principal | undefined): boolean {
    return this.principal.tenant === undefined || this.principal.tenant === user?.tenant;
  }

  /** What this person may do with a request, or `undefined` if they may not know of it. */
  mayDo({ principal: asker, approvers }: Approval): InboxItem['may'] | undefined {
    if (!this.reaches(asker)) return undefined;
    const isOwn = isSamePerson(this.principal, asker);
    if (approvers && !isOwn && this.hasRole(approvers.roles)) return 'decide';
    if (!this.is('operator')) return undefined;
    return isOwn ? 'withdraw' : approvers ? 'look' : 'decide';
  }
}

/** The application's other fields of a principal, which may be private, stay on the server. */
export function personOf(principal: Principal | undefined): Person | undefined {
  return principal && { id: principal.id, tenant: principal.tenant };
}
