// A request is stored while it waits. A decision replaces it, in one write: at once for a denial,
// and for an approval only when the call is about to run.
import { concealed } from '../core/mask.js';
import type { ToolResult } from '../core/result.js';
import type { Principal } from '../core/scope.js';
import type { Json } from '../core/types.js';
import { decode } from '../store/codec.js';
import { fromRecord } from '../store/records.js';
import type { RecordId, Store } from '../store/store.js';
import type { Lineage } from './lineage.js';
import { restoreResult, type Fingerprints, type StoredResult } from './stored-values.js';

/** A call that waits for a person. */
export interface Approval {
  /** What to give to `decide`. */
  id: string;
  tool: string;
  /** Exactly what will run: repaired, validated, and with its defaults. The tool's `mask` applies. */
  args: Record<string, unknown>;
  session: string;
  /** Who asked. The call will run as them. */
  principal: Principal | undefined;
  expiresAt: Date;
  /** What the tool's check gave. If it has changed by the time of the run, the person is asked again. */
  // oxlint-disable-next-line no-explicit-any -- it is `context.preview`
  preview?: any;
  /** Set where the call doesn't fit its budget, so that approving it waives the limit. */
  overBudget?: true;
  /**
   * Set where the call needs approval because its session has read untrusted text: the tools that
   * returned such text. The list is empty if only the application brought it in.
   */
  untrusted?: string[];
  /** With `untrusted`: the tool's `trusted` arguments whose values the user didn't write. */
  unvouched?: string[];
  /** Set where a job made the call: the id of the job at the root. */
  jobId?: string;
  /** Set where staff decide it: the roles that may, and how many people must approve. */
  approvers?: { roles: string[]; count: number };
  /** With `approvers`, the ids of those who have approved, in order. */
  votes?: string[];
  /**
   * Set where a job made the call: the call that started the job, to show beside this one. For a
   * script, `tool` is `run_script` and `args.code` is its text.
   */
  rootCall?: { tool: string; args: Record<string, unknown> };
}

/** An approval, and what has become of it. */
export interface ApprovalState extends Approval {
  status: 'pending' | 'approved' | 'denied' | 'expired';
  /** Who decided. */
  by?: string;
  reason?: string;
  /** What `decide` gives. An approved call has none while it runs, or if a crash cut it short. */
  result?: ToolResult;
  /** Set where approving it started a job that an equal call joins. That call gets the job's result. */
  startedJobId?: string;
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
  preview?: Json;
  /** The names of the budgets that the call was shown to exceed. */
  overBudget?: string[];
  /** Set where the guard on untrusted text asked. */
  suspicion?: Suspicion;
  /** Names the model's reply that the call came from, under that guard. */
  reply?: string;
  /** Whether a person has changed the arguments that the model gave. */
  edited?: true;
  /** Set where staff have changed them: those of the call as it was first made. A repeat of it shares this request. */
  original?: Fingerprints;
  /** Set where a crash cut an earlier run of the call short. */
  mayHaveRun?: true;
  lineage?: Lineage;
  rootCall?: { tool: string; args: Json };
  /** The group of the session whose run asked, if a worker may resume that run. */
  run?: string;
  /** The `only` that a durable tool was called with. */
  only?: readonly string[];
  /** The tool's rule when the call asked, with its count worked out. */
  approvers?: { roles: string[]; count: number };
  /** Those who have approved so far, with the roles that they had. */
  votes?: Principal[];
  /** What the call is about, where it is logged. */
  subject?: string;
  mask?: readonly string[];
}

/** Why the guard on untrusted text asks about a call. */
export type Suspicion = Required<Pick<Approval, 'untrusted'>> & Pick<Approval, 'unvouched'>;

/** What a person is shown of a call. */
export type Terms = Pick<
  ApprovalRecord,
  'input' | 'args' | 'preview' | 'subject' | 'mask' | 'edited' | 'fingerprint' | 'inputFingerprint'
>;

