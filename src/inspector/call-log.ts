import type { Scope } from '../index.js';
import { callerOf } from './callers.js';
import type { CallView, StatusView } from './page/protocol.js';
import { Row } from './row.js';

const KEPT_ROWS = 200;

/** The timeline: what the page has started, and how each went. */
export class CallLog {
  readonly #rows: Row[] = [];
  #revision = 0;
  #lastId = 0;

  /** Adds a row for something that starts now, and that `controller` stops. */
  open(
    start: Pick<CallView, 'tool' | 'arguments' | 'state' | 'step' | 'jobAction'>,
    scope: Scope,
    controller: AbortController,
  ): Row {
    const view: CallView = {
      ...start,
      id: ++this.#lastId,
      revision: ++this.#revision,
      caller: callerOf(scope),
      startedAt: Date.now(),
      attempts: [],
    };
    const row = new Row(
      view,
      () => controller.abort(),
      () => ++this.#revision,
    );
    this.#rows.push(row);
    while (this.#rows.length > KEPT_ROWS && this.#rows[0]!.view.outcome) this.#rows.shift();
    return row;
  }

  /** Whether a job has run here, at the page's request. */
  hasRun(jobId: string): boolean {
    return this.#rows.some(({ view }) => view.outcome?.jobId === jobId);
  }

  /** Whether something that the page started in this session is still running. */
  isBusy(scope: Scope): boolean {
    const { session, user, tenant } = callerOf(scope);
    return this.#rows.some(
      ({ view: { outcome, caller } }) =>
        !outcome && caller.session === session && caller.user === user && caller.tenant === tenant,
    );
  }

  cancel(id: number): void {
    this.#rows.find(({ view }) => view.id === id && !view.outcome)?.cancel();
  }

  cancelAll(): void {
    for (const row of this.#rows) row.cancel();
  }

  since(revision: number): Pick<StatusView, 'calls' | 'oldestCall'> {
    const calls = this.#rows.map(({ view }) => view).filter((view) => view.revision > revision);
    return { calls, oldestCall: this.#rows[0]?.view.id ?? 0 };
  }
}
