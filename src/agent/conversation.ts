import type { ToolResult } from '../core/result.js';
import type { Json } from '../core/types.js';
import type { Lease, Store } from '../store/store.js';
import { readTurns, replyRecord, resultRecord, turnRecord } from './records.js';
import type { Reply, Step, Turn } from './turn.js';

/** A session's turns, held under its lock. Each change writes one small record. */
export class Conversation {
  readonly turns: Turn[];
  readonly #store: Store;
  readonly #group: string;
  readonly #leases: readonly Lease[];

  private constructor(store: Store, group: string, lease: Lease, turns: Turn[]) {
    this.#store = store;
    this.#group = group;
    this.#leases = [lease];
    this.turns = turns;
  }

  static async open(store: Store, group: string, lease: Lease): Promise<Conversation> {
    const records = await store.list({ kind: 'conversation', group });
    return new Conversation(store, group, lease, readTurns(records));
  }

  async addTurn(input: string, runId: string | undefined): Promise<Turn> {
    const turn: Turn = { index: this.turns.length, input, runId, steps: [] };
    await this.saveTurn(turn);
    this.turns.push(turn);
    return turn;
  }

  saveTurn(turn: Turn): Promise<void> {
    return this.#write(`${turn.index}`, turnRecord(turn));
  }

  async addStep(turn: Turn, reply: Reply): Promise<Step> {
    await this.#write(`${turn.index}.${turn.steps.length}`, replyRecord(reply));
    const step: Step = { reply, results: reply.calls.map(() => undefined) };
    turn.steps.push(step);
    return step;
  }

  /** Sets the result of a call of the turn's last step. */
  setResult(turn: Turn, call: number, result: ToolResult): Promise<void> {
    const step = turn.steps.length - 1;
    turn.steps[step]!.results[call] = result;
    return this.#write(`${turn.index}.${step}.${call}`, resultRecord(result));
  }

  #write(key: string, value: Json): Promise<void> {
    const change = { kind: 'conversation', group: this.#group, key, value } as const;
    return this.#store.write([change], this.#leases);
  }
}
