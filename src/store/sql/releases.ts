import { patienceFor, RETRY_MS, type Tables } from './tables.js';

/** How long rows that no longer lock anything may wait, so that many are deleted together. */
const SWEEP_MS = 2000;

/** Gives up lock rows, and keeps trying for as long as their leases could last. */
export class Releases {
  readonly #tables: Tables;
  readonly #leaseMs: number;
  /** By token, when its lease is surely over. */
  readonly #pending = new Map<string, number>();
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Infinity;
  #closed = false;

  constructor(tables: Tables, leaseMs: number) {
    this.#tables = tables;
    this.#leaseMs = leaseMs;
  }

  /** Waits for the first try only. */
  now(tokens: readonly string[]): Promise<void> {
    return this.#send(tokens).catch(() => this.soon(tokens));
  }

  soon(tokens: readonly string[]): void {
    this.#add(tokens, RETRY_MS);
  }

  whenConvenient(tokens: readonly string[]): void {
    this.#add(tokens, SWEEP_MS);
  }

  /** Makes a last try. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#flush();
  }

  #send(tokens: readonly string[]): Promise<void> {
    return this.#tables.release(tokens, patienceFor(this.#leaseMs));
  }

  #add(tokens: readonly string[], delayMs: number): void {
    for (const token of tokens) this.#pending.set(token, performance.now() + this.#leaseMs);
    this.#schedule(delayMs);
  }

  #schedule(delayMs: number): void {
    const dueAt = performance.now() + delayMs;
    if (this.#closed || dueAt >= this.#dueAt) return;
    clearTimeout(this.#timer);
    this.#dueAt = dueAt;
    this.#timer = setTimeout(() => void this.#flush(), delayMs).unref();
  }

  async #flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#dueAt = Infinity;
    const due = [...this.#pending];
    if (due.length === 0) return;
    try {
      await this.#send(due.map(([token]) => token));
      for (const [token] of due) this.#pending.delete(token);
    } catch {
      for (const [token, overAt] of due)
        if (overAt < performance.now()) this.#pending.delete(token);
      this.#schedule(RETRY_MS);
    }
  }
}
