// How a manager reaches the sessions and approvals of the agents among its tools. Each inner session
// has a link in the outer one's conversation ("child.HASH"), and a mark in its own ("parent").
import { digest } from '../core/crypto.js';
import type { ToolResult } from '../core/result.js';
import { DEFAULT_SESSION, sessionGroup, type Scope } from '../core/scope.js';
import { subAgentOf } from '../core/sub-agent.js';
import type { Json } from '../core/types.js';
import {
  findRequest,
  pendingRequests,
  principalOf,
  toApproval,
  type Approval,
} from '../effects/approval-records.js';
import type { Runtime } from '../pipeline/call.js';
import { fromRecord } from '../store/records.js';
import type { RecordId, Store, StoredRecord } from '../store/store.js';

const LINK = 'child.';

/** An agent that is a tool. */
export interface SubAgent {
  readonly runtime: Runtime;
  /** How far an inner run has come. With `withdrawal`, it first gives up what it waits for. */
  review(
    scope: Scope & { session: string },
    withdrawal: string | undefined,
  ): Promise<
    | {
        usage: Record<'inputTokens' | 'outputTokens' | 'totalTokens', number>;
        results: ToolResult[];
      }
    | undefined
  >;
}

/** Where a call's inner run is. */
export interface Link {
  readonly tool: string;
  readonly session: string;
  readonly principal: Json;
}

export const linkId = (group: string, call: string): RecordId => ({
  kind: 'conversation',
  group,
  key: LINK + digest(call),
});
export const parentId = (group: string): RecordId => ({
  kind: 'conversation',
  group,
  key: 'parent',
});

/** What the names of a tool's inner sessions start with. */
export function innerPrefix(session: string, tool: string): string {
  return `${session}/${tool}@`;
}

export async function readLink(
  store: Store,
  group: string,
  call: string,
): Promise<Link | undefined> {
  return fromRecord<Link>(await store.read(linkId(group, call)));
}

export function linksAmong(conversation: readonly StoredRecord[]): Link[] {
  return conversation
    .filter(({ key }) => key.startsWith(LINK))
    .map(({ value }) => fromRecord<Link>(value));
}

export function subAgentNamed({ registry }: Runtime, tool: string): SubAgent | undefined {
  return subAgentOf(registry.get(tool)) as SubAgent | undefined;
}

/** The manager that runs an approval's call: a sub-agent's, or else this one. */
export async function ownerOf(runtime: Runtime, id: string): Promise<Runtime> {
  for (const { tool, inner } of descendantsOf(runtime)) {
    const found = inner !== runtime && (await findRequest(inner.store, id));
    if (!found || (inner.store === runtime.store && !inner.registry.get(found.request.tool)))
      continue;
    const parent = fromRecord<{ tool: string }>(await inner.store.read(parentId(found.group)));
    if (parent ? parent.tool === tool : inner.store !== runtime.store) return inner;
  }
  return runtime;
}

/** What waits in one session or in all, with their sub-agents', oldest first. */
export async function pendingApprovals(
  runtime: Runtime,
  scope: Scope | undefined,
): Promise<Approval[]> {
  const descendants = descendantsOf(runtime);
  const requests = await pendingRequests(runtime.store, scope && sessionGroup(scope));
  const prefixes = descendants.map(({ tool }) =>
    innerPrefix(scope?.session ?? DEFAULT_SESSION, tool),
  );
  for (const store of new Set(descendants.map(({ inner }) => inner.store))) {
    if (!scope && store === runtime.store) continue;
    for (const request of await pendingRequests(store, undefined)) {
      const isWanted = scope
        ? prefixes.some((prefix) => request.session.startsWith(prefix)) &&
          sessionGroup({ ...scope, principal: principalOf(request) }) === sessionGroup(scope)
        : descendants.some(({ tool }) => request.session.includes(innerPrefix('', tool)));
      if (isWanted) requests.push(request);
    }
  }
  // Two store objects may lead to one database.
  const distinct = [...new Map(requests.map((request) => [request.id, request])).values()];
  return distinct.sort((a, b) => a.requestedAt - b.requestedAt).map(toApproval);
}

/** The sub-agents' tools and managers, at any depth. */
function descendantsOf(runtime: Runtime): { tool: string; inner: Runtime }[] {
  const found: { tool: string; inner: Runtime }[] = [];
  const managers = new Set([runtime]);
  for (const { registry } of managers) {
    for (const tool of registry.all()) {
      const inner = (subAgentOf(tool) as SubAgent | undefined)?.runtime;
      if (!inner) continue;
      found.push({ tool: tool.spec.name, inner });
      managers.add(inner);
    }
  }
  return found;
}
