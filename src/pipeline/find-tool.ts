import { NO_LOCALS } from '../core/context.js';
import { nearest } from '../core/nearest.js';
import type { ToolResult } from '../core/result.js';
import { DEFAULT_SESSION } from '../core/scope.js';
import { clip } from '../core/text.js';
import { mayUse } from '../catalogue/access.js';
import type { Batch, Call, CallOptions } from './call.js';
import type { Journal } from './journal.js';
import type { RegisteredTool } from '../catalogue/registry.js';
import { failed } from './results.js';

const LONGEST_NAME = 200;
/** The namespaces that models put before a name. Any other prefix may mean another tool. */
const NAMESPACE = /^(?:(?:functions?|default_api|tools?)[.:/])+/;
/** A leaked template token and what follows it, empty brackets, or Kimi's call number. */
const TRAILER = /(?:<\|.*|\(\)|:\d+)$/s;

/** Starts a call: finds its tool, under a repaired name if need be. */
export function openCall(
  batch: Batch,
  request: { id: string; name: string; arguments: unknown },
  scope: CallOptions,
  journal?: Journal,
): Call {
  let { name } = request;
  let tool = visibleTool(batch, name);
  let repairs: string[] | undefined;
  if (!tool) {
    name = clip(name, LONGEST_NAME);
    tool = visibleTool(batch, name.trim().replace(TRAILER, '').trim().replace(NAMESPACE, ''));
    if (tool) repairs = [`Read the tool name ${JSON.stringify(name)} as "${tool.spec.name}".`];
  }
  return {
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
    journal,
    queue: undefined,
    args: undefined,
  };
}

export function unknownTool(call: Call): ToolResult {
  const { runtime, filter } = call.batch;
  const usable = runtime.registry
    .all()
    .filter((tool) => mayUse(tool, call.principal, filter))
    .map(({ spec }) => spec.name);
  const near = nearest(call.name.slice(call.name.lastIndexOf('.') + 1), usable, 5).join(', ');
  return failed(call, {
    code: 'UNKNOWN_TOOL',
    message: `There is no tool named ${JSON.stringify(clip(call.name, 80))}.`,
    suggestion: near
      ? `Call a listed tool by its exact name. The nearest are: ${near}.`
      : 'No tools are available.',
  });
}

function visibleTool({ runtime, filter }: Batch, name: string): RegisteredTool | undefined {
  const tool = runtime.registry.get(name);
  return tool && (!filter || filter(name)) ? tool : undefined;
}
