import type { Scope } from '../../../core/scope.js';

/** What a server takes on either transport. */
export interface McpServeOptions extends Scope {
  /** The name that clients show for the server. Default: `'decotool'`. */
  name?: string | undefined;
  /** Advice on using the tools, which a client may give to its model. */
  instructions?: string | undefined;
  /** Name globs. Other tools aren't listed and can't be called. */
  only?: readonly string[] | undefined;
  /**
   * Lets the client's own user decide approvals, in a prompt that the client shows. Leave it off
   * where someone else must approve. Default: `false`.
   *
   * An answer counts only from the user who was asked, in the same session, and the first is final.
   */
  askUser?: boolean | undefined;
}

export const SERVE_KEYS = ['name', 'instructions', 'only', 'askUser', 'session', 'principal'];
