import { byId, fill, h } from './dom.js';
import { rememberField, setField } from './memory.js';
import type { Caller, ToolView } from './protocol.js';

const FIELDS = ['session', 'user', 'roles', 'tenant'] as const;

const input = (name: keyof Caller): HTMLInputElement => byId(name);
const textOf = (caller: Caller, name: keyof Caller): string => [caller[name]].flat().join(', ');

/** Fills in the fields: as they were before the page was refreshed, or as the command line said. */
export function startCaller(caller: Caller): void {
  for (const name of FIELDS) rememberField(input(name), name, textOf(caller, name));
}

/** Changes whom the page calls as. The fields that change light up. */
export function setCaller(caller: Caller): void {
  const before = readCaller();
  for (const name of FIELDS.filter((each) => textOf(before, each) !== textOf(caller, each))) {
    setField(input(name), textOf(caller, name));
    input(name).animate({ boxShadow: ['0 0 0 3px var(--wait)', 'none'] }, 2000);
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
