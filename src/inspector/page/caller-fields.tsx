import type { VNode } from 'preact';
import { recall, remember } from '../../ui/memory.js';
import { byId } from './navigation.js';
import type { Caller } from './protocol.js';
import { state } from './state.js';
import { listIn } from './wording.js';

const FIELDS = [
  ['session', 'Session', 'default'],
  ['user', 'User', 'anonymous'],
  ['roles', 'Roles', 'none'],
  ['tenant', 'Tenant', 'none'],
] as const;

const textOf = (caller: Caller | undefined, name: keyof Caller): string =>
  [caller?.[name]].flat().join(', ');
/** What was typed, or else what the command line said. */
const typed = (name: keyof Caller): string =>
  recall<string>(name) ?? textOf(state.status?.caller, name);

/** Whom the page calls as. */
export function CallerFields(): VNode {
  const roles = new Set(state.tools.flatMap((tool) => tool.roles));
  return (
    <div class="caller" role="group" aria-label="Call as">
      {FIELDS.map(([name, label, placeholder]) => (
        <label>
          {label}
          <input
            id={name}
            placeholder={placeholder}
            list={`known-${name}`}
            spellcheck={false}
            value={typed(name)}
            onInput={(event) => type(name, event.currentTarget.value)}
          />
        </label>
      ))}
      <datalist id="known-roles">
        {[...roles].map((role) => (
          <option value={role} />
        ))}
      </datalist>
    </div>
  );
}

function type(name: keyof Caller, text: string): void {
  remember(name, text);
  state.draw();
  state.wake();
}

/** The fields that change light up. */
export function setCaller(caller: Caller): void {
  const before = readCaller();
  for (const [name] of FIELDS.filter(([one]) => textOf(before, one) !== textOf(caller, one))) {
    type(name, textOf(caller, name));
    byId(name).animate({ boxShadow: ['0 0 0 3px var(--wait)', 'none'] }, 2000);
  }
}

export function readCaller(): Caller {
  return {
    session: typed('session').trim() || 'default',
    user: typed('user').trim(),
    tenant: typed('tenant').trim(),
    roles: listIn(typed('roles')),
  };
}
