// The few threads that all scripts share. A script holds one only for a turn, and never while it
// waits for a tool, so scripts can't wait for each other's threads in a circle.
//
// A script's memory stays in the thread of its last turn. If that thread is ended, or another script
// holds it up, the script is run again elsewhere from the results that it has had.
import { clearInterval, setImmediate, setInterval } from 'node:timers';
import { Worker } from 'node:worker_threads';
import type { Delivery, Engine, Report, Start, Turn } from './messages.js';
import { overTime } from './messages.js';
import { SOURCE } from './thread-source.js';

const MOST_THREADS = 4;
const LOOK_MS = 100;
/** A turn that takes longer holds its thread up. */
const SLOW_MS = 200;
/** QuickJS can't interrupt a slow built-in, so the thread is ended this long after the limit. */
const GRACE_MS = 400;
const IDLE_MS = 30_000;
/** A replayed turn has ended in time before, perhaps on a machine this many times as fast. */
const REPLAY_ALLOWANCE = 20;

interface Running {
  readonly script: number;
  readonly resolve: (report: Report | undefined) => void;
  readonly reject: (error: unknown) => void;
  endsAfterMs: number;
}

const threads = new Set<Thread>();
/** The scripts that wait for a thread. */
const waiting: (() => void)[] = [];
let scripts = 0;

/** One script, for one pass over its job. */
export class Sandbox {
  readonly #id = scripts++;
  readonly #history: Delivery[] = [];
  #home: Thread | undefined;
  #spentMs = 0;
  #calls = 0;
  #isClosed = false;

  constructor(
    private readonly engine: Engine,
    private readonly start: Start,
  ) {}

  /** Gives the script results, one at a time. A replayed turn isn't counted against `cpuMs`. */
  async run(news: readonly Delivery[], isReplay: boolean): Promise<Report> {
    for (const delivery of news) this.#history.push(delivery);
    let thread: Thread | undefined;
    while (!this.#isClosed && !(thread = threadFor(this.#home, this.engine)))
      await new Promise<void>((resolve) => waiting.push(resolve));
    if (!thread) return new Promise(() => {});

    const isNew = thread !== this.#home;
    if (isNew) {
      this.#home?.drop(this.#id);
      [this.#home, this.#spentMs] = [thread, 0];
    }
    const { limits } = this.start;
    const report = await thread.take({
      script: this.#id,
      start: isNew ? this.start : undefined,
      deliveries: isNew ? this.#history : news,
      budgetMs: isReplay ? REPLAY_ALLOWANCE * limits.cpuMs : limits.cpuMs - this.#spentMs,
    });
    if (!report) return { calls: [], spentMs: 0, end: overTime(limits) };
    if (report.end) this.#home = undefined;
    if (!isReplay) this.#spentMs += report.spentMs;
    // A script that has moved makes its earlier calls again.
    const calls = report.calls.filter(([call]) => call >= this.#calls);
    this.#calls += calls.length;
    return { ...report, calls };
  }

  close(): void {
    this.#isClosed = true;
    this.#home?.drop(this.#id);
  }
}

function threadFor(home: Thread | undefined, engine: Engine): Thread | undefined {
  if (home && threads.has(home) && !home.isSlow) return home.isFree ? home : undefined;
  for (const thread of threads) if (thread.isFree) return thread;
  return threads.size < MOST_THREADS ? new Thread(engine) : undefined;
}

function wakeWaiting(): void {
  for (const wake of waiting.splice(0)) wake();
}

class Thread {
  isSlow = false;
  readonly #worker: Worker;
  #turn: Running | undefined;
  /** When its last turn began or ended. The time that it takes to start is no turn's. */
  #since: number | undefined;
  /** If the host was held up, a report that has come meanwhile is read first. */
  readonly #timer = setInterval(() => setImmediate(() => this.#look()), LOOK_MS).unref();

  constructor(engine: Engine) {
    this.#worker = new Worker(SOURCE, {
      eval: true,
      workerData: engine,
      // The host's loaders and settings are of no use there.
      execArgv: [],
      env: {},
      resourceLimits: { stackSizeMb: 16 },
    });
    threads.add(this);
    this.#worker.on('message', (message: Report | 'ready') => {
      this.#since = performance.now();
      if (message !== 'ready') this.#finish(message);
    });
    this.#worker.on('error', (error) => {
      this.#turn?.reject(error);
      this.#end();
    });
  }

  get isFree(): boolean {
    return !this.#turn;
  }

  /** There is no report if the turn took too long, and the thread was ended. */
  take(turn: Turn): Promise<Report | undefined> {
    this.#since &&= performance.now();
    this.#worker.ref();
    this.#worker.postMessage(turn);
    return new Promise((resolve, reject) => {
      this.#turn = { script: turn.script, endsAfterMs: turn.budgetMs + GRACE_MS, resolve, reject };
    });
  }

  /** Frees a script's memory, and cuts its turn short. */
  drop(script: number): void {
    if (this.#turn?.script === script) this.#turn.endsAfterMs = SLOW_MS;
    this.#worker.postMessage(script);
  }

  #look(): void {
    const ms = performance.now() - (this.#since ?? Infinity);
    if (ms > (this.#turn?.endsAfterMs ?? IDLE_MS)) return this.#end();
    this.isSlow = !!this.#turn && ms > SLOW_MS;
    if (this.isSlow) wakeWaiting();
  }

  #finish(report?: Report): void {
    wakeWaiting();
    this.#turn?.resolve(report);
    [this.#turn, this.isSlow] = [undefined, false];
    this.#worker.unref();
  }

  #end(): void {
    clearInterval(this.#timer);
    threads.delete(this);
    void this.#worker.terminate();
    this.#finish();
  }
}
