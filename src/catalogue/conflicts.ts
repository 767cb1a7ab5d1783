// What keeps a tool from joining a manager.
import { ConfigError } from '../core/errors.js';
import { mayAsk } from '../core/may-ask.js';
import type { ToolMeta, ToolPolicy } from '../core/policy.js';
import type { StateSpec, ToolSpec } from '../core/tool.js';
import { CodecError } from '../store/codec.js';
import { checkStateKey } from '../store/ids.js';
import { openState, sealState } from '../store/state-codec.js';

export function nameTaken(spec: ToolSpec, holder: ToolSpec): ConfigError {
  return new ConfigError(
    `${placeOf(spec)}: the tool name \`${spec.name}\` is taken by ${placeOf(holder)}. ` +
      'Rename one, give its toolset a prefix, or replace it with updateTools.',
  );
}

export function placeOf({ origin, location }: ToolSpec): string {
  return location ? `${origin} (${location.file}:${location.line})` : origin;
}

type Ruled = { spec: ToolSpec; policy: ToolPolicy; meta: Partial<ToolMeta> };

/** A rule that no request would ever meet looks like a safeguard, and is none. */
export function checkApproversAreAsked(
  added: readonly Ruled[],
  everyTool: () => readonly Ruled[],
  hasGuard: boolean,
): void {
  for (const tool of added) {
    const { spec } = tool;
    if (!(spec.policy.approvers ?? spec.shared?.policy.approvers) || mayAsk(tool, hasGuard))
      continue;
    // A source, such as an MCP server, copies its policy into each of its tools.
    const isShared = spec.shared ? !spec.policy.approvers : spec.toolset !== undefined;
    const asks = (one: Ruled): boolean =>
      one.spec.toolset === spec.toolset && !!one.policy.approvers && mayAsk(one, hasGuard);
    if (isShared && everyTool().some(asks)) continue;
    throw new ConfigError(
      `${placeOf(spec)}: \`approvers\` says who decides, but ${isShared ? 'its toolset' : 'the tool'} never asks for approval. ` +
        "Add `approval`, a budget with over: 'approval', or afterUntrusted: 'approval'.",
    );
  }
}

export function checkInitialState(state: StateSpec, origin: string): void {
  checkStateKey(state.key, origin);
  try {
    sealState(openState(state, undefined), Infinity);
  } catch (error) {
    if (!(error instanceof CodecError)) throw error;
    throw new ConfigError(
      `${origin}: the initial state can't be stored: ${error.describe(state.type?.name ?? 'state')}. ` +
        'State holds plain data, Date, Map, Set and BigInt.',
    );
  }
}

export function checkOneClassPerKey(specs: readonly ToolSpec[]): void {
  const owners = new Map<string, ToolSpec>();
  for (const spec of specs) {
    if (!spec.state) continue;
    const owner = owners.get(spec.state.key) ?? spec;
    owners.set(spec.state.key, owner);
    if (owner.state!.type === spec.state.type) continue;
    const [first, second] = [owner, spec].map(({ state }) => state!.type?.name ?? 'a plain value');
    throw new ConfigError(
      `${placeOf(spec)}: the state key "${spec.state.key}" holds ${second} here, but ${first} in ` +
        `${placeOf(owner)}. Use one class, give one toolset another name, or give one state its own key with @State({ key }).`,
    );
  }
}

type NamedBudget = ToolPolicy['budgets'][number];

/** A toolset and a tool may have one name, but their own budgets are two. */
export function isOneBudget(one: NamedBudget, other: NamedBudget): boolean {
  const areApart = one.declaredBy && other.declaredBy && one.declaredBy !== other.declaredBy;
  return one.name === other.name && !areApart;
}

export function checkOneLimitPerBudget(
  tools: readonly { spec: ToolSpec; policy: ToolPolicy }[],
): void {
  const seen = new Map<string, { budget: NamedBudget; terms: string; spec: ToolSpec }[]>();
  for (const { spec, policy } of tools) {
    for (const budget of policy.budgets) {
      const { name, limit, windowMs } = budget;
      const terms = `${limit} in ${windowMs} ms`;
      const namesakes = seen.get(name) ?? [];
      const earlier = namesakes.find((other) => isOneBudget(other.budget, budget));
      if (!earlier) seen.set(name, [...namesakes, { budget, terms, spec }]);
      if (!earlier || earlier.terms === terms) continue;
      throw new ConfigError(
        `${placeOf(spec)}: the budget "${name}" allows ${terms} here, but ${earlier.terms} in ` +
          `${placeOf(earlier.spec)}. Give both the same terms, or give one its own \`name\`.`,
      );
    }
  }
}
