import { AsyncResource } from 'node:async_hooks';
import { filterFor } from '../catalogue/access.js';
import { onAbort } from '../core/abort.js';
import { ConfigError } from '../core/errors.js';
import { guarded } from '../core/listeners.js';
import { type Scope, sessionGroup, checkScope } from '../core/scope.js';
import { internalsOf } from '../manager/internals.js';
import { withLock } from '../store/locks.js';
import type { Lease } from '../store/store.js';
import { Conversation } from './conversation.js';
import type { Settings } from './options.js';
import type { AgentEvent, RunOptions } from './run.js';

/** What the parts of the loop share while they hold a conversation. */
export interface RunContext {
  readonly settings: Settings;
  readonly conversation: Conversation;
  /** The conversation's lock. */
  readonly lease: Lease;
  readonly scope: Scope & { session: string };
  readonly only: readonly string[] | undefined;
  /** Aborts when the caller cancels, or the conversation's lease is lost. */
  readonly signal: AbortSignal;
  readonly emit: (event: AgentEvent) => void;
}

/** Runs `work` on a session's conversation, once no other run has it. */
export async function withConversation<T>(
  settings: Settings,
  session: string,
  options: RunOptions,
  work: (context: RunContext) => Promise<T>,
): Promise<T> {
  checkScope(options);
  const { principal, only, signal, onEvent } = options;
  // A bad glob is refused here, before the message is stored.
  filterFor(only);
  if (signal !== undefined && typeof signal?.throwIfAborted !== 'function') {
    throw new ConfigError(
      "Agent: `signal` must be an AbortSignal, such as a controller's `.signal`.",
    );
  }
  signal?.throwIfAborted();
  const { store } = internalsOf(settings.tools);
  const scope = { session, principal };
  const group = sessionGroup(scope);
  const emit = onEvent ? emitterFor(onEvent) : () => {};
  const controller = new AbortController();
  const stopWatching = signal && onAbort(signal, () => controller.abort(signal.reason));
  const onLost = (): void =>
    controller.abort(
      new Error(`The run lost its lock on session "${session}". Call resume to go on.`),
    );
  try {
    return await withLock(
      store,
      { kind: 'conversation', group, key: '' },
      async (lease) => {
        const conversation = await Conversation.open(store, group, lease);
        return work({
          settings,
          conversation,
          lease,
          scope,
          only,
          signal: controller.signal,
          emit,
        });
      },
      { signal: controller.signal, onLost },
    );
  } finally {
    stopWatching?.();
  }
}

function emitterFor(listener: (event: AgentEvent) => unknown): RunContext['emit'] {
  // In the caller's async context, a listener that starts another run queues behind this one,
  // and isn't taken for this run waiting on itself.
  const caller = new AsyncResource('decotool.onEvent');
  return (event) => guarded(() => caller.runInAsyncScope(listener, undefined, event), report);
}

function report(error: unknown): void {
  console.error("decotool: an agent's onEvent listener failed.", error);
}