export interface DecisionRecord {
  /** What was decided, with any edit made. */
  request: ApprovalRecord;
  approve: boolean;
  by?: string;
  reason?: string;
  decidedAt: number;
  /** With `approvers`, all who approved. The last is not among the request's own votes. */
  votes?: Principal[];
  /** Set where the call may never be replayed, whatever its tool says by then. */
  isWrite?: true;
  /** The tool's result as it was committed, before any middleware saw it. */
  committed?: StoredResult;
  /** The final result. An approval without one is running, or its process died. */
  result?: StoredResult;
  repairs?: string[];
  /** What the stages said of the call, in the form that jobs/outcome.ts gives. */
  facts?: object;
}

export interface FoundRequest {
  group: string;
  request: ApprovalRecord;
  decision?: DecisionRecord;
}

export const requestId = (group: string, key: string): RecordId => ({
  kind: 'approval',
  group,
  key,
});
export const decisionId = (group: string, key: string): RecordId => ({
  kind: 'decision',
  group,
  key,
});

/** Whether this can be an approval's id. The keys of the index can't. */
export function isApprovalId(id: unknown): boolean {
  return typeof id === 'string' && /^[\w-]{1,64}$/.test(id);
}

/** The undecided requests of one session's group, or of all. */
export async function storedRequests(
  store: Store,
  group: string | undefined,
): Promise<ApprovalRecord[]> {
  const records = await store.list({ kind: 'approval', group });
  return records
    .filter(({ key }) => isApprovalId(key))
    .map(({ value }) => fromRecord<ApprovalRecord>(value));
}

/** Those that haven't expired. */
export async function pendingRequests(
  store: Store,
  group: string | undefined,
): Promise<ApprovalRecord[]> {
  return (await storedRequests(store, group)).filter(({ expiresAt }) => expiresAt > Date.now());
}

/** The request or the decision with this id, in whichever session it is. */
export async function findRequest(store: Store, id: string): Promise<FoundRequest | undefined> {
  if (!isApprovalId(id)) return undefined;
  // In this order, because a decision replaces its request in one write.
  const [waiting] = await store.list({ kind: 'approval', key: id });
  if (waiting) return { group: waiting.group, request: fromRecord<ApprovalRecord>(waiting.value) };
  const [decided] = await store.list({ kind: 'decision', key: id });
  if (!decided) return undefined;
  const decision = fromRecord<DecisionRecord | null>(decided.value);
  if (!decision) return undefined;
  return { group: decided.group, request: decision.request, decision };
}

export function finalResult({ request, result, repairs }: DecisionRecord): ToolResult | undefined {
  const restored = result && restoreResult({ id: request.toolCallId, name: request.tool }, result);
  return restored && repairs ? { ...restored, repairs: [...repairs] } : restored;
}

export function principalOf({ principal }: { principal: Json }): Principal | undefined {
  return decode(principal) as Principal | undefined;
}

/** What a tool is told of the approval that its call runs on. */
export function grantOf({ request, by, votes }: DecisionRecord): { id: string; by: string[] } {
  return { id: request.id, by: votes?.map(({ id }) => id) ?? (by ? [by] : []) };
}

export function toApproval(stored: ApprovalRecord): Approval {
  const request = concealed(stored);
  const { id, tool, session, preview, overBudget, lineage, approvers, votes = [] } = request;
  return {
    id,
    tool,
    args: structuredClone(request.args) as Record<string, unknown>,
    session,
    principal: principalOf(request),
    expiresAt: new Date(request.expiresAt),
    ...(preview !== undefined && { preview: structuredClone(preview) }),
    ...(overBudget && { overBudget: true }),
    ...structuredClone(request.suspicion),
    ...(lineage && { jobId: lineage.root }),
    ...(approvers && { approvers: structuredClone(approvers), votes: votes.map((one) => one.id) }),
    ...(request.rootCall && {
      rootCall: structuredClone(request.rootCall) as NonNullable<Approval['rootCall']>,
    }),
  };
}
