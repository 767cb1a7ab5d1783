// Ending a run for good, from any process.
import { ConfigError, messageOf } from '../core/errors.js';
import { sessionGroup, type Scope } from '../core/scope.js';
import { warn } from '../core/warn.js';
import { internalsOf } from '../manager/internals.js';
import { checkCallOptions } from '../pipeline/batch.js';
import { Deadlock } from '../store/locks.js';
import type { Store } from '../store/store.js';
import { abandonCalls } from './decisions.js';
import { CANCELLED } from './loop.js';
import type { Settings } from './options.js';
import { RunStoppedError, type AgentEvent, type RunOptions } from './run.js';
import { withConversation, type RunContext } from './run-context.js';
import { requestStop, StopWatch, wasAskedToStop } from './stop-watch.js';
import { countTurns, readByKey, readTurns } from './stored/read-turns.js';
import { CUT_KEY, type Cut } from './stored/records.js';
import { askedSteps, type Turn } from './turn.js';
import { hasEnded } from './turn-end.js';

/** Long enough for a live run to notice, and short enough for a request to wait. */
const WAIT_MS = 2000;

/** Stores the stop, and gives whether the run ended within `WAIT_MS`. If not, ending it goes on. */
export async function stopSession(
  settings: Settings,
  options: Pick<RunOptions, 'principal' | 'locals'> & { session: string },
): Promise<boolean> {
  checkCallOptions(options);
  const { session, principal, locals } = options;
  const { store, limits, activity } = internalsOf(settings.tools).runtime;
  if (activity.closed) throw new ConfigError('Agent: its manager is closed.');
  const group = sessionGroup(options);
  const turn = await readLatestTurn(store, group);
  // A scheduler, such as Temporal, ends its own runs. And what `append` added has no run yet.
  const hasRun = turn && turn.runId === undefined && !(turn.appended && turn.steps.length === 0);
  await requestStop(store, group, hasRun && !(await hasEnded(turn, limits)) ? turn : undefined);

  const end = async (context: RunContext): Promise<boolean> => {
    await endIfAsked(context);
    const latest = context.conversation.turns.at(-1);
    return latest?.runId === undefined || hasEnded(latest, limits);
  };
  const ended = withConversation(settings, session, { principal, locals }, end).catch(
    (error: unknown) => {
      // A run's own tool can't wait for it. The run ends by itself.
      if (!(error instanceof Deadlock))
        warn(`Agent.stop: ending the run failed: ${messageOf(error)}`);
      return false;
    },
  );
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => (timer = setTimeout(resolve, WAIT_MS, false)));
  return Promise.race([ended, late]).finally(() => clearTimeout(timer));
}

/** As `withConversation`, and ends the turn if the run watches for a stop and sees one. */
export function withStoppableRun<T>(
  settings: Settings,
  session: string,
  options: RunOptions,
  work: (context: RunContext) => Promise<T>,
): Promise<T> {
  const run = async (context: RunContext): Promise<T> => {
    const { conversation, signal } = context;
    const shown = { step: 0, text: '' };
    const emit = (event: AgentEvent): void => {
      if (event.type === 'step') shown.step = event.step;
      if (event.type === 'step' || event.type === 'discarded') shown.text = '';
      if (event.type === 'text') shown.text += event.text;
      context.emit(event);
    };
    if (options.stoppable) await watchForStop(context);
    try {
      return await work({ ...context, emit });
    } catch (error) {
      if (!(signal.reason instanceof RunStoppedError) || conversation.isLost()) throw error;
      const turn = conversation.turns.at(-1);
      if (turn && !(await hasEnded(turn, context.runtime.limits)))
        await endTurn(context, turn, shown.step > askedSteps(turn).length ? shown.text : '');
      throw signal.reason;
    }
  };
  return withConversation(settings, session, options, run);
}

/** Heeds the stop that is stored for the last turn, and any that follows. */
export async function watchForStop(context: RunContext): Promise<void> {
  await context.stopWatch.start();
  await endIfAsked(context);
}

/** A stopped run never goes on. Only a job that is still being undone gets further. */
export async function refuseIfStopped(context: RunContext, turn: Turn): Promise<void> {
  if (!turn.stopped) return;
  await abandonCalls(context, turn, CANCELLED);
  throw new RunStoppedError();
}

export async function untilStopped<T>(
  settings: Settings,
  scope: Scope,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { store } = internalsOf(settings.tools).runtime;
  const group = sessionGroup(scope);
  const controller = new AbortController();
  const watch = new StopWatch(store, group, controller);
  try {
    await watch.start();
    const turn = await readLatestTurn(store, group);
    if (turn && (turn.stopped || (await wasAskedToStop(store, group, turn))))
      throw new RunStoppedError();
    return await work(controller.signal);
  } finally {
    watch.end();
  }
}

async function endIfAsked(context: RunContext): Promise<void> {
  const { conversation, runtime } = context;
  const turn = conversation.turns.at(-1);
  if (!turn || (await hasEnded(turn, runtime.limits))) return;
  if (await wasAskedToStop(runtime.store, conversation.group, turn))
    await endTurn(context, turn, '');
}

/** `text` is what was shown of a reply that never came whole. */
async function endTurn(context: RunContext, turn: Turn, text: string): Promise<void> {
  await abandonCalls(context, turn, CANCELLED);
  turn.stopped = text.trim() ? { text } : {};
  await context.conversation.saveTurn(turn);
}

/** It takes no lock. */
async function readLatestTurn(store: Store, group: string): Promise<Turn | undefined> {
  const read = readByKey(store, group);
  const [cut] = await read<Cut>([CUT_KEY]);
  const count = await countTurns(read, cut?.from ?? 0);
  return count > 0 ? (await readTurns(read, count - 1, count))[0] : undefined;
}
