import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import {
  TOOL_POLICY,
  type AfterUntrusted,
  type Approvers,
  type Budget,
  type OwnPolicy,
} from '../core/policy.js';
import { isRecord } from '../core/types.js';

/** The policy among some options, checked, and without what they leave unsaid. */
export function checkPolicy(options: OwnPolicy<never>, where: string): OwnPolicy<never> {
  const { effect, timeoutMs, retry, roles, approval, once, lock, budget, around, meta } = options;
  const refuse = (option: string, expected: string): never => {
    throw new ConfigError(`${where}: \`${option}\` must be ${expected}.`);
  };
  if (effect !== undefined && !['read', 'idempotent', 'write'].includes(effect)) {
    refuse('effect', "'read', 'idempotent' or 'write'");
  }
  if (options.ends !== undefined && !['completed', 'escalated'].includes(options.ends))
    refuse('ends', "'completed' or 'escalated'");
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
  if (roles !== undefined && !isRoleList(roles)) {
    refuse('roles', "a list of one or more names, such as ['admin']. Leave it out to allow anyone");
  }
  if (approval !== undefined && typeof approval !== 'boolean' && typeof approval !== 'function') {
    refuse('approval', 'true, false or (args, context) => boolean');
  }
  checkCallback(
    once,
    'once',
    'a function that gives the business key, such as (args) => args.order_id',
    where,
  );
  checkCallback(
    lock,
    'lock',
    'a function that gives a key, such as (args) => args.order_id',
    where,
  );
  checkCallback(options.subject, 'subject', 'a function, such as (args) => args.order_id', where);
  const { mask = [] } = options;
  if (!Array.isArray(mask) || mask.some((name) => typeof name !== 'string' || !name))
    refuse('mask', "a list of arguments' names, such as ['password']");
  checkCallback(around, 'around', 'a function: ({ tool, args, context }, next) => next()', where);
  if (options.approvers !== undefined) checkApprovers(options.approvers, `${where}, \`approvers\``);
  if (budget !== undefined) checkBudget(budget, `${where}, \`budget\``);
  if (options.source !== undefined && options.source !== 'untrusted')
    refuse('source', "'untrusted'. Leave it out for a tool whose results no stranger can write");
  if (options.afterUntrusted !== undefined) checkAfterUntrusted(options.afterUntrusted, where);
  if (meta !== undefined && !isRecord(meta))
    refuse('meta', "an object, such as { team: 'billing' }");
  for (const option of ['whitelist', 'defer', 'durable', 'background', 'byModel'] as const)
    if (options[option] !== undefined && typeof options[option] !== 'boolean')
      refuse(option, 'true or false');
  const policy: Record<string, unknown> = {};
  for (const option of TOOL_POLICY)
    if (options[option] !== undefined) policy[option] = options[option];
  return policy;
}

export function checkCallback(
  given: unknown,
  option: string,
  expected: string,
  where: string,
): void {
  if (given !== undefined && typeof given !== 'function')
    throw new ConfigError(`${where}: \`${option}\` must be ${expected}.`);
}

function checkAfterUntrusted(rule: AfterUntrusted, where: string): void {
  if (rule === 'approval' || rule === 'refuse' || rule === 'allow') return;
  if (!isRecord(rule as unknown)) {
    throw new ConfigError(
      `${where}: \`afterUntrusted\` must be 'approval', 'refuse', 'allow' or { trusted: ['to'] }.`,
    );
  }
  checkOptions(rule, ['trusted'], `${where}, \`afterUntrusted\``);
  const names: unknown = rule.trusted;
  // An empty list would let every call through.
  if (!Array.isArray(names) || !names.length || names.some((name) => typeof name !== 'string')) {
    throw new ConfigError(
      `${where}: \`afterUntrusted.trusted\` must list one or more arguments, such as ['to']. To let every call run, write afterUntrusted: 'allow'.`,
    );
  }
}

function isRoleList(roles: unknown): boolean {
  return (
    Array.isArray(roles) && roles.length > 0 && roles.every((role) => typeof role === 'string')
  );
}

function checkApprovers(approvers: Approvers<never>, where: string): void {
  if (!isRecord(approvers as unknown))
    throw new ConfigError(`${where}: write an object, such as { roles: ['finance'], count: 2 }.`);
  checkOptions(approvers, ['roles', 'count'], where);
  const { roles, count = 1 } = approvers;
  if (!isRoleList(roles))
    throw new ConfigError(
      `${where}: \`roles\` must be a list of one or more names, such as ['finance'].`,
    );
  if (typeof count !== 'function' && !(Number.isInteger(count) && count >= 1))
    throw new ConfigError(
      `${where}: \`count\` must be a whole number, 1 or more, or a function that returns one.`,
    );
}

function checkBudget(budget: Budget<never>, where: string): void {
  checkOptions(budget, ['limit', 'windowMs', 'amount', 'per', 'name', 'over'], where);
  const { limit, windowMs, amount, per, name, over } = budget;
  if (!Number.isFinite(limit) || limit < 0)
    throw new ConfigError(`${where}: \`limit\` must be a number, 0 or more.`);
  if (!Number.isFinite(windowMs) || windowMs <= 0)
    throw new ConfigError(`${where}: \`windowMs\` must be a positive number of milliseconds.`);
  checkCallback(amount, 'amount', 'a function, such as (args) => args.cents', where);
  checkCallback(per, 'per', 'a function that gives a key, such as (args) => args.account', where);
  if (name !== undefined && (typeof name !== 'string' || !name))
    throw new ConfigError(`${where}: \`name\` must be text.`);
  if (over !== undefined && over !== 'refuse' && over !== 'approval')
    throw new ConfigError(`${where}: \`over\` must be 'refuse' or 'approval'.`);
}
