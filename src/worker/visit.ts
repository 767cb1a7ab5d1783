// One visit to one piece of work: look at its records, do what is due, and bring the index up to date.
import { entriesOf, erasing, noting, turnAt, type Entry, type Work } from '../jobs/due.js';
import { readJob } from '../jobs/job-records.js';
import { findInStores, onePerStore } from '../manager/owners.js';
import { lockOf } from '../manager/prune-due.js';
import { report, type Runtime } from '../pipeline/call.js';
import { ifFree } from '../store/locks.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease, RecordChange } from '../store/store.js';
import { lookAtEntry } from './entry-task.js';
import { lookAtJob } from './job-task.js';
import { lookAtKey } from './key-task.js';
import type { WorkerSettings } from './options.js';
import { lookAtRequest } from './request-task.js';
import { lookAtRun } from './run-task.js';
import type { Found, Task, Tried } from './task.js';

const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 600_000;
const MOST_DEATHS = 5;
/** Work that has died this often runs apart from other such work, so that it takes none with it. */
const SUSPECT_DEATHS = 2;

/** How a visit ended. A number is the time before which the work needs no other. */
export type Visited = 'worked' | 'cleared' | 'busy' | 'not ours' | number;

/** What the visits of one worker share. */
export interface Visitor {
  readonly settings: WorkerSettings;
  hasSuspect: boolean;
}

/** `indexer` is the manager whose store has the entry. */
export async function visit(visitor: Visitor, indexer: Runtime, entry: Entry): Promise<Visited> {
  const { store } = indexer;
  if (entry.cause === 'started' && !(await ifFree(store, lockOf(entry.work), async () => true)))
    return 'busy';
  // Another worker may have dealt with it since it was listed.
  if ((await store.read(entry.id)) === undefined) return 'cleared';
  const visited = await ifFree(store, turnAt(entry.work), (lease) =>
    new Visit(visitor, indexer, entry.work, lease).make(),
  );
  return visited ?? 'busy';
}

class Visit {
  /** The entries that were due before the work began. Later ones get a visit of their own. */
  #due: Entry[] = [];
  #note: Entry | undefined;

  constructor(
    private readonly visitor: Visitor,
    private readonly indexer: Runtime,
    private readonly work: Work,
    private readonly lease: Lease,
  ) {}

  async make(): Promise<Visited> {
    const entries = await entriesOf(this.indexer.store, this.work);
    const now = Date.now();
    const note = (this.#note = entries.find(({ tries }) => tries));
    const due = (this.#due = entries.filter((entry) => entry !== note && entry.at <= now));
    if (note && note.at > now && !due.some(({ at }) => at > note.tries!.madeAt)) return note.at;
    if (!note && due.length === 0) return 'cleared';
    if (await this.#isStillHappening()) return 'busy';

    const keeper = await this.#keeper();
    const found = await ifFree(keeper.store, lockOf(this.work), (lease) =>
      this.#look(keeper, lease),
    );
    return typeof found === 'object' ? this.#try(found) : (found ?? 'busy');
  }

  /** A pass would only wait for a call that a person has approved, and that is still running. */
  async #isStillHappening(): Promise<boolean> {
    for (const { after } of this.#due)
      if (!after || (await ifFree(this.indexer.store, after, async () => true))) return false;
    return this.#due.length > 0;
  }

  /** A job may be woken from the store of a manager that it hands work to. */
  async #keeper(): Promise<Runtime> {
    const { runtime } = this.visitor.settings;
    const { type, id } = this.work;
    if (type !== 'job' || onePerStore(runtime).length === 1) return this.indexer;
    return (await findInStores(runtime, (store) => readJob(store, id)))?.keeper ?? this.indexer;
  }

  async #look(keeper: Runtime, lease: Lease): Promise<Task | Visited> {
    const { settings } = this.visitor;
    const { type, id } = this.work;
    const look = {
      job: lookAtJob,
      key: lookAtKey,
      run: lookAtRun,
      entry: lookAtEntry,
      request: lookAtRequest,
    }[type];
    const found: Found = await look(settings, keeper, id, this.#due);
    if (found === 'not ours') return found;
    if (found === 'nothing to do') {
      await this.#write(erasing(this.#due), keeper === this.indexer ? lease : undefined);
      return 'cleared';
    }
    const { deaths, failures } = this.#tries(found);
    if (deaths < MOST_DEATHS && failures < found.mostFailures) return found;
    const why =
      deaths < MOST_DEATHS
        ? `a worker has failed at it ${failures} times in a row`
        : `a worker's process has died ${deaths} times while working on it`;
    const advice = await found.giveUp(why, lease);
    this.#report(found, new Error(`No worker will try this again: ${why}. ${advice}`));
    await this.#write(this.#erasingEvents());
    return 'worked';
  }

  async #try(task: Task): Promise<Visited> {
    const { visitor, work } = this;
    const tries = { ...this.#tries(task), progress: task.progress, madeAt: Date.now() };
    const isSuspect = tries.deaths >= SUSPECT_DEATHS;
    if (isSuspect && visitor.hasSuspect) return 'busy';
    if (isSuspect) visitor.hasSuspect = true;
    // It counts as a death until it ends.
    const begun = noting(work, tries.madeAt, { ...tries, deaths: tries.deaths + 1 });
    let tried: Tried;
    try {
      await this.#write([begun]);
      tried = await task.run().catch((error: unknown) => {
        this.#report(task, error);
        return 'try later';
      });
    } finally {
      if (isSuspect) visitor.hasSuspect = false;
    }
    const ended = { ...begun, value: undefined };
    if (tried === 'try later') {
      const now = Date.now();
      const delay = Math.min(FIRST_RETRY_MS * 2 ** tries.failures, LONGEST_RETRY_MS);
      const { ripensAt = 0 } = task;
      const at = Math.min(now + delay, ripensAt > tries.madeAt ? ripensAt : Infinity);
      await this.#write([ended, noting(work, at, { ...tries, failures: tries.failures + 1 })]);
      return at;
    }
    await this.#write([ended, ...(tried === 'done' ? this.#erasingEvents() : [])]);
    if (tried === 'done') return 'worked';
    return tried === 'not ours' ? tried : 'busy';
  }

  #tries({ progress }: Task): { deaths: number; failures: number } {
    const tries = this.#note?.tries;
    return tries?.progress === progress ? tries : { deaths: 0, failures: 0 };
  }

  /** The other entries belong to whoever holds the work's lock. */
  #erasingEvents(): RecordChange[] {
    return erasing(this.#due.filter(({ cause }) => cause === 'event' || cause === 'late'));
  }

  /** The first write of a visit also erases the note of the one before. */
  async #write(changes: readonly RecordChange[], lease?: Lease): Promise<void> {
    const all = [...erasing(this.#note ? [this.#note] : []), ...changes];
    this.#note = undefined;
    await saveOrThrow(this.indexer.store, all, lease ? [this.lease, lease] : [this.lease]);
  }

  #report({ name, session }: Task, error: unknown): void {
    report({ batch: { runtime: this.visitor.settings.runtime }, id: '', name, session }, error);
  }
}
