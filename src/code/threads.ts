// The few threads that all scripts share. A script holds one only for a turn, and never while it
// waits for a tool, so scripts can't wait for each other's threads in a circle.
//
// A script's memory stays in the thread of its last turn. If that thread is ended, or another script
// holds it up, the script is run again elsewhere from the results that it has had.
import { Worker } from 'node:worker_threads';
import {
  overLimit,
  type Delivery,
  type Engine,
  type Report,
  type Start,
  type Turn,
} from './messages.js';
import { SOURCE } from './thread-source.js';

const MOST_THREADS = 4;
/** A turn that takes longer holds its thread up. */
const SLOW_MS = 250;
/** QuickJS can't interrupt a slow built-in, so the thread is ended this long after the limit. */
const GRACE_MS = 500;
const IDLE_MS = 30_000;

interface Request {
  readonly sandbox: Sandbox;
  readonly resolve: (report: Report) => void;
  readonly reject: (error: unknown) => void;
}

const threads = new Set<Thread>();
let queue: Request[] = [];
let scripts = 0;

/** One script, for one pass over its job. */
export class Sandbox {
  readonly id: number = scripts++;
  readonly history: Delivery[] = [];
  /** The thread that holds its memory, and how far it has come there. */
  home: { thread: Thread; delivered: number; spentMs: number } | undefined;
  isClosed = false;
  #calls = 0;

  constructor(
    readonly engine: Engine,
    readonly start: Start,
  ) {}

  /** Gives the script results, one at a time. It never settles once the sandbox is closed. */
  async run(deliveries: readonly Delivery[]): Promise<Report> {
    for (const delivery of deliveries) this.history.push(delivery);
    const report = await new Promise<Report>((resolve, reject) => {
      if (!this.isClosed) queue.push({ sandbox: this, resolve, reject });
      dispatch();
    });
    // A script that has moved makes its earlier calls again.
    const calls = report.calls.filter(([call]) => call >= this.#calls);
    this.#calls += calls.length;
    return { ...report, calls };
  }

  close(): void {
    this.isClosed = true;
    queue = queue.filter(({ sandbox }) => sandbox !== this);
    this.home?.thread.drop(this);
  }
}

function dispatch(): void {
  queue = queue.filter((request) => {
    const thread = threadFor(request.sandbox);
    thread?.take(request);
    return !thread;
  });
}

function threadFor({ home, engine }: Sandbox): Thread | undefined {
  if (home && !home.thread.isSlow) return home.thread.request ? undefined : home.thread;
  for (const thread of threads) if (!thread.request) return thread;
  return threads.size < MOST_THREADS ? new Thread(engine) : undefined;
}

class Thread {
  request: Request | undefined;
  isSlow = false;
  readonly #worker: Worker;
  readonly #residents = new Set<Sandbox>();
  #isReady = false;
  #timer: NodeJS.Timeout | undefined;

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
      if (!threads.has(this)) return;
      if (message !== 'ready') return this.#finish(message);
      this.#isReady = true;
      this.#watch();
    });
    this.#worker.on('error', (error) => this.#end()?.reject(error));
  }

  take(request: Request): void {
    const { sandbox } = (this.request = request);
    const isNew = sandbox.home?.thread !== this;
    if (isNew) {
      sandbox.home?.thread.drop(sandbox);
      sandbox.home = { thread: this, delivered: 0, spentMs: 0 };
      this.#residents.add(sandbox);
    }
    const deliveries = sandbox.history.slice(sandbox.home!.delivered);
    sandbox.home!.delivered = sandbox.history.length;
    this.#worker.ref();
    this.#post({ script: sandbox.id, start: isNew ? sandbox.start : undefined, deliveries });
    if (this.#isReady) this.#watch();
  }

  drop(sandbox: Sandbox): void {
    this.#forget(sandbox);
    if (this.isSlow && this.request?.sandbox === sandbox) this.#end();
    else this.#post(sandbox.id);
  }

  #post(message: Turn | number): void {
    this.#worker.postMessage(message);
  }

  #forget(sandbox: Sandbox): void {
    this.#residents.delete(sandbox);
    sandbox.home = undefined;
  }

  #watch(): void {
    const request = this.request!;
    const { sandbox } = request;
    const { limits } = sandbox.start;
    this.#after(SLOW_MS, () => {
      if (sandbox.isClosed) return void this.#end();
      this.isSlow = true;
      const spentMs = sandbox.home!.spentMs;
      this.#after(limits.cpuMs - spentMs + GRACE_MS - SLOW_MS, () =>
        this.#end()?.resolve({ calls: [], spentMs, end: overLimit('cpuMs', limits) }),
      );
      dispatch();
    });
  }

  #finish(report: Report): void {
    const { sandbox, resolve } = this.request!;
    this.request = undefined;
    this.isSlow = false;
    this.#worker.unref();
    this.#after(IDLE_MS, () => this.#end());
    if (report.end) this.#forget(sandbox);
    else if (sandbox.home) sandbox.home.spentMs = report.spentMs;
    if (!sandbox.isClosed) resolve(report);
    dispatch();
  }

  /** Replaces the thread's one timer. If the host was held up, a report that has come meanwhile wins. */
  #after(ms: number, act: () => unknown): void {
    clearTimeout(this.#timer);
    const timer = setTimeout(() => setImmediate(() => this.#timer === timer && act()), ms);
    this.#timer = timer.unref();
  }

  /** Ends the thread, and returns the request that it was serving. */
  #end(): Request | undefined {
    const { request } = this;
    clearTimeout(this.#timer);
    this.#timer = this.request = undefined;
    for (const sandbox of this.#residents) this.#forget(sandbox);
    threads.delete(this);
    void this.#worker.terminate();
    dispatch();
    return request;
  }
}
