import type { Effect, Policy, RetryOptions, SharedPolicy } from '../core/policy.js';

/** A tool's policy with nothing left unsaid. */
export interface ResolvedPolicy {
  readonly effect: Effect;
  readonly timeoutMs: number;
  readonly retry: Required<RetryOptions> | undefined;
  readonly roles: readonly string[] | undefined;
  readonly approval: NonNullable<Policy<never>['approval']>;
  readonly once: Policy<never>['once'];
}

export function resolvePolicy(own: Policy<never>, defaults: SharedPolicy): ResolvedPolicy {
  const effect = own.effect ?? defaults.effect ?? 'write';
  // Retrying a write rests on its author's promise, which the manager's defaults can't make.
  const retry = own.retry ?? (effect !== 'write' && (defaults.retry ?? true));
  const pace = [retry, defaults.retry].find((setting) => typeof setting === 'object');
  const { retries = 3, baseDelayMs = 1000 } = pace ?? {};
  return {
    effect,
    timeoutMs: own.timeoutMs ?? defaults.timeoutMs ?? 60_000,
    retry: retry && retries > 0 ? { retries, baseDelayMs } : undefined,
    roles: (own.roles ?? defaults.roles)?.slice(),
    approval: own.approval ?? defaults.approval ?? false,
    once: own.once,
  };
}

/** Whether a run that was cut short may have done something that mustn't be done twice. */
export function isUnrepeatable({ effect, once }: ResolvedPolicy): boolean {
  return effect === 'write' || once !== undefined;
}
