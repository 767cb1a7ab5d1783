import { byId, fill, h } from './dom.js';
import type { Caller, ToolView } from './protocol.js';

const FIELDS = ['session', 'user', 'roles', 'tenant'] as const;

const input = (name: keyof Caller): HTMLInputElement => byId(name);

/** Fills in the fields: as they were before the page was refreshed, or as the command line said. */
export function startCaller(caller: Caller): void {
  for (const name of FIELDS) {
    const key = `${location.search} ${name}`;
    input(name).value = sessionStorage.getItem(key) ?? [caller[name]].flat().join(', ');
    input(name).addEventListener('input', () => sessionStorage.setItem(key, input(name).value));
  }
}

export function readCaller(): Caller {
  return {
    session: input('session').value.trim() || 'default',
    user: input('user').value.trim(),
    tenant: input('tenant').value.trim(),
    roles: input('roles')
      .value.split(',')
      .map((role) => role.trim())
      .filter(Boolean),
  };
}

export function suggestRoles(tools: ToolView[]): void {
  const roles = new Set(tools.flatMap(({ policy }) => policy.roles ?? []));
  fill(byId('known-roles'), ...[...roles].map((value) => h('option', { value })));
}
