import type { Principal, ToolResult } from 'decotool';

export const FINANCE = { roles: ['finance'], count: 2 };
export const ASKER = { id: 'ada', tenant: 'acme', roles: ['buyer'] };
export const SCOPE = { session: 's', principal: ASKER };
export const ANN = { id: 'ann', tenant: 'acme', roles: ['finance'] };
/** With no tenant, they decide for every tenant. */
export const BOB = { id: 'bob', roles: ['finance'] };
export const CAT = { id: 'cat', roles: ['support', 'finance'] };

export const OUTSIDERS: [who: string, as: Principal | undefined][] = [
  ['nobody signed in', undefined],
  ['another tenant', { ...ANN, tenant: 'other' }],
  ['the wrong role', { ...ANN, roles: ['support'] }],
  ["the asker's namesake in another tenant", { ...ASKER, tenant: 'other' }],
];

export const idOf = (result: ToolResult | undefined): string =>
  (result?.success === false && result.error.approvalId) || `not asked: ${result?.content}`;
