// Stored work keeps its user as they were when it began. `refreshPrincipal` says how they are now.
import { ConfigError } from '../core/errors.js';
import type { ToolFailure } from '../core/result.js';
import { checkPrincipal, isSamePerson, type Principal } from '../core/scope.js';
import type { Call, Runtime } from './call.js';
import { within } from './deadline.js';

const LOOKUP_MS = 60_000;

/** What `refreshed` returns for a user who no longer exists. */
export const GONE = 'gone';

export const USER_IS_GONE: ToolFailure = {
  code: 'FORBIDDEN',
  message: "The user who asked for this no longer has an account, so it didn't go on.",
};

/** The user as they are now. It rejects if that can't be found out, and the work must then stay as it is. */
export async function refreshed(
  { refreshPrincipal }: Runtime,
  stored: Principal | undefined,
  signal?: AbortSignal,
): Promise<Principal | undefined | typeof GONE> {
  if (!refreshPrincipal || !stored) return stored;
  const now = await within(Promise.resolve(refreshPrincipal(stored)), LOOKUP_MS, signal);
  if (!now) return GONE;
  checkPrincipal(now, 'refreshPrincipal(…)');
  if (isSamePerson(now, stored)) return now;
  throw new ConfigError(
    '`refreshPrincipal` returned another id or tenant than it was given. Keep both, or return undefined if the user is gone.',
  );
}

/** The same for a call. An undo is made as the user who started its job, even if they are gone. */
export async function refreshedCaller({
  batch,
  principal,
  signal,
}: Call): Promise<Principal | undefined | typeof GONE> {
  return batch.lineage?.step?.isUndo ? principal : refreshed(batch.runtime, principal, signal);
}
