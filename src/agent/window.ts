import type { ModelMessage } from './model.js';
import { callsOf, charsOf, extend, passageOf, type Passage } from './passage.js';
import type { RunContext } from './run-context.js';
import type { Cut } from './stored/records.js';
import { summarise, summaryMessage, withGap, type Obstacle } from './summary.js';
import type { Turn, Withheld } from './turn.js';

const SHORTEST_RESULT = 200;
/** While no summary can be had, requests may grow to this many times `historyChars`. */
const GRACE = 2;

/** What a request holds. */
export interface View {
  readonly cut: Cut;
  readonly earlier: readonly Passage[];
  readonly current: Passage;
  /** What has been left out, and isn't in the summary yet. */
  readonly unsummarised: readonly ModelMessage[];
}

/**
 * The part of a conversation that requests hold. It is cut seldom and by half, so that nearly every
 * request starts with the one before it, which is what a provider's cache needs.
 */
export class Window {
  /** It is replaced and not changed, so an earlier one can be put back. */
  view: View;
  readonly #context: RunContext;
  #storedCut: Cut;
  #awaitsSummary = false;

  /** `turn` is the conversation's last. */
  constructor(context: RunContext, turn: Turn) {
    const { turns, cut } = context.conversation;
    this.#context = context;
    this.#storedCut = cut;
    const earlier = turns
      .filter((other) => other !== turn && !(other.refused && other.steps.length === 0))
      .map((other) => passageOf(other, other.index >= (cut.mediaFrom ?? 0)));
    this.view = { cut, earlier, current: passageOf(turn), unsummarised: [] };
  }

  get chars(): number {
    const { earlier, current } = this.view;
    return earlier.reduce((sum, { chars }) => sum + chars, current.chars);
  }

  /** Takes in the turn's new steps, whose calls must all be settled, and keeps within `historyChars`. */
  async update(): Promise<void> {
    extend(this.view.current);
    const { historyChars, summarise: summarises } = this.#context.settings;
    const { chars, view } = this;
    const mayWait = chars <= historyChars * GRACE;
    if (chars <= historyChars || view.earlier.length === 0 || (mayWait && this.#awaitsSummary))
      return;
    const undoneAbove = summarises ? undefined : historyChars;
    await this.#cutTo(historyChars / 2, mayWait ? [] : ['refused'], undoneAbove);
    this.#awaitsSummary = mayWait && this.view.unsummarised.length > 0;
    if (this.#awaitsSummary) this.view = view;
  }

  messages(): ModelMessage[] {
    const { cut, earlier, current, unsummarised } = this.view;
    const summary = unsummarised.length > 0 ? withGap(cut.summary) : cut.summary;
    return (summary === undefined ? [] : [summaryMessage(summary)]).concat(
      earlier.flatMap((passage) => passage.messages),
      current.messages,
    );
  }

  /** Halves the request. It gives false if nothing more can go. `isFull` says that its length is the trouble. */
  async shrink(isFull: boolean): Promise<boolean> {
    const { earlier, current } = this.view;
    const { turn, messages, marks } = current;
    let resultChars = marks.overflow?.resultChars;
    const results = isFull ? messages.filter((message) => message.role === 'tool') : [];
    const longest = results.reduce((most, result) => Math.max(most, charsOf(result)), 0);
    const halved = Math.floor(Math.min(longest, resultChars ?? Infinity) / 2);
    if (earlier.length > 0) {
      await this.#cutTo(this.chars / 2, isFull ? ['refused'] : ['refused', 'filtered']);
    } else if (halved >= SHORTEST_RESULT) {
      resultChars = halved;
    } else {
      const { cut } = this.view;
      if (cut.summary === undefined || cut.summary === withGap(undefined)) return false;
      this.view = { ...this.view, cut: { ...cut, summary: withGap(undefined) } };
    }
    const dropped = isFull ? [] : earlier.slice(0, earlier.length - this.view.earlier.length);
    const calls = new Set(marks.overflow?.calls);
    for (const call of dropped.flatMap((passage) => callsOf(passage.turn))) calls.add(call);
    const overflow = {
      step: marks.overflow?.step ?? turn.steps.length,
      ...(resultChars && { resultChars }),
      ...(!isFull && { refused: true }),
      ...(calls.size > 0 && { calls: [...calls] }),
    };
    this.view = { ...this.view, current: passageOf(turn, true, { ...marks, overflow }) };
    return true;
  }

  /** An image's address may have expired, or the model may have changed. */
  dropEarlierMedia(): void {
    const { cut, earlier, current } = this.view;
    this.view = {
      ...this.view,
      cut: { ...cut, mediaFrom: current.turn.index },
      earlier: earlier.map(({ turn, marks }) => passageOf(turn, false, marks)),
    };
  }

  /** Leaves more out of these passages. */
  withhold(passages: readonly Passage[], more: Withheld): void {
    const change = (passage: Passage): Passage => {
      const { turn, hasMedia, marks } = passage;
      if (!passages.includes(passage)) return passage;
      return passageOf(turn, hasMedia, { ...marks, withheld: { ...marks.withheld, ...more } });
    };
    const { earlier, current } = this.view;
    this.view = { ...this.view, earlier: earlier.map(change), current: change(current) };
  }

  /** Stores what is left out once a request has gone through, so that one which never can costs no history. */
  async remember(): Promise<void> {
    const { conversation } = this.#context;
    const { cut, earlier, current, unsummarised } = this.view;
    for (const { turn, marks } of [...earlier, current]) {
      const isMarked = marks.overflow !== turn.overflow || marks.withheld !== turn.withheld;
      const isCut = turn === current.turn && cut !== this.#storedCut;
      if (!isMarked && !isCut) continue;
      Object.assign(turn, marks);
      await conversation.saveTurn(turn, isCut && unsummarised.length === 0 ? cut : undefined);
    }
    this.#storedCut = cut;
  }

  async #cutTo(target: number, skips: readonly Obstacle[], historyChars?: number): Promise<void> {
    const { cut, earlier, current } = this.view;
    let { chars } = this;
    // Providers want a request to start with a user's message.
    const first = earlier.findIndex((passage, index) => {
      if (index > 0 && chars <= target && passage.messages[0]?.role === 'user') return true;
      chars -= passage.chars;
      return false;
    });
    const kept = first < 0 ? [] : earlier.slice(first);
    let { summary } = cut;
    let { unsummarised } = this.view;
    if (this.#context.settings.summarise) {
      const dropped = earlier.slice(0, earlier.length - kept.length);
      unsummarised = unsummarised.concat(dropped.flatMap((passage) => passage.messages));
      const written = await summarise(this.#context, current.turn, summary, unsummarised, skips);
      if (written !== undefined) [summary, unsummarised] = [written, []];
    }
    const from = (kept[0] ?? current).turn.index;
    this.view = {
      cut: { ...cut, from, summary, historyChars },
      earlier: kept,
      current,
      unsummarised,
    };
  }
}
