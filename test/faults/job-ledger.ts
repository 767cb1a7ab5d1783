// What has really been done, kept outside the store, and the rule that every result is held to.
// Each order is one session's run of the same plan, so orders compete for the plan's `once` keys.
import { allOf, childrenIn, type Work } from './job-plans.js';

interface Effect {
  order: string;
  name: string;
  key: string;
  /** Set once its receipt may have been pruned, which lets another order do it again. */
  isForgotten?: boolean;
  undoneBy?: 'its undo' | 'a person';
}

/** A result, as a caller or a model reads it. */
export interface Told {
  code: string;
  message?: string;
  jobId?: string;
  approvalId?: string;
}

const ADMITS_EFFECTS = ['OUTCOME_UNKNOWN', 'ALREADY_DONE', 'PARTLY_DONE', 'ESCALATED'];

export class Ledger {
  readonly effects: Effect[] = [];
  readonly violations: string[] = [];
  /** Each is an order, a name, and the arguments that a person approved. */
  readonly approved = new Set<string>();
  onNextEffect: (() => void) | undefined;
  readonly #undoKeys = new Map<string, string>();
  readonly #answers = new Map<string, number>();
  readonly #bedtimes = new Map<string, number>();
  readonly #orders = new Set<string>();

  require(holds: unknown, violation: string): void {
    if (!holds) this.violations.push(violation);
  }

  start(order: string, { name, approval }: Pick<Work, 'name' | 'approval'>, args: object): void {
    this.#orders.add(order);
    if (!approval) return;
    const isApproved = this.approved.has(`${order} ${name} ${JSON.stringify(args)}`);
    this.require(isApproved, `${order}: ${name} ran with arguments that nobody approved`);
  }

  /** An idempotent service ignores a key that it has seen. Any other does what it is asked, even twice. */
  record(order: string, { name, effect, once }: Work, key: string): void {
    if (effect === 'read') return;
    if (effect === 'idempotent' && this.hasSeen(order, key)) return;
    const isRepeat = this.effects.some(
      (one) =>
        one.name === name && (one.order === order || (once && !one.undoneBy && !one.isForgotten)),
    );
    this.require(!isRepeat, `${order}: ${name} happened twice`);
    this.effects.push({ order, name, key });
    this.onNextEffect?.();
    this.onNextEffect = undefined;
  }

  /** A service remembers a key for no longer than the store keeps its receipt. */
  hasSeen(order: string, key: string): boolean {
    return this.effects.some((one) => one.key === key && (one.order === order || !one.isForgotten));
  }

  /** An undo may be sent again, but only with the same key. */
  undo(order: string, work: Work, key: string): void {
    const id = `${order} ${work.name}`;
    if (this.#undoKeys.get(id) === key) return;
    this.require(!this.#undoKeys.has(id), `${order}: ${work.name} was undone twice`);
    this.#undoKeys.set(id, key);
    // The undo of a job takes back all of it, so it would repeat any undo that has run inside.
    for (const { name } of allOf(work).slice(1))
      this.require(!this.hasUndone(order, name), `${order}: ${name} was undone twice`);
    const isThere = work.body || work.effect === 'read' || this.hasRun(order, work);
    this.require(isThere, `${order}: ${work.name} was undone, but never happened`);
    for (const effect of this.standing(order, work)) effect.undoneBy = 'its undo';
  }

  /** A question has one answer, both for whoever was told that theirs was taken, and for every pass. */
  answered(order: string, name: string, slot: number): void {
    const id = `${order} ${name}`;
    if (!this.#answers.has(id)) this.#answers.set(id, slot);
    this.require(slot > 0, `${order}: ${name} took an answer that it had to refuse`);
    this.require(this.#answers.get(id) === slot, `${order}: ${name} has had two answers`);
  }

  /** Gives the check that the sleep has lasted, counted from the first pass that reached it. */
  sleeping(order: string, name: string, ms: number): () => void {
    const id = `${order} ${name}`;
    const since = this.#bedtimes.get(id) ?? Date.now();
    this.#bedtimes.set(id, since);
    return () => this.require(Date.now() >= since + ms, `${order}: ${name} ended early`);
  }

  undoByHand(order: string, work: Work): void {
    for (const effect of this.standing(order, work)) effect.undoneBy = 'a person';
  }

  hasUndone(order: string, name: string): boolean {
    return this.#undoKeys.has(`${order} ${name}`);
  }

  hasRun(order: string, work: Work): boolean {
    return this.#under(order, work).length > 0;
  }

  standing(order: string, work: Work): Effect[] {
    return this.#under(order, work).filter(({ undoneBy }) => !undoneBy);
  }

  /** Whether all of it has been done. With a `once` key, another order may have done it. */
  isComplete(order: string, work: Work): boolean {
    if (work.kind === 'agent' || work.effect === 'read') return true;
    return [...(work.once ? this.#orders : [order])].some((doer) =>
      work.body
        ? childrenIn(work.body).every((child) => this.isComplete(doer, child))
        : this.#under(doer, work).some(({ undoneBy }) => undoneBy !== 'its undo'),
    );
  }

  /** Holds a result against what has been done so far. */
  judge(order: string, work: Work, { code, message = '', jobId }: Told): void {
    const said = `${order}: ${work.name} gave ${code} (${message})`;
    if (code === 'ok') return this.require(this.isComplete(order, work), `${said}, but isn't done`);
    // A method's own exception says nothing of what it had done.
    if (work.kind === 'call' && code === 'INTERNAL_ERROR') return;
    const standing = childrenIn(work.body).filter((one) => this.standing(order, one).length > 0);
    const isLeft = work.kind === 'agent' && /left unfinished.*Its calls were/.test(message);
    if (isLeft || (code === 'PARTLY_DONE' && work.kind === 'job')) {
      const listed = message.split('It stopped with')[0]!;
      for (const { name } of standing)
        this.require(new RegExp(`${name}\\b`).test(listed), `${said}, which leaves out ${name}`);
    } else if (!ADMITS_EFFECTS.includes(code) && !jobId) {
      const names = this.standing(order, work).map(({ name }) => name);
      this.require(names.length === 0, `${said}, but ${names.join(', ')} ran`);
    }
  }

  #under(order: string, work: Work): Effect[] {
    const names = allOf(work).map(({ name }) => name);
    return this.effects.filter((one) => one.order === order && names.includes(one.name));
  }
}
