// Identical pending requests in a session share one approval. A session with many, expired or not, gets an index,
// so that asking doesn't read them all.
import { digest } from '../core/crypto.js';
import { canonicalJson } from '../core/json.js';
import { isForStaff } from '../core/result.js';
import { fromRecord, toRecord } from '../store/records.js';
import type { RecordChange, RecordId, Store } from '../store/store.js';
import { requestId, storedRequests, type ApprovalRecord } from './approval-records.js';
import { isSameRequest, type Fingerprints } from './stored-values.js';

const MOST_UNINDEXED = 16;
/** In the index, it stands for whatever staff have made of a call. */
const EDITED = 'edited';

/** The lock to hold while adding a request to a session. */
export const requestsLock = (group: string): RecordId => requestId(group, '');

/** The id of the approval for this request, and the changes that store it if it is new. */
export async function addingRequest(
  store: Store,
  group: string,
  request: ApprovalRecord,
  replacedId: string | undefined,
): Promise<{ id: string; changes: RecordChange[] }> {
  // A job's child never shares its approval.
  if (request.lineage?.step)
    return { id: request.id, changes: removingRequest(group, request, true) };
  const marker = requestId(group, 'index:');
  const isIndexed = (await store.read(marker)) !== undefined;
  const found = await (isIndexed ? lookUp(store, group, request) : storedRequests(store, group));
  const others = found.filter(
    ({ id, lineage, expiresAt }) => id !== replacedId && !lineage?.step && expiresAt > Date.now(),
  );
  const mayRepeat = request.approvers && !request.edited;
  const twin =
    others.find(
      (other) => isSameRequest(other, request) && whatIsShown(other) === whatIsShown(request),
    ) ??
    // The caller isn't told of an edit by staff, so a repeat still has the first arguments.
    others.find(({ original }) => mayRepeat && original && isSameRequest(original, request));
  if (twin) return { id: twin.id, changes: [] };

  const changes = new Map([[request.id, toRecord<object>(request)]]);
  if (isIndexed || found.length >= MOST_UNINDEXED) {
    if (!isIndexed) changes.set(marker.key, toRecord({}));
    for (const indexed of isIndexed ? [request] : [...others, request])
      for (const key of indexKeys(indexed)) changes.set(key, toRecord({ id: indexed.id }));
  }
  return {
    id: request.id,
    changes: [...changes].map(([key, value]) => ({ ...requestId(group, key), value })),
  };
}

/** The changes that take a request off the pending list, or with `back`, put it back. */
export function removingRequest(
  group: string,
  request: ApprovalRecord,
  back = false,
): RecordChange[] {
  const changes: RecordChange[] = [
    { ...requestId(group, request.id), value: back ? toRecord(request) : undefined },
  ];
  // An expired request's index entries may lead to a newer one by now.
  if (request.expiresAt <= Date.now() || request.lineage?.step) return changes;
  const value = back ? toRecord({ id: request.id }) : undefined;
  return [...changes, ...indexKeys(request).map((key) => ({ ...requestId(group, key), value }))];
}

async function lookUp(
  store: Store,
  group: string,
  request: ApprovalRecord,
): Promise<ApprovalRecord[]> {
  const read = async <Body>(key: string): Promise<Body | undefined> =>
    fromRecord<Body>(await store.read(requestId(group, key)));
  const found = await Promise.all(
    [...indexKeys(request), ...(request.approvers ? keysOf(request, EDITED) : [])].map(
      async (key) => {
        const entry = await read<{ id: string }>(key);
        return entry && read<ApprovalRecord>(entry.id);
      },
    ),
  );
  return found.flatMap((other) => other ?? []);
}

function indexKeys(request: ApprovalRecord): string[] {
  const { original } = request;
  return [...keysOf(request, whatIsShown(request)), ...(original ? keysOf(original, EDITED) : [])];
}

function keysOf({ fingerprint, inputFingerprint }: Fingerprints, terms: string): string[] {
  const prints = new Set([fingerprint, inputFingerprint ?? fingerprint]);
  return [...prints].map((print) => `index:${digest(print + terms)}`);
}

/** What a person approves besides the arguments. Two calls that were edited to look alike stay two. */
function whatIsShown(request: ApprovalRecord): string {
  const { id, preview, overBudget, edited, mayHaveRun, original } = request;
  const forStaff = isForStaff(id) && { isForStaff: true };
  return canonicalJson({ preview, overBudget, edited, mayHaveRun, original, ...forStaff });
}
