// The calls that the page knows of, which one is chosen, and the requests that start them.
import { remember } from '../../ui/memory.js';
import { announce } from '../../ui/parts.js';
import { reasonOf } from '../../ui/wording.js';
import { ask, NoAnswer } from './api.js';
import { byId } from './navigation.js';
import type { CallView, StatusView } from './protocol.js';
import { state, update } from './state.js';
import { titleOf, verdict } from './wording.js';

const LOST = {
  code: 'NO_ANSWER',
  success: false,
  content: '',
  repairs: [],
  message: 'The inspector stopped answering during this call. It may or may not have taken effect.',
};

const awaited = new Map<number, (call: CallView) => void>();

export function chosenCall(): CallView | undefined {
  const { calls, chosen } = state;
  return chosen === 'newest' ? calls.at(-1) : calls.find(({ id }) => id === chosen);
}

export function choose(chosen: typeof state.chosen): void {
  remember('call', typeof chosen === 'number' ? chosen : undefined);
  update({ chosen });
}

/** Chooses, and brings the result into view. */
export function turnTo(chosen: typeof state.chosen): void {
  choose(chosen);
  queueMicrotask(() => byId('call').querySelector('.row')?.scrollIntoView({ block: 'nearest' }));
}

/** Asks the server to act. A failure takes the place of the result, in view. */
export async function send<Reply>(action: string, body: object): Promise<Reply | undefined> {
  try {
    return await ask<Reply>(action, body);
  } catch (error) {
    const label = error instanceof NoAnswer ? 'No answer' : 'Refused';
    turnTo({ label, tone: 'bad', detail: reasonOf(error) });
    return undefined;
  } finally {
    state.wake();
  }
}

/** Asks the server to start a call, and turns to it. It returns the call's id. */
export async function start(action: string, body: object): Promise<number | undefined> {
  choose({ label: 'Sending', tone: 'busy' });
  const { started } = (await send<{ started: number }>(action, body)) ?? {};
  if (started !== undefined) turnTo(started);
  return started;
}

export function ended(id: number): Promise<CallView> {
  const call = state.calls.find((one) => one.id === id);
  return call?.outcome ? Promise.resolve(call) : new Promise((end) => awaited.set(id, end));
}

export function takeCalls({ calls, oldestCall }: Pick<StatusView, 'calls' | 'oldestCall'>): void {
  const all = new Map([...state.calls, ...calls].map((call) => [call.id, call]));
  update({ calls: [...all.values()].filter(({ id }) => id >= oldestCall) });
  for (const call of calls.filter(({ outcome }) => outcome)) {
    awaited.get(call.id)?.(call);
    awaited.delete(call.id);
    if (call === chosenCall()) announce(`${titleOf(call)}: ${verdict(call).label}`);
  }
}

/** With no server to ask, a call must not look as if it were still running. */
export function loseRunning(): void {
  const calls = state.calls
    .filter(({ outcome }) => !outcome)
    .map((call) => ({ ...call, outcome: { ...LOST, durationMs: Date.now() - call.startedAt } }));
  takeCalls({ calls, oldestCall: 0 });
}
