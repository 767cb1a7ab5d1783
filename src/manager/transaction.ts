import type { ToolResult } from '../core/result.js';
import { sessionGroup } from '../core/scope.js';
import type { Json } from '../core/types.js';
import { CodecError } from '../store/codec.js';
import { Place, SelfDeadlock, withLock } from '../store/locks.js';
import { fromRecord, toRecord } from '../store/records.js';
import { openState, sealState, type WorkingState } from '../store/state-codec.js';
import type { Lease, RecordChange, RecordId } from '../store/store.js';
import { runAttempts, type Locked } from './attempts.js';
import { report, type Call, type ValidCall } from './call.js';
import type { Deadline } from './deadline.js';
import type { OnceKey } from './once.js';
import { isUnrepeatable } from './policy.js';
import { cancelled, failed, outcomeUnknown, storeFailed } from './results.js';

/** A new place in the queue for the state of a call's tool. */
export function placeFor(call: Call, key: string): Place {
  return new Place(call.batch.runtime.store, { kind: 'state', group: sessionGroup(call), key });
}

/** The result for a lock, a read or a write that failed before the tool could start. */
export function blocked(call: Call, error: unknown): ToolResult {
  if (call.signal?.aborted) return cancelled(call);
  if (!(error instanceof SelfDeadlock)) return storeFailed(call, error);
  return failed(call, {
    code: 'STATE_ERROR',
    message:
      `${call.name} was called from inside a tool that holds the same state or once key, so it would ` +
      "wait on itself. It didn't run.",
    suggestion: 'Call the method directly, and pass it the state.',
  });
}

/** A call that holds locks: on its state, its `once` key, or both. It commits only on success. */
export class Transaction implements Locked {
  lost = false;
  crashed = false;
  deadline: Deadline | undefined;
  readonly #call: ValidCall;
  readonly #once: OnceKey | undefined;
  readonly #leases: Lease[] = [];
  #stateId: RecordId | undefined;
  #stored: Json | undefined;
  #working: WorkingState | undefined;
  #sealed: { tree: Json } | { error: unknown } | undefined;

  constructor(call: ValidCall, once: OnceKey | undefined) {
    this.#call = call;
    this.#once = once;
  }

  run(): Promise<ToolResult> {
    const call = this.#call;
    const { state } = call.tool.spec;
    if (!state) return this.#withKey().catch((error: unknown) => blocked(call, error));
    const place = call.reservation?.place ?? placeFor(call, state.key);
    if (call.reservation) call.reservation.place = undefined;
    return place.own(() => this.#withState(place));
  }

  freshState(): object | undefined {
    const { state } = this.#call.tool.spec;
    return state && (this.#working = openState(state, this.#stored)).value;
  }

  seal(): void {
    if (!this.#working) return;
    try {
      this.#sealed = { tree: sealState(this.#working, this.#call.batch.runtime.limits.stateBytes) };
    } catch (error) {
      this.#sealed = { error };
    }
  }

  readonly #onLost = (): void => {
    this.lost = true;
    this.deadline?.interrupt('lease');
  };

  async #withState(place: Place): Promise<ToolResult> {
    const call = this.#call;
    let lease: Lease | undefined;
    try {
      this.#leases.push((lease = await place.acquire(call.signal, this.#onLost)));
      this.#stateId = place.id;
      this.#stored = fromRecord<Json>(await call.batch.runtime.store.read(place.id));
      return await (this.#once ? this.#withKey() : this.#runAndCommit());
    } catch (error) {
      return blocked(call, error);
    } finally {
      await lease?.release();
      place.leave();
    }
  }

  #withKey(): Promise<ToolResult> {
    const once = this.#once!;
    const { batch, signal } = this.#call;
    const claimAndRun = async (lease: Lease): Promise<ToolResult> => {
      this.#leases.push(lease);
      const earlier = await once.answerUnderLock();
      if (earlier) return earlier;
      let isFree = true;
      try {
        await batch.runtime.store.write([once.claiming()], this.#leases);
        const result = await runAttempts(this.#call, this);
        isFree = !result.success && !this.crashed && result.error.code !== 'OUTCOME_UNKNOWN';
        return result.success ? await this.#commit(result) : result;
      } finally {
        if (isFree)
          await batch.runtime.store
            .write([once.freeing()], [lease])
            .catch((error) => report(this.#call, error));
      }
    };
    return withLock(batch.runtime.store, once.claim, claimAndRun, { signal, onLost: this.#onLost });
  }

  async #runAndCommit(): Promise<ToolResult> {
    const result = await runAttempts(this.#call, this);
    return result.success ? await this.#commit(result) : result;
  }

  async #commit(result: ToolResult): Promise<ToolResult> {
    const call = this.#call;
    const { store } = call.batch.runtime;
    const changes: RecordChange[] = this.#once?.settling(result) ?? [];
    if (this.#sealed) {
      if ('error' in this.#sealed)
        return unsaved(call, whyUnstorable(this.#sealed.error), this.#sealed.error);
      const { kind, group, key } = this.#stateId!;
      changes.push({ kind, group, key, value: toRecord(this.#sealed.tree) });
    }
    try {
      await store.write(changes, this.#leases);
      return result;
    } catch (error) {
      if (!isUnrepeatable(call.tool.policy))
        return unsaved(call, 'the store failed, or the lock was lost', error);
      report(call, error);
      return outcomeUnknown(call, "the tool did run, but its result couldn't be recorded", error);
    }
  }
}

function whyUnstorable(error: unknown): string {
  if (!(error instanceof CodecError)) return 'reading it threw an exception';
  return `${error.describe('state')}. State holds plain data, Date, Map, Set and BigInt`;
}

function unsaved(call: ValidCall, why: string, cause: unknown): ToolResult {
  const message = `The tool did run, but its state wasn't saved: ${why}.`;
  report(call, new Error(`${message} (${call.tool.spec.origin})`, { cause }));
  return failed(call, {
    code: 'STATE_ERROR',
    message,
    suggestion: 'Anything that it did outside its state has happened. Check before repeating it.',
    cause,
  });
}
