import { mayUse } from '../catalogue/access.js';
import { CALL_TOOL, isStandIn, standInTools } from '../catalogue/deferred.js';
import type { RegisteredTool } from '../catalogue/policy.js';
import { signatureFor } from '../catalogue/reach.js';
import { DEFAULT_MATCHES } from '../catalogue/search/search.js';
import type { ToolSpec } from '../core/tool.js';
import { report, type Batch } from './call.js';

/** `search_tools` or `call_tool`, if this batch can see a deferred tool. */
export function standInFor(batch: Batch, name: string): RegisteredTool | undefined {
  if (!isStandIn(name)) return undefined;
  const { runtime, filter } = batch;
  const isSeen = ({ policy, spec }: RegisteredTool) =>
    policy.defer && (filter?.(spec.name) ?? true);
  if (!runtime.registry.all().some(isSeen)) return undefined;
  const [search, call] = standInTools();
  if (name === CALL_TOOL) return call;

  const run: ToolSpec['run'] = async (args, _state, context) => {
    const { principal, callId: id, session } = context!;
    const found = await runtime.search.find({
      text: (args as { query: string }).query,
      limit: DEFAULT_MATCHES,
      isWanted: (tool) => tool.policy.defer && mayUse(tool, principal, filter),
      onError: (error) => report({ batch, id, name, session }, error),
    });
    const matches = found.map((tool) => {
      const { name, description, parameters } = tool.spec;
      const signature = signatureFor(tool, runtime.registry.all(), principal, filter);
      const schema = structuredClone(parameters.schema);
      return { name, description, parameters: schema, ...(signature && { signature }) };
    });
    return matchesWithin(matches, runtime.limits.resultChars);
  };
  return { ...search, spec: { ...search.spec, run } };
}

/** A result that is too long gets cut, and part of a schema is of no use. So it gives fewer tools. */
function matchesWithin(found: object[], maxChars: number): object {
  if (found.length === 0) return { tools: [], note: 'No tool matches. Try other words.' };
  const tools: object[] = [];
  for (const match of found) {
    if (tools.length === 0 || JSON.stringify({ tools: [...tools, match] }).length <= maxChars)
      tools.push(match);
  }
  return { tools };
}
