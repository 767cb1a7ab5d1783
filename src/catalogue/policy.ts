import { delegateIn } from '../core/delegation.js';
import { ConfigError } from '../core/errors.js';
import type { Parameters } from '../core/parameters.js';
import type {
  Around,
  Policy,
  PolicyCallback,
  SharedPolicy,
  ToolMeta,
  ToolPolicy,
} from '../core/policy.js';
import type { ToolSpec } from '../core/tool.js';
import { isOneBudget, placeOf } from './conflicts.js';
import { guardArguments } from './guard-arguments.js';
import { maskPolicy } from './mask-policy.js';
import { untrustedPolicy } from './untrusted-policy.js';

export interface Resolved {
  readonly policy: ToolPolicy;
  /** Set where each call of the tool is a job. A background tool's is `durable` too, with one step. */
  readonly job: 'durable' | 'delegated' | undefined;
  /** The outermost first. */
  readonly arounds: readonly Around<never>[];
  readonly meta: Partial<ToolMeta>;
}

export interface RegisteredTool extends Resolved {
  readonly spec: ToolSpec;
  /** Its entries for `listTools`, by format, made on first use. */
  readonly entries: Map<string, object>;
}

/** Merges the manager's, the toolset's and the tool's own policy. `everyTool` gives all tools' arguments. */
export function resolvePolicy(
  spec: ToolSpec,
  defaults: SharedPolicy<never>,
  everyTool: () => readonly Parameters[],
): Resolved {
  const { shared, check, reconcile } = spec;
  const levels = [
    guardCallbacks(defaults, spec, everyTool),
    guardCallbacks(shared?.policy ?? {}, spec, () => shared!.parameters),
    guardCallbacks(spec.policy, spec),
  ] as const;
  const own: Policy<never> = { ...levels[1], ...levels[2] };
  const { durable, background } = spec.policy;
  if (durable && (spec.state || reconcile)) {
    const option = spec.state ? 'state' : 'a way to reconcile';
    throw new ConfigError(
      `${placeOf(spec)}: a durable tool can't have ${option}, since its method runs again after a pause. Give that to a tool that it calls with \`call\`.`,
    );
  }
  if (background && spec.state) {
    throw new ConfigError(
      `${placeOf(spec)}: a background tool can't have state, which would stay locked while it works. Make it durable, and give the state to a tool that it calls with \`call\`.`,
    );
  }
  if (background && own.ends) {
    throw new ConfigError(
      `${placeOf(spec)}: a background tool can't have \`ends\`, since its result comes after the run has gone on. Remove one of them.`,
    );
  }
  if (reconcile && !own.once) {
    throw new ConfigError(
      `${spec.origin}: only a tool with \`once\` can be reconciled. Give it a key, as in once: (args) => args.order_id.`,
    );
  }
  const effect = own.effect ?? defaults.effect ?? 'write';
  // Retrying a write rests on its author's promise, which the manager's defaults can't make.
  const retry = own.retry ?? ((effect !== 'write' || !!durable) && (defaults.retry ?? true));
  const pace = [retry, defaults.retry].find((setting) => typeof setting === 'object');
  const { retries = 3, baseDelayMs = 1000 } = pace ?? {};
  const declarers = [
    ['defaults', 'defaults'],
    ['toolset', spec.toolset ?? ''],
    ['tool', spec.name],
  ] as const;
  const budgets = declarers.flatMap(([declaredBy, name], level): ToolPolicy['budgets'] => {
    const { budget } = levels[level]!;
    if (!budget) return [];
    return [budget.name ? { ...budget, name: budget.name } : { ...budget, name, declaredBy }];
  });
  const approvers = own.approvers ?? levels[0].approvers;
  const subject = own.subject ?? levels[0].subject;
  const delegation = delegateIn(own.meta);
  return {
    job: durable || background ? 'durable' : delegation && 'delegated',
    policy: {
      effect,
      timeoutMs: own.timeoutMs ?? defaults.timeoutMs ?? 60_000,
      retry: retry && retries > 0 ? { retries, baseDelayMs } : undefined,
      roles: (own.roles ?? defaults.roles)?.slice(),
      approval: own.approval ?? levels[0].approval ?? false,
      ...(approvers && { approvers: { ...approvers, roles: [...approvers.roles] } }),
      once: own.once,
      defer: own.defer ?? defaults.defer ?? false,
      ...(own.ends && { ends: own.ends }),
      ...(durable && { durable }),
      ...(background && { background }),
      ...untrustedPolicy(spec, defaults, !!delegation),
      ...delegation?.policy,
      lock: own.lock ?? levels[0].lock,
      ...(subject && { subject }),
      ...maskPolicy(spec, defaults),
      // A call pays into a ledger once, as the nearest budget of that name says.
      budgets: budgets.filter(
        (budget, level) => !budgets.slice(level + 1).some((nearer) => isOneBudget(budget, nearer)),
      ),
      check: check && guardArguments(check, 'check', spec, { shallow: true }),
      reconcile: reconcile && guardArguments(reconcile, 'reconcile', spec, { shallow: true }),
    },
    arounds: levels.flatMap(({ around }) => around ?? []),
    meta: { ...levels[0].meta, ...levels[1].meta, ...levels[2].meta },
  };
}

/** Whether a run that was cut short may have done something that mustn't be done twice. */
export function isUnrepeatable({ effect, once }: ToolPolicy): boolean {
  return effect === 'write' || once !== undefined;
}

/** Whether a crash leaves no way to tell if the tool ran, and no safe way to run it again. */
export function isWrite({ policy: { effect, once }, job }: Resolved): boolean {
  return effect === 'write' && !once && !job;
}

/** One level's policy with its callbacks guarded. */
function guardCallbacks(
  policy: Policy<never>,
  spec: ToolSpec,
  siblings?: () => readonly Parameters[],
): Policy<never> {
  const guard = <Value>(callback: PolicyCallback<never, Value>, option: string): typeof callback =>
    guardArguments(callback, option, spec, { siblings });
  const { approval, approvers, once, lock, budget, subject } = policy;
  return {
    ...policy,
    ...(typeof approval === 'function' && { approval: guard(approval, 'approval') }),
    ...(typeof approvers?.count === 'function' && {
      approvers: { ...approvers, count: guard(approvers.count, 'approvers.count') },
    }),
    ...(once && { once: guard(once, 'once') }),
    ...(lock && { lock: guard(lock, 'lock') }),
    ...(subject && { subject: guard(subject, 'subject') }),
    ...(budget && {
      budget: {
        ...budget,
        amount: budget.amount && guard(budget.amount, 'budget.amount'),
        per: budget.per && guard(budget.per, 'budget.per'),
      },
    }),
  };
}
