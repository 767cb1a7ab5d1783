import type { Principal } from '../core/scope.js';
import type { Json } from '../core/types.js';
import { decode } from '../store/codec.js';
import { fromRecord } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { Fingerprints, StoredResult } from './stored-values.js';

/** A call that waits for a person. */
export interface Approval {
  /** What to give to `decide`. */
  id: string;
  tool: string;
  /** Exactly what will run: repaired, validated, and with its defaults. */
  args: Record<string, unknown>;
  session: string;
  /** Who asked. The call will run as them. */
  principal: Principal | undefined;
  expiresAt: Date;
}

export interface ApprovalRecord extends Fingerprints {
  id: string;
  toolCallId: string;
  tool: string;
  /** The arguments as they came. */
  input: Json;
  /** The arguments as the person sees them. */
  args: Json;

  session: string;
  principal: Json;
  requestedAt: number;
  expiresAt: number;
}

/** Written before the approved call runs, and again with its result. */
export interface DecisionRecord {
  request: ApprovalRecord;
  approve: boolean;
  by?: string;
  reason?: string;
  decidedAt: number;
  result?: StoredResult;
  repairs?: string[];
}

/** The unexpired requests of one session's group, or of all, oldest first. */
export async function pendingRequests(
  store: Store,
  group: string | undefined,
): Promise<ApprovalRecord[]> {
  const records = await store.list({ kind: 'approval', group });
  return records
    .map(({ value }) => fromRecord<ApprovalRecord>(value))
    .filter(({ expiresAt }) => expiresAt > Date.now())
    .sort((a, b) => a.requestedAt - b.requestedAt);
}

export function principalOf({ principal }: ApprovalRecord): Principal | undefined {
  return decode(principal) as Principal | undefined;
}

export function toApproval(request: ApprovalRecord): Approval {
  const { id, tool, session } = request;
  const args = structuredClone(request.args) as Record<string, unknown>;
  return {
    id,
    tool,
    args,
    session,
    principal: principalOf(request),
    expiresAt: new Date(request.expiresAt),
  };
}
