import { ConfigError } from '../core/errors.js';
import type { AfterUntrusted, SharedPolicy, ToolPolicy } from '../core/policy.js';
import type { ToolSpec } from '../core/tool.js';
import { placeOf } from './conflicts.js';

/** What a tool, its toolset and the manager's `defaults` say of untrusted text. */
export function untrustedPolicy(
  spec: ToolSpec,
  defaults: SharedPolicy<never>,
  isDelegated: boolean,
): Pick<ToolPolicy, 'source' | 'afterUntrusted' | 'byModel'> {
  const { policy: own, shared } = spec;
  const { byModel } = own;
  if (byModel && !own.durable) {
    throw new ConfigError(
      `${placeOf(spec)}: only a durable tool makes calls, so \`byModel\` needs \`durable: true\`. Add that, or remove \`byModel\`.`,
    );
  }
  const source = own.source ?? shared?.policy.source ?? defaults.source;
  // Such a tool's calls are guarded in its place, so only a rule that was written for it applies.
  const fallback = isDelegated || byModel ? undefined : defaults.afterUntrusted;
  const rule = own.afterUntrusted ?? shared?.policy.afterUntrusted ?? fallback;
  checkTrusted(spec, own.afterUntrusted);
  return {
    ...(source && { source }),
    ...(rule && { afterUntrusted: structuredClone(rule) }),
    ...(byModel && { byModel }),
  };
}

/** A shared rule may name what only some of its tools have. The others then always need approval. */
function checkTrusted(spec: ToolSpec, own: AfterUntrusted | undefined): void {
  const rule = own ?? spec.shared?.policy.afterUntrusted;
  if (typeof rule !== 'object') return;
  const all = (own ? [spec.parameters] : spec.shared!.parameters).map((each) => each.names());
  const known = [...new Set(all.flatMap(({ declared }) => declared))];
  const missing = rule.trusted.find((name) => !known.includes(name));
  if (missing === undefined || (known.length === 0 && all.some(({ open }) => open))) return;
  throw new ConfigError(
    `${placeOf(spec)}: \`afterUntrusted\` trusts \`${missing}\`, which isn't an argument${own ? '' : ' of any tool in its toolset'}. The arguments are: ${known.join(', ') || '(none)'}.`,
  );
}
