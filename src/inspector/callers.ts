import { DEFAULT_SESSION, type Scope } from '../core/scope.js';
import { isRecord } from '../core/types.js';
import type { Caller } from './page/protocol.js';
import { Refusal, textIn } from './requests.js';

export function callerOf({ session = DEFAULT_SESSION, principal }: Scope): Caller {
  const { id = '', tenant = '', roles = [] } = principal ?? {};
  return { session, user: id, tenant, roles: [...roles] };
}

export function readCaller(value: unknown): Caller {
  if (!isRecord(value) || !Array.isArray(value.roles)) {
    throw new Refusal(400, '`caller` must have a session, a user, a tenant and a list of roles.');
  }
  return {
    session: textIn(value, 'session'),
    user: textIn(value, 'user'),
    tenant: textIn(value, 'tenant'),
    roles: value.roles.map(String),
  };
}
