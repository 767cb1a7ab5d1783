// The calls that the page knows of, which one is chosen, and the requests that start them.
import { ask, NoAnswer, reasonOf } from './api.js';
import { type CallActions, showCall, showRequest } from './call-panel.js';
import { announce, byId } from './dom.js';
import { remember } from './memory.js';
import type { CallView, StatusView } from './protocol.js';
import { showTimeline } from './timeline.js';
import { showIssues } from './tool-panel.js';
import { titleOf, verdict } from './wording.js';

const LOST = {
  code: 'NO_ANSWER',
  success: false,
  content: '',
  repairs: [],
  message: 'The inspector stopped answering during this call. It may or may not have taken effect.',
};

export class Calls {
  /** The latest change that the page has heard of. */
  revision = 0;
  readonly #all = new Map<number, CallView>();
  readonly #awaited = new Map<number, (call: CallView) => void>();
  readonly #actions: CallActions;
  readonly #wake: () => void;
  /** `newest` follows whatever comes, and `none` leaves the pane to a request that started nothing. */
  #chosen: number | 'newest' | 'none' = 'newest';

  constructor(actions: Omit<CallActions, 'cancel'>, wake: () => void) {
    this.#actions = { ...actions, cancel: ({ id }) => void this.send('cancel', { id }) };
    this.#wake = wake;
  }

  get chosen(): CallView | undefined {
    if (typeof this.#chosen === 'number') return this.#all.get(this.#chosen);
    return this.#chosen === 'newest' ? [...this.#all.values()].at(-1) : undefined;
  }

  get isRunning(): boolean {
    return [...this.#all.values()].some(({ outcome }) => !outcome);
  }

  /** Asks the server to act. A failure takes the place of the result, in view. */
  async send<Reply>(action: string, body: object): Promise<Reply | undefined> {
    try {
      return await ask<Reply>(action, body);
    } catch (error) {
      this.choose('none');
      showRequest(error instanceof NoAnswer ? 'No answer' : 'Refused', 'bad', reasonOf(error));
      bringResultIntoView();
      return undefined;
    } finally {
      this.#wake();
    }
  }

  /** Asks the server to start a call, and turns to it. It gives the call's id. */
  async start(action: string, body: object): Promise<number | undefined> {
    this.choose('none');
    showRequest('Sending', 'busy');
    const { started } = (await this.send<{ started: number }>(action, body)) ?? {};
    if (started === undefined) return undefined;
    this.choose(started);
    bringResultIntoView();
    return started;
  }

  ended(id: number): Promise<CallView> {
    const call = this.#all.get(id);
    return call?.outcome ? Promise.resolve(call) : new Promise((end) => this.#awaited.set(id, end));
  }

  choose(which: number | 'newest' | 'none'): void {
    this.#chosen = which;
    remember('call', typeof which === 'number' ? which : undefined);
    this.#draw(true);
  }

  take({ calls: changed, oldestCall }: Pick<StatusView, 'calls' | 'oldestCall'>): void {
    for (const id of this.#all.keys()) if (id < oldestCall) this.#all.delete(id);
    for (const call of changed) {
      this.#all.set(call.id, call);
      this.revision = Math.max(this.revision, call.revision);
      if (!call.outcome) continue;
      this.#awaited.get(call.id)?.(call);
      this.#awaited.delete(call.id);
    }
    const chosen = changed.find((call) => call === this.chosen);
    if (changed.length > 0) this.#draw(chosen !== undefined);
    if (chosen?.outcome) announce(`${titleOf(chosen)}: ${verdict(chosen).label}`);
  }

  /** With no server to ask, a call must not look as if it were still running. */
  loseRunning(): void {
    const calls = [...this.#all.values()]
      .filter(({ outcome }) => !outcome)
      .map((call) => ({ ...call, outcome: { ...LOST, durationMs: Date.now() - call.startedAt } }));
    this.take({ calls, oldestCall: 0 });
    // If the server comes back, it tells how they went.
    this.revision = 0;
  }

  #draw(withResult: boolean): void {
    const { chosen } = this;
    showTimeline([...this.#all.values()], chosen?.id, (id) => {
      this.choose(id);
      bringResultIntoView();
    });
    if (!withResult || !(chosen || this.#chosen === 'newest')) return;
    showCall(chosen, this.#actions);
    showIssues(chosen);
  }
}

function bringResultIntoView(): void {
  byId('call').querySelector('.row')?.scrollIntoView({ block: 'nearest' });
}
