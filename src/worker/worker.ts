// A small loop over the index of due work (jobs/due.ts). visit.ts deals with each entry.
import { ConfigError } from '../core/errors.js';
import { entriesBetween, PAGE, type Entry } from '../jobs/due.js';
import { flushAudit } from '../manager/audit.js';
import { managersOf, onePerStore } from '../manager/owners.js';
import { report, type Runtime } from '../pipeline/call.js';
import { readOptions, type WorkerOptions, type WorkerSettings } from './options.js';
import { PutOff } from './put-off.js';
import { visit, type Visited, type Visitor } from './visit.js';

const POLL_MS = 1000;
/** Work that has ended may have made more work due. */
const AFTER_WORK_MS = 50;
const LONGEST_OUTAGE_WAIT_MS = 8000;
/** How far back a search of recent entries goes, for slow writes and clocks that differ. */
const RECENT_MS = 5000;
/** Each page of entries that the worker had to pass over puts its next whole search off by this much. */
const PER_PAGE_MS = 2000;
/** `runDue` must end, even beside work that is always due again. */
const MOST_ROUNDS = 20;

/** Goes on with stored work that no request is waiting for. */
export interface Worker {
  /** Looks for due work about once a second, until `close`. It keeps the process alive. */
  start(): void;
  /** Does what is due now, and what that makes due. It rejects only if the store can't be searched. */
  runDue(): Promise<void>;
  /** Takes no more work, and waits for the work under way. The manager and its store stay open. */
  close(): Promise<void>;
}

/** Makes a worker, which resumes jobs and runs, and reconciles unknown keys. Any number may share a store. */
export function createWorker(options: WorkerOptions): Worker {
  const loop = new WorkerLoop(readOptions(options));
  return { start: () => loop.start(), runDue: () => loop.runDue(), close: () => loop.close() };
}

class WorkerLoop implements Visitor {
  hasSuspect = false;
  readonly #putOff = new PutOff();
  /** By the work's group in the index. None rejects. */
  readonly #visits = new Map<string, Promise<Visited | 'failed'>>();
  readonly #searches = new Set<Promise<unknown>>();
  readonly #awaitingRoom: (() => void)[] = [];
  #polling: Promise<void> | undefined;
  #wake: ((inMs: number) => void) | undefined;
  #hasWorked = false;
  #isClosed = false;

  constructor(readonly settings: WorkerSettings) {}

  start(): void {
    this.#checkOpen('start');
    this.#polling ??= this.#poll();
  }

  async runDue(): Promise<void> {
    this.#checkOpen('runDue');
    const rounds = this.#runRounds();
    this.#searches.add(rounds);
    await rounds.finally(() => this.#searches.delete(rounds));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#wake?.(0);
    await Promise.allSettled([this.#polling, ...this.#searches]);
    await Promise.all(this.#visits.values());
  }

  get #isOver(): boolean {
    return this.#isClosed || this.settings.runtime.activity.isClosing;
  }

  #checkOpen(method: string): void {
    if (this.#isOver)
      throw new ConfigError(
        `Worker.${method}: ${this.#isClosed ? 'the worker' : 'its manager'} is closed.`,
      );
  }

  async #runRounds(): Promise<void> {
    for (let round = 0; round < MOST_ROUNDS && !this.#isOver; round++) {
      const visits: Promise<unknown>[] = [];
      await flushAudit(this.settings.runtime);
      try {
        await this.#search(0, async (indexer, entry) => {
          visits.push((await this.#begin(indexer, entry)).visited);
        });
      } finally {
        await Promise.all(visits);
      }
      if (!(await Promise.all(visits)).includes('worked')) return;
    }
  }

  async #poll(): Promise<void> {
    const unsubscribe = this.settings.runtime.registry.onChange(() => this.#putOff.clear());
    let [searchedAt, wholeAt, outages] = [0, 0, 0];
    while (!this.#isOver) {
      const beganAt = Date.now();
      const isWhole = beganAt >= wholeAt;
      const listed = new Set<string>();
      let taken = 0;
      try {
        const count = await this.#search(
          isWhole ? 0 : searchedAt - RECENT_MS,
          async (indexer, entry) => {
            listed.add(entry.id.key);
            if (this.#putOff.has(entry) || this.#visits.has(entry.id.group)) return;
            // Most work that has started ends before the next search.
            if (searchedAt > 0 && this.#putOff.ifJustStarted(entry)) return;
            taken++;
            await this.#begin(indexer, entry);
          },
        );
        if (isWhole) {
          this.#putOff.keepOnly(listed);
          wholeAt = beganAt + Math.floor((count - taken) / PAGE) * PER_PAGE_MS;
        }
        [searchedAt, outages] = [beganAt, 0];
      } catch (error) {
        if (outages++ === 0) this.#report(error);
      }
      await this.#rest(Math.min(POLL_MS * 2 ** Math.max(outages - 1, 0), LONGEST_OUTAGE_WAIT_MS));
    }
    unsubscribe();
  }

  /** Passes on each entry from that time until now that this worker may be able to take. Returns how many it listed. */
  async #search(
    from: number,
    take: (indexer: Runtime, entry: Entry) => Promise<void>,
  ): Promise<number> {
    const { runtime, agent } = this.settings;
    const managers = managersOf(runtime);
    const mayTake = ({ work: { type, tool } }: Entry): boolean =>
      type === 'run' ? !!agent : !tool || managers.some(({ registry }) => registry.get(tool));
    let count = 0;
    for (const indexer of onePerStore(runtime)) {
      for await (const page of entriesBetween(indexer.store, from, Date.now())) {
        count += page.length;
        for (const entry of page) {
          if (this.#isOver) return count;
          if (mayTake(entry)) await take(indexer, entry);
        }
      }
    }
    return count;
  }

  /** Waits for room, and starts a visit, unless one to that work is under way. */
  async #begin(indexer: Runtime, entry: Entry): Promise<{ visited: Promise<unknown> }> {
    const { group } = entry.id;
    while (this.#visits.size >= this.settings.concurrency && !this.#visits.has(group))
      await new Promise<void>((resolve) => this.#awaitingRoom.push(resolve));
    if (!this.#visits.has(group) && !this.#isOver)
      this.#visits.set(group, this.#visit(indexer, entry));
    return { visited: this.#visits.get(group) ?? Promise.resolve() };
  }

  async #visit(indexer: Runtime, entry: Entry): Promise<Visited | 'failed'> {
    const visited = await visit(this, indexer, entry).catch((error: unknown) => {
      this.#report(error);
      return 'failed' as const;
    });
    this.#putOff.add(entry, visited);
    this.#visits.delete(entry.id.group);
    for (const resolve of this.#awaitingRoom.splice(0)) resolve();
    if (visited === 'worked' && !this.#hasWorked) {
      this.#hasWorked = true;
      this.#wake?.(AFTER_WORK_MS);
    }
    return visited;
  }

  async #rest(ms: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = (inMs) => {
        clearTimeout(timer);
        if (this.#isClosed) resolve();
        else timer = setTimeout(resolve, inMs);
      };
      this.#wake(this.#hasWorked ? AFTER_WORK_MS : ms);
    });
    this.#wake = undefined;
    this.#hasWorked = false;
  }

  #report(error: unknown): void {
    report({ batch: this.settings, id: '', name: 'worker', session: '' }, error);
  }
}
