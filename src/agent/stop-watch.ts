// How a stop reaches a run in another process: through one record, which is written without the lock.
import { nodeCrypto } from '../core/crypto.js';
import { fromRecord } from '../store/records.js';
import { saveOrThrow } from '../store/save.js';
import type { RecordId, Store } from '../store/store.js';
import { RunStoppedError } from './run.js';
import { recordOf, STOP_KEY } from './stored/records.js';
import type { Turn } from './turn.js';

const POLL_MS = 250;

/** A session's latest stop. */
interface StopRecord {
  /** Work ends when this changes. So a stop ends all that began before it, and needs no clock to spare the rest. */
  readonly id: string;
  /** The turn that was open. Whoever takes the lock next ends it, should its own process have died. */
  readonly turn?: Pick<Turn, 'index' | 'at'> | undefined;
}

export function requestStop(store: Store, group: string, open: Turn | undefined): Promise<void> {
  const turn = open && { index: open.index, at: open.at ?? 0 };
  const value = recordOf<StopRecord>({ id: nodeCrypto().randomUUID(), turn });
  return saveOrThrow(store, [{ ...stopId(group), value }], []);
}

/** Whether the session's latest stop was meant for this turn. */
export async function wasAskedToStop(store: Store, group: string, turn: Turn): Promise<boolean> {
  const named = (await readStop(store, group))?.turn;
  return named?.index === turn.index && named.at === (turn.at ?? 0);
}

/** Aborts a controller if the session is stopped after `start`. Until then it asks nothing of the store. */
export class StopWatch {
  readonly #read: () => Promise<StopRecord | undefined>;
  readonly #controller: AbortController;
  #before: Promise<StopRecord | undefined> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(store: Store, group: string, controller: AbortController) {
    this.#read = () => readStop(store, group);
    this.#controller = controller;
  }

  /** Rejects if the store couldn't be read, since no stop could then be told from an earlier one. */
  start(): Promise<unknown> {
    if (!this.#before) this.#schedule();
    return (this.#before ??= this.#read());
  }

  /** Looks now, and rejects if the work is to end. */
  async check(): Promise<void> {
    if (!this.#before) return;
    const before = await this.#before;
    const latest = await this.#read();
    if (latest && latest.id !== before?.id) this.#controller.abort(new RunStoppedError());
    this.#controller.signal.throwIfAborted();
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #schedule(): void {
    const poll = async (): Promise<void> => {
      // A read that fails is made again, and the run reports an outage when it next needs the store.
      await this.check().catch(() => {});
      if (this.#timer && !this.#controller.signal.aborted) this.#schedule();
    };
    this.#timer = setTimeout(() => void poll(), POLL_MS).unref();
  }
}

async function readStop(store: Store, group: string): Promise<StopRecord | undefined> {
  return fromRecord<StopRecord>(await store.read(stopId(group)));
}

function stopId(group: string): RecordId {
  return { kind: 'conversation', group, key: STOP_KEY };
}
