import { AsyncResource } from 'node:async_hooks';
import { filterFor } from '../catalogue/access.js';
import { onAbort } from '../core/abort.js';
import { NO_LOCALS, type Locals } from '../core/context.js';
import { ConfigError } from '../core/errors.js';
import { guarded } from '../core/listeners.js';
import { type Scope, sessionGroup } from '../core/scope.js';
import type { Lineage } from '../effects/lineage.js';
import { BROUGHT_IN, markUntrusted, placeOfConversation } from '../effects/untrusted-mark.js';
import type { Denial } from '../jobs/parent.js';
import { internalsOf } from '../manager/internals.js';
import { checkCallOptions } from '../pipeline/batch.js';
import type { Call, Runtime } from '../pipeline/call.js';
import { bringsUntrusted } from '../pipeline/marks.js';
import { withLock } from '../store/locks.js';
import { namingSession } from '../store/session-names.js';
import { FINAL_ANSWER, finalAnswerFor, type FinalAnswer } from './final-answer.js';
import { observerOf, type AgentObserver } from './observer.js';
import type { Settings } from './options.js';
import type { AgentEvent, RunOptions } from './run.js';
import { StopWatch } from './stop-watch.js';
import { Conversation } from './stored/conversation.js';
import type { Opening } from './turn.js';

/** What a sub-agent's run is given by the call above it. */
interface Within {
  readonly lineage?: Lineage | undefined;
  readonly denials?: readonly Denial[] | undefined;
  readonly above?: Call | undefined;
  /** The caller's, which serves unless the agent has its own. */
  readonly observer?: AgentObserver | undefined;
  /** Set where the run is only read or stopped, which a closed manager allows. */
  readonly isTidying?: boolean | undefined;
  /** Set for a sub-agent's run, which leaves no job behind. */
  readonly isInner?: boolean | undefined;
}

/** What the parts of the loop share while they hold a conversation. */
export interface RunContext extends Within {
  readonly settings: Settings;
  readonly runtime: Runtime;
  readonly conversation: Conversation;
  readonly scope: Scope & { session: string };
  readonly locals: Locals;
  readonly only: readonly string[] | undefined;
  readonly output: FinalAnswer | undefined;
  /** Whether the caller has said that its messages are untrusted. */
  readonly isUntrusted: boolean;
  /** Aborts when the caller cancels, the run is stopped, or the conversation's lease is lost. */
  readonly signal: AbortSignal;
  readonly stopWatch: StopWatch;
  readonly emit: (event: AgentEvent) => void;
}

/** Runs `work` on a session's conversation, once no other run has it. Closing the manager waits for it. */
export async function withConversation<T>(
  settings: Settings,
  session: string,
  options: RunOptions,
  work: (context: RunContext) => Promise<T>,
  { lineage, denials, above, observer, isTidying, isInner }: Within = {},
): Promise<T> {
  checkCallOptions(options);
  const { principal, locals = NO_LOCALS, only, signal, onEvent } = options;
  const { runtime } = internalsOf(settings.tools);
  // A bad glob or schema is refused here, before the message is stored.
  filterFor(only);
  const isUntrusted = bringsUntrusted(runtime, options.source);
  const output = outputFor(runtime, options.output ?? settings.output);
  if (runtime.activity.closed && !isTidying) throw new ConfigError('Agent: its manager is closed.');
  signal?.throwIfAborted();

  const scope = { session, principal };
  const group = sessionGroup(scope);
  const emit = onEvent ? emitterFor(onEvent) : () => {};
  const controller = new AbortController();
  const stopWatching = signal && onAbort(signal, () => controller.abort(signal.reason));
  const stopWatch = new StopWatch(runtime.store, group, controller);
  // A stop also ends the wait for the lock. If this read fails, the run says so once it has the lock.
  if (options.stoppable) stopWatch.start().catch(() => {});
  let lost = false;
  const onLost = (): void => {
    lost = true;
    controller.abort(
      new Error(`The run lost its lock on session "${session}". Call resume to go on.`),
    );
  };
  const running = runtime.activity.begin();
  try {
    return await withLock(
      runtime.store,
      { kind: 'conversation', group, key: '' },
      async (lease) => {
        if (isUntrusted) await markUntrusted(placeOfConversation(runtime.store, scope), BROUGHT_IN);
        const conversation = await Conversation.open(
          {
            store: runtime.store,
            group,
            lease,
            isLost: () => lost,
            naming: namingSession(group, scope),
          },
          settings,
        );
        return work({
          settings,
          runtime,
          conversation,
          scope,
          locals,
          only,
          output,
          lineage,
          denials,
          above,
          isUntrusted,
          isInner,
          observer: observerOf(settings) ?? observer,
          signal: controller.signal,
          stopWatch,
          emit,
        });
      },
      { signal: controller.signal, onLost },
    );
  } finally {
    stopWatching?.();
    stopWatch.end();
    runtime.activity.end(running);
  }
}

export function withSource({ isUntrusted }: RunContext, opening: Opening): Opening {
  return isUntrusted ? { ...opening, source: 'untrusted' } : opening;
}

export function outputFor(
  { registry }: Runtime,
  output: RunOptions['output'],
): FinalAnswer | undefined {
  if (output === undefined) return undefined;
  const taken = registry.get(FINAL_ANSWER);
  if (!taken) return finalAnswerFor(output);
  throw new ConfigError(
    `Agent: \`output\` needs the name ${FINAL_ANSWER}, which ${taken.spec.origin} has. Rename that tool.`,
  );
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
