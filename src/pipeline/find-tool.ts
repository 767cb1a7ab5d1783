import { NO_LOCALS } from '../core/context.js';
import { nearest } from '../core/nearest.js';
import type { Parsed } from '../core/parameters.js';
import { LONGEST_NAME, repairName } from '../core/repair-name.js';
import type { ToolResult } from '../core/result.js';
import { DEFAULT_SESSION } from '../core/scope.js';
import { clip } from '../core/text.js';
import { usableNames } from '../catalogue/access.js';
import { CALL_TOOL, SEARCH_TOOLS } from '../catalogue/deferred.js';
import type { Parent } from '../jobs/parent.js';
import type { Batch, Call, CallOptions } from './call.js';
import type { RegisteredTool } from '../catalogue/policy.js';
import { failed } from './results.js';
import { standInFor } from './search-tools.js';

/** Starts a call: finds its tool, under a repaired name if need be. */
export function openCall(
  batch: Batch,
  request: { id: string; name: string; arguments: unknown },
  scope: CallOptions,
  parent?: Parent,
  position = 0,
): Call {
  let { name } = request;
  let tool = visibleTool(batch, name);
  let repairs: string[] | undefined;
  if (!tool) {
    name = clip(name, LONGEST_NAME);
    tool = visibleTool(batch, repairName(name));
    if (tool) repairs = [`Read the tool name ${JSON.stringify(name)} as "${tool.spec.name}".`];
  }
  const call: Call = {
    batch,
    id: request.id,
    name: tool ? tool.spec.name : name,
    arguments: request.arguments,
    session: scope.session ?? DEFAULT_SESSION,
    principal: scope.principal,
    locals: scope.locals ?? NO_LOCALS,
    signal: scope.signal,
    tool,
    repairs,
    outerName: undefined,
    position,
    parent,
    inDoubt: false,
    queue: undefined,
    args: undefined,
  };
  return call.name === CALL_TOOL ? unwrapped(call, scope) : call;
}

/** The call that `call_tool` names. One that can't be read stays as it is, and fails as any call would. */
function unwrapped(call: Call, scope: CallOptions): Call {
  const { batch, id, tool, parent } = call;
  if (!tool || batch.runtime.registry.get(CALL_TOOL)) return call;
  const parsed = tool.spec.parameters.parse(call.arguments, batch.runtime.limits) as Parsed;
  if (!parsed.ok) return call;
  const { name, arguments: args = {} } = parsed.value as { name: string; arguments?: object };
  if (repairName(name) === CALL_TOOL) return call;
  const inner = openCall(batch, { id, name, arguments: args }, scope, parent, call.position);
  const repairs = [call.repairs, parsed.repairs, inner.repairs].flatMap((each) => each ?? []);
  return { ...inner, outerName: CALL_TOOL, repairs: repairs.length > 0 ? repairs : undefined };
}

export function unknownTool(call: Call): ToolResult {
  const { runtime, filter, above } = call.batch;
  const { listed, hasDeferred } = usableNames(runtime.registry.all(), call.principal, filter);
  const near = nearest(call.name.slice(call.name.lastIndexOf('.') + 1), listed, 5).join(', ');
  const advice = [
    near && `Call a listed tool by its exact name. The nearest are: ${near}.`,
    hasDeferred && `Find a tool that isn't listed with ${SEARCH_TOOLS}.`,
    above?.tool?.spec.calls &&
      `If you have this tool, call it directly, and not through ${above.name}.`,
  ];
  return failed(call, {
    code: 'UNKNOWN_TOOL',
    message: `There is no tool named ${JSON.stringify(clip(call.name, 80))}.`,
    suggestion: advice.filter(Boolean).join(' ') || 'No tools are available.',
  });
}

function visibleTool(batch: Batch, name: string): RegisteredTool | undefined {
  const tool = batch.runtime.registry.get(name);
  if (!tool) return standInFor(batch, name);
  return !batch.filter || batch.filter(name) ? tool : undefined;
}
