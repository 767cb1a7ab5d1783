import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import type { Policy } from '../core/policy.js';

export const SHARED_POLICY = ['effect', 'timeoutMs', 'retry', 'roles', 'approval'] as const;
export const TOOL_POLICY = [...SHARED_POLICY, 'once'] as const;

/** The policy among some options, checked, and without what they leave unsaid. */
export function checkPolicy(options: Policy<never>, where: string): Policy<never> {
  const { effect, timeoutMs, retry, roles, approval, once } = options;
  const refuse = (option: string, expected: string): never => {
    throw new ConfigError(`${where}: \`${option}\` must be ${expected}.`);
  };
  if (effect !== undefined && !['read', 'idempotent', 'write'].includes(effect)) {
    refuse('effect', "'read', 'idempotent' or 'write'");
  }
  if (timeoutMs !== undefined && !(typeof timeoutMs === 'number' && timeoutMs > 0)) {
    refuse('timeoutMs', 'a positive number of milliseconds, or Infinity');
  }
  if (retry !== undefined && typeof retry !== 'boolean') {
    if (typeof retry !== 'object') refuse('retry', 'true, false or { retries, baseDelayMs }');
    checkOptions(retry, ['retries', 'baseDelayMs'], `${where}, \`retry\``);
    const { retries = 0, baseDelayMs = 0 } = retry;
    if (!Number.isInteger(retries) || retries < 0) refuse('retry.retries', 'an integer, 0 or more');
    if (!Number.isFinite(baseDelayMs) || baseDelayMs < 0)
      refuse('retry.baseDelayMs', 'a number, 0 or more');
  }
  // An empty list could mean nobody or anybody, and a wrong guess opens a tool to everyone.
  if (
    roles !== undefined &&
    !(Array.isArray(roles) && roles.length > 0 && roles.every((role) => typeof role === 'string'))
  ) {
    refuse('roles', "a list of one or more names, such as ['admin']. Leave it out to allow anyone");
  }
  if (approval !== undefined && typeof approval !== 'boolean' && typeof approval !== 'function') {
    refuse('approval', 'true, false or (args, context) => boolean');
  }
  if (once !== undefined && typeof once !== 'function') {
    refuse('once', 'a function that gives the business key, such as (args) => args.order_id');
  }
  const policy: Record<string, unknown> = {};
  for (const option of TOOL_POLICY)
    if (options[option] !== undefined) policy[option] = options[option];
  return policy;
}
