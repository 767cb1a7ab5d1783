// A worker erases the entries that it has dealt with. Where none runs, `prune` does.
import { readEntry } from '../audit/entries.js';
import { LATEST_DATE } from '../core/limits.js';
import { findRequest } from '../effects/approval-records.js';
import { claimId, readKey } from '../effects/once-records.js';
import {
  dueGroup,
  entriesBetween,
  erasing,
  mayBeElsewhere,
  runMarkId,
  type Entry,
  type Work,
} from '../jobs/due.js';
import { isOpen, jobLock, readJob } from '../jobs/job-records.js';
import type { Runtime } from '../pipeline/call.js';
import { ifFree } from '../store/locks.js';
import type { RecordId } from '../store/store.js';
import { findInStores } from './owners.js';

/** The lock that a process holds while it is at the work. */
export function lockOf(work: Work): RecordId {
  const { type, id } = work;
  if (type === 'run') return { kind: 'conversation', group: id, key: '' };
  if (type === 'entry' || type === 'request') return claimId(dueGroup(work));
  return type === 'job' ? jobLock(id) : claimId(id);
}

export async function pruneDue(runtime: Runtime): Promise<void> {
  const { store } = runtime;
  for await (const page of entriesBetween(store, 0, LATEST_DATE)) {
    // A job erases its own timer, and there may be very many.
    const doubtful = page.filter(({ work, cause }) => work.type !== 'job' || cause !== 'timer');
    const gone = await Promise.all(doubtful.map((entry) => isGone(runtime, entry)));
    const stale = doubtful.filter((_, index) => gone[index]);
    const events = stale.filter(({ cause }) => cause !== 'started');
    if (events.length > 0) await store.write(erasing(events), []);
    for (const entry of stale) if (entry.cause === 'started') await eraseStart(runtime, entry);
  }
}

/** The same work may start again, with the same entry. */
async function eraseStart(runtime: Runtime, entry: Entry): Promise<void> {
  await ifFree(runtime.store, lockOf(entry.work), async (lease) => {
    if (await isGone(runtime, entry)) await runtime.store.write(erasing([entry]), [lease]);
  });
}

async function isGone(runtime: Runtime, entry: Entry): Promise<boolean> {
  const { type, id } = entry.work;
  if (type === 'run') return (await runtime.store.read(runMarkId(id))) === undefined;
  if (type === 'request') {
    const found = await findRequest(runtime.store, id);
    return !found || !!found.decision;
  }
  if (type === 'entry') return !(await readEntry(runtime.store, id));
  if (type === 'key') return !(await readKey(runtime.store, id)).claim;
  const job = await findInStores(runtime, (store) => readJob(store, id));
  return job ? !isOpen(job.found) : !mayBeElsewhere(entry);
}
