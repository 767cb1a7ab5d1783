import type { ToolContext } from './context.js';
import type { Awaitable } from './types.js';

/** What a tool does to the world outside its state. */
export type Effect = 'read' | 'idempotent' | 'write';

/** Exponential backoff, with up to 25% added jitter. */
export interface RetryOptions {
  /** How many more attempts may follow the first. Default: 3. */
  retries?: number;
  /** The wait before the first retry. Each later wait doubles. Default: 1000. */
  baseDelayMs?: number;
}

/** The policy of a toolset or a manager. The nearest setting wins. */
export interface SharedPolicy<Args = Record<string, unknown>> {
  /** Decides what is safe to retry, and feeds MCP's hints. Default: `'write'`. */
  effect?: Effect | undefined;
  /** The time for each attempt. It holds even if the tool ignores its signal. Default: 60,000. */
  timeoutMs?: number | undefined;
  /**
   * Retries `RATE_LIMITED`, `SERVICE_UNAVAILABLE` and `TIMEOUT`. Default: on, except for `write`.
   * On a `write` tool it promises that the first two are thrown before any effect.
   */
  retry?: boolean | RetryOptions | undefined;
  /** The principal needs one of these roles to see or call the tool. Default: anyone may. */
  roles?: readonly string[] | undefined;
  /** Whether a person decides before the tool runs. Default: `false`. */
  approval?: boolean | ((args: Args, context: ToolContext) => Awaitable<boolean>) | undefined;
}

/** The policy of one tool. */
export interface Policy<Args = Record<string, unknown>> extends SharedPolicy<Args> {
  /** Gives a business key, such as an order id. The tool runs at most once per tenant and key. */
  once?: ((args: Args, context: ToolContext) => Awaitable<string>) | undefined;
}
