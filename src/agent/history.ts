import { legalCall } from './mend-calls.js';
import type { ModelMessage } from './model.js';
import { failedWith, type Step, type Turn } from './turn.js';

const CUT_OFF_NOTE =
  'Your last reply was cut off by a length limit or a content filter, and none of its tool ' +
  'calls ran. Give a whole reply again, and keep it shorter.';
const FAILURE_NOTE =
  'A tool is still failing after its retries, or its outcome is unknown. Do not simply repeat ' +
  'the call. Explain to the user what happened, and offer to hand over to a person (human support).';
const NOTED_CODES = ['MAX_RETRIES_EXCEEDED', 'OUTCOME_UNKNOWN'];

interface Passage {
  readonly messages: ModelMessage[];
  chars: number;
}

/** The messages to send for a turn. Each step is turned into messages once. */
export class History {
  readonly #turn: Turn;
  readonly #budget: number;
  /** The earlier turns that fit, newest first. */
  readonly #earlier: Passage[] = [];
  #earlierChars = 0;
  readonly #current: Passage;
  #stepsSeen = 0;

  /** `turn` is the last of `turns`. */
  constructor(turns: readonly Turn[], turn: Turn, budget: number) {
    this.#turn = turn;
    this.#budget = budget;
    this.#current = openingOf(turn);
    for (let index = turn.index - 1; index >= 0 && this.#earlierChars < budget; index--) {
      const earlier = turns[index]!;
      if (earlier.refused && earlier.steps.length === 0) continue;
      const passage = passageOf(earlier);
      this.#earlier.push(passage);
      this.#earlierChars += passage.chars;
    }
  }

  /** The whole of this turn, after as many whole earlier turns as fit. Every call must be settled. */
  messages(): ModelMessage[] {
    const { steps } = this.#turn;
    while (this.#stepsSeen < steps.length) addStep(this.#current, steps[this.#stepsSeen++]!);
    while (this.#earlier.length > 0 && this.#earlierChars + this.#current.chars > this.#budget) {
      this.#earlierChars -= this.#earlier.pop()!.chars;
    }
    const earlier = this.#earlier.toReversed().flatMap((passage) => passage.messages);
    return earlier.concat(this.#current.messages);
  }
}

function openingOf({ input }: Turn): Passage {
  return { messages: [{ role: 'user', content: input }], chars: input.length };
}

function passageOf(turn: Turn): Passage {
  const passage = openingOf(turn);
  for (const step of turn.steps) addStep(passage, step);
  if (turn.escalation)
    add(passage, { role: 'assistant', content: turn.escalation.text, toolCalls: [] });
  return passage;
}

function addStep(passage: Passage, { reply, results }: Step): void {
  const toolCalls = reply.calls.map((call, index) => legalCall(call, results[index]));
  // Providers refuse a message with nothing in it.
  if (reply.text.trim() || toolCalls.length > 0) {
    const native = reply.native === undefined ? undefined : { native: reply.native };
    add(passage, { role: 'assistant', content: reply.text, toolCalls, ...native });
  }
  for (const [index, call] of toolCalls.entries()) {
    const { content, success } = results[index]!;
    passage.chars += call.name.length + call.arguments.length;
    add(passage, { role: 'tool', content, toolCallId: call.id, name: call.name, success });
  }
  if (reply.flaw?.kind === 'cut_off') add(passage, { role: 'note', content: CUT_OFF_NOTE });
  if (results.some((result) => failedWith(result, NOTED_CODES))) {
    add(passage, { role: 'note', content: FAILURE_NOTE });
  }
}

function add(passage: Passage, message: ModelMessage): void {
  passage.messages.push(message);
  passage.chars += message.content.length;
}
