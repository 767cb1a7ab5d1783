// Erases one user. Each part finds its records afresh, so after a crash a second run finishes the job.
import { blankEntries } from '../audit/retention.js';
import { ConfigError } from '../core/errors.js';
import { LATEST_DATE } from '../core/limits.js';
import {
  checkScope,
  DEFAULT_SESSION,
  isSamePerson,
  sessionGroup,
  type Principal,
} from '../core/scope.js';
import type { Json } from '../core/types.js';
import { principalOf } from '../effects/approval-records.js';
import {
  claimId,
  HELD,
  isMadeFor,
  readKey,
  storedKeys,
  storingKey,
  type KeyState,
} from '../effects/once-records.js';
import { entriesBetween, erasing } from '../jobs/due.js';
import { eachFinishedJob, erasingJob, openJobs, type JobRecord } from '../jobs/job-records.js';
import { outerToolOf } from '../jobs/legacy.js';
import type { Runtime } from '../pipeline/call.js';
import { saveOrThrow } from '../store/save.js';
import { groupPrefixOf, sessionNames } from '../store/session-names.js';
import type { Store } from '../store/store.js';
import { flushAudit } from './audit.js';
import { unknownOutcomes } from './outcomes.js';
import { onePerStore } from './owners.js';
import { deleteSession, underLocks } from './sessions.js';

/** No record is this old, so a prune by this age drops only the locks that dead processes have left. */
const FIFTY_YEARS_MS = 50 * 365 * 86_400_000;

export async function listSessions({ store }: Runtime, user: Principal): Promise<string[]> {
  checkUser(user, 'listSessions');
  const names = [...(await namesIn(store, user))].sort();
  const outer = await Promise.all(
    names.map((session) => outerToolOf(store, sessionGroup({ session, principal: user }))),
  );
  return names.filter((_, index) => outer[index] === undefined);
}

export async function erase(runtime: Runtime, user: Principal): Promise<number> {
  checkUser(user, 'erase');
  if (runtime.activity.closed) throw new ConfigError('erase: the manager is closed.');
  const keepers = onePerStore(runtime);
  const stores = keepers.map(({ store }) => store);
  for (const keeper of keepers) await eraseSessions(keeper, stores, user);

  const left = await openJobsOf(stores, user);
  const leftIds = new Set(left.map(({ id }) => id));
  for (const store of stores) {
    await eraseFinishedJobs(store, user, leftIds);
    await blankReceipts(store, user, leftIds);
    await eraseDueEntries(store, user, leftIds);
    await store.prune(FIFTY_YEARS_MS);
  }
  // Cancelling has added entries, which `onEntry` gets whole.
  await flushAudit(runtime);
  for (const store of stores) await blankEntries(store, user);
  const entry = runtime.audit.recording({ event: 'erased', tenant: user.tenant });
  if (entry.length > 0) await saveOrThrow(runtime.store, entry, []);

  const unknown = (await unknownOutcomes(runtime)).filter((one) =>
    isSamePerson(one.principal, user),
  );
  const listed = new Set(unknown.map(({ jobId }) => jobId));
  const undoing = left.filter(({ id, lineage }) => !lineage?.step && !listed.has(id));
  return unknown.length + undoing.length;
}

async function eraseSessions(
  keeper: Runtime,
  stores: readonly Store[],
  principal: Principal,
): Promise<void> {
  const { store } = keeper;
  // A call that is under way may be the first of its session, which then has no records yet.
  const running = (await keysUnderWay(store)).flatMap(({ claim }) =>
    claim && isOwn(claim, principal) ? claim.session : [],
  );
  const names = new Set([...(await namesIn(store, principal)), ...running, DEFAULT_SESSION]);
  // An inner session has the longer name. Its job must end first, and reads it to do so.
  let inUse = await openJobsOf(stores, principal);
  for (const session of [...names].sort((a, b) => a.length - b.length)) {
    const needs = ({ inner }: JobRecord): boolean => inner === session;
    if (inUse.some(needs)) inUse = await openJobsOf(stores, principal);
    if (!inUse.some(needs)) await deleteSession(keeper, { session, principal });
  }
}

/** A job can outlive its session, which is pruned by its own age. */
async function eraseFinishedJobs(
  store: Store,
  user: Principal,
  left: ReadonlySet<string>,
): Promise<void> {
  for await (const job of eachFinishedJob(store)) {
    const above = [job.lineage?.step?.top, job.lineage?.root];
    if (isOwn(job, user) && !above.some((id) => id && left.has(id)))
      await saveOrThrow(store, await erasingJob(store, job.id), []);
  }
}

/** A key's group is a digest of its text, and is all that a repeat needs. */
async function blankReceipts(
  store: Store,
  user: Principal,
  left: ReadonlySet<string>,
): Promise<void> {
  const isBlankable = (group: string, { receipt, heldBy }: KeyState): boolean =>
    !!receipt && isMadeFor(user, group, receipt) && !heldBy?.some((id) => left.has(id));
  // The lock waits for a call that is under way.
  const blank = (group: string): Promise<void> =>
    underLocks(store, [claimId(group)], async (leases) => {
      const state = await readKey(store, group);
      if (!isBlankable(group, state)) return;
      const receipt = { tool: state.receipt!.tool, key: '' };
      await saveOrThrow(store, storingKey(group, { receipt }, !!state.heldBy), leases);
    });
  for (const { group, claim } of await keysUnderWay(store))
    if (claim && isOwn(claim, user)) await blank(group);
  for await (const { group, state } of storedKeys(store))
    if (isBlankable(group, state)) await blank(group);
}

/** Those of a run, and of a decision, name their session. */
async function eraseDueEntries(
  store: Store,
  user: Principal,
  left: ReadonlySet<string>,
): Promise<void> {
  const prefix = groupPrefixOf(user);
  for await (const page of entriesBetween(store, 0, LATEST_DATE)) {
    const own = page.filter(
      ({ work, after }) =>
        work.id.startsWith(prefix) || (after?.group.startsWith(prefix) && !left.has(work.id)),
    );
    if (own.length > 0) await saveOrThrow(store, erasing(own), []);
  }
}

async function namesIn(store: Store, user: Principal): Promise<Set<string>> {
  const ofJobs = (await openJobsOf([store], user)).map(({ session }) => session);
  return new Set([...(await sessionNames(store, user)), ...ofJobs]);
}

/** By id, since two store objects may lead to one database. */
async function openJobsOf(stores: readonly Store[], user: Principal): Promise<JobRecord[]> {
  const jobs = (await Promise.all(stores.map(openJobs))).flat().filter((job) => isOwn(job, user));
  return [...new Map(jobs.map((job) => [job.id, job])).values()];
}

async function keysUnderWay(store: Store): Promise<(KeyState & { group: string })[]> {
  const claims = await Promise.all(['', HELD].map((key) => store.list({ kind: 'claim', key })));
  return Promise.all(
    claims.flat().map(async ({ group }) => ({ group, ...(await readKey(store, group)) })),
  );
}

function isOwn(record: { principal: Json }, user: Principal): boolean {
  return isSamePerson(principalOf(record), user);
}

function checkUser(principal: Principal, where: string): void {
  if (typeof principal?.id !== 'string')
    throw new ConfigError(`${where}: pass the user, such as { id: 'alice', tenant: 'acme' }.`);
  checkScope({ principal });
}
