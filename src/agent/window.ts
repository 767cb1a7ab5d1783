import { mediaBytes } from '../core/parts.js';
import { cut } from '../core/text.js';
import { closingMessage, openingMessages, stepMessages, withoutParts } from './messages.js';
import type { ModelMessage } from './model.js';
import type { RunContext } from './run-context.js';
import type { Cut } from './stored/records.js';
import { summarise, summaryMessage } from './summary.js';
import type { Turn } from './turn.js';

/** An image or a file counts as this many characters, and one more for each 100 bytes. */
const MEDIA_CHARS = 1000;
const SHORTEST_RESULT = 200;
const OVERFLOW_NOTE: ModelMessage = {
  role: 'note',
  content:
    'Your context was full, so earlier messages were left out, and long results may have been ' +
    "shortened. Don't guess at what is missing. Go on with the user's last message.",
};

/** One turn's messages. */
interface Passage {
  readonly turn: Turn;
  readonly hasMedia: boolean;
  readonly messages: ModelMessage[];
  chars: number;
  /** How many of the turn's steps it holds. */
  steps: number;
}

/**
 * The part of a conversation that requests hold. It is cut seldom and by half, so that nearly every
 * request starts with the one before it, which is what a provider's cache needs.
 */
export class Window {
  readonly #context: RunContext;
  #earlier: Passage[];
  #current: Passage;
  #cut: Cut;
  /** What has been left out, and isn't in the summary yet. */
  #unsummarised: ModelMessage[] = [];
  #changed = false;

  /** `turn` is the conversation's last. */
  constructor(context: RunContext, turn: Turn) {
    const { turns, cut: stored } = context.conversation;
    this.#context = context;
    this.#cut = stored;
    this.#current = passageOf(turn);
    this.#earlier = turns
      .filter((earlier) => earlier !== turn && !(earlier.refused && earlier.steps.length === 0))
      .map((earlier) => passageOf(earlier, earlier.index >= (stored.mediaFrom ?? 0)));
  }

  /** How many turns come before the first that it holds. */
  get omittedTurns(): number {
    return this.#cut.from;
  }

  /** Takes in the turn's new steps, whose calls must all be settled, and keeps within `historyChars`. */
  async update(): Promise<void> {
    extend(this.#current);
    const { historyChars, summarise: summarises } = this.#context.settings;
    if (this.#chars() <= historyChars || this.#earlier.length === 0) return;
    await this.#cutTo(historyChars / 2, summarises ? undefined : historyChars);
  }

  messages(): ModelMessage[] {
    const { summary } = this.#cut;
    return (summary === undefined ? [] : [summaryMessage(summary)]).concat(
      this.#earlier.flatMap((passage) => passage.messages),
      this.#current.messages,
    );
  }

  /** Halves a request that didn't fit the model's context. It gives false if nothing more can go. */
  async shrink(): Promise<boolean> {
    const { turn, messages } = this.#current;
    let resultChars = turn.overflow?.resultChars;
    if (this.#earlier.length > 0) {
      await this.#cutTo(this.#chars() / 2, undefined);
    } else {
      const results = messages.filter((message) => message.role === 'tool');
      const longest = results.reduce((most, result) => Math.max(most, charsOf(result)), 0);
      resultChars = Math.floor(Math.min(longest, resultChars ?? Infinity) / 2);
      if (resultChars < SHORTEST_RESULT) return false;
    }
    turn.overflow = {
      step: turn.overflow?.step ?? turn.steps.length,
      ...(resultChars && { resultChars }),
    };
    this.#current = passageOf(turn);
    this.#changed = true;
    return true;
  }

  /** An image's address may have expired, or the model may have changed. It gives false if no earlier turn has media. */
  dropEarlierMedia(): boolean {
    if (!this.#earlier.some(({ messages }) => messages.some((message) => 'parts' in message)))
      return false;
    this.#earlier = this.#earlier.map(({ turn }) => passageOf(turn, false));
    this.#cut = { ...this.#cut, mediaFrom: this.#current.turn.index };
    this.#changed = true;
    return true;
  }

  /** Stores the cut once a request has gone through, so that a message that can never fit costs no history. */
  async remember(): Promise<void> {
    if (!this.#changed) return;
    const isWhole = this.#unsummarised.length === 0;
    await this.#context.conversation.saveTurn(this.#current.turn, isWhole ? this.#cut : undefined);
    this.#changed = false;
  }

  #chars(): number {
    return this.#earlier.reduce((sum, { chars }) => sum + chars, this.#current.chars);
  }

  async #cutTo(target: number, historyChars: number | undefined): Promise<void> {
    let chars = this.#chars();
    // Providers want a request to start with a user's message.
    const kept = this.#earlier.findIndex((passage, index) => {
      if (index > 0 && chars <= target && passage.messages[0]?.role === 'user') return true;
      chars -= passage.chars;
      return false;
    });
    const dropped = this.#earlier.splice(0, kept < 0 ? Infinity : kept);
    let { summary } = this.#cut;
    if (this.#context.settings.summarise) {
      const messages = this.#unsummarised.concat(dropped.flatMap((passage) => passage.messages));
      const written = await summarise(this.#context, this.#current.turn, summary, messages);
      this.#unsummarised = written ? [] : messages;
      if (written) summary = written.summary;
    }
    const from = (this.#earlier[0] ?? this.#current).turn.index;
    this.#cut = { ...this.#cut, from, summary, historyChars };
    this.#changed = true;
  }
}

function passageOf(turn: Turn, hasMedia = true): Passage {
  const passage: Passage = { turn, hasMedia, messages: [], chars: 0, steps: 0 };
  add(passage, openingMessages(turn));
  if (turn.overflow?.step === 0) add(passage, [OVERFLOW_NOTE]);
  extend(passage);
  const closing = closingMessage(turn);
  if (closing) add(passage, [closing]);
  return passage;
}

function extend(passage: Passage): void {
  const { steps, overflow } = passage.turn;
  while (passage.steps < steps.length) {
    add(passage, stepMessages(steps[passage.steps++]!));
    if (overflow?.step === passage.steps) add(passage, [OVERFLOW_NOTE]);
  }
}

function add(passage: Passage, messages: readonly ModelMessage[]): void {
  const resultChars = passage.turn.overflow?.resultChars;
  for (const whole of messages) {
    const kept = passage.hasMedia ? whole : withoutParts(whole);
    const message = resultChars ? shortened(kept, resultChars) : kept;
    passage.messages.push(message);
    passage.chars += charsOf(message);
  }
}

function shortened(message: ModelMessage, limit: number): ModelMessage {
  if (message.role !== 'tool' || charsOf(message) <= limit) return message;
  const content = `${cut(message.content, limit)}\n[shortened, since the context was full]`;
  return { ...withoutParts(message), content };
}

function charsOf(message: ModelMessage): number {
  let chars = message.content.length;
  if (message.role === 'assistant') {
    for (const call of message.toolCalls) chars += call.name.length + call.arguments.length;
  } else {
    for (const part of message.parts ?? []) {
      if (!('text' in part)) chars += MEDIA_CHARS + Math.ceil(mediaBytes([part]) / 100);
    }
  }
  return chars;
}
