// One turn as a request holds it, which may be less than the store has.
import { mediaBytes } from '../core/parts.js';
import { cut } from '../core/text.js';
import { closingMessage, openingMessages, stepMessages, withoutParts } from './messages.js';
import type { ModelMessage } from './model.js';
import { resultsOf, type Step, type Turn } from './turn.js';
import { wellFormed } from './well-formed.js';

/** An image or a file counts as this many characters, and one more for each 100 bytes. */
const MEDIA_CHARS = 1000;
const CONTEXT_FULL =
  'Your context was full, so earlier messages were left out, and long results may have been ' +
  "shortened. Don't guess at what is missing. Go on with the user's last message.";
const HISTORY_REFUSED =
  "The provider refused the whole conversation, so earlier messages were left out. Don't guess " +
  "at what is missing. Go on with the user's last message.";
const NO_REPEAT = "Don't repeat a call that may have changed something.";
const STOPPED = "The user stopped you here. Don't go on with that request unless they ask again.";
const MEDIA_REFUSED = "[The provider refused these images or files, so you can't see them.]";

/** What is left out of a turn. */
export type Marks = Pick<Turn, 'overflow' | 'withheld'>;

export interface Passage {
  readonly turn: Turn;
  /** They become the turn's own once a request has gone through. */
  readonly marks: Marks;
  readonly hasMedia: boolean;
  readonly messages: ModelMessage[];
  chars: number;
  /** How many of the turn's steps it holds. */
  steps: number;
}

export function passageOf(turn: Turn, hasMedia = true, marks: Marks = turn): Passage {
  const { overflow, withheld } = marks;
  const passage: Passage = {
    turn,
    marks: { overflow, withheld },
    hasMedia,
    messages: [],
    chars: 0,
    steps: 0,
  };
  if (withheld?.text === 'all') {
    add(passage, [standIn(turn)]);
    return passage;
  }
  add(passage, openingMessages(turn));
  noteOverflow(passage);
  extend(passage);
  const closing = closingMessage(turn);
  if (closing) add(passage, [closing]);
  if (turn.stopped) add(passage, [{ role: 'note', content: STOPPED }]);
  return passage;
}

/** Takes in the turn's new steps. */
export function extend(passage: Passage): void {
  const { steps } = passage.turn;
  while (passage.steps < steps.length) {
    const step = passage.steps++;
    add(passage, stepMessages(steps[step]!), step);
    noteOverflow(passage);
  }
}

export function charsOf(message: ModelMessage): number {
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

function noteOverflow(passage: Passage): void {
  const { overflow } = passage.marks;
  if (overflow?.step !== passage.steps) return;
  const why = overflow.refused ? HISTORY_REFUSED : CONTEXT_FULL;
  add(passage, [{ role: 'note', content: why + listed('in those messages', overflow.calls) }]);
}

function add(passage: Passage, messages: readonly ModelMessage[], step?: number): void {
  const { overflow, withheld: { media, results, text } = {} } = passage.marks;
  const isMediaRefused = media === 'all' || (step !== undefined && media?.includes(step));
  const isResultRefused = text === 'results' || (step !== undefined && results?.includes(step));
  // Only an appended message's text may say nothing of its media.
  const mustTell = isMediaRefused || (!passage.hasMedia && passage.turn.appended);
  for (let message of messages) {
    if (isResultRefused) message = withoutResult(message, passage.turn.steps[step ?? -1]);
    if (mustTell && 'parts' in message)
      message = { ...withoutParts(message), content: `${message.content}\n${MEDIA_REFUSED}` };
    if (!passage.hasMedia) message = withoutParts(message);
    if (overflow?.resultChars) message = shortened(message, overflow.resultChars);
    passage.messages.push(wellFormed(message));
    passage.chars += charsOf(message);
  }
}

/** Whatever leaves a turn out names its calls, so that the model doesn't take their effects for undone. */
export function callsOf(turn: Turn): string[] {
  const appended = (turn.appended ?? []).filter((message) => message.role === 'tool');
  return [...appended, ...resultsOf(turn)].map((result) => `${result.name} (${outcomeOf(result)})`);
}

/** A code tells a call that failed from one that may have taken effect. */
function outcomeOf(result: { success: boolean; error?: { code: string } | undefined }): string {
  return result.success ? 'succeeded' : result.error ? `gave ${result.error.code}` : 'failed';
}

function listed(where: string, calls: readonly string[] = []): string {
  return calls.length > 0
    ? ` These calls were made ${where}: ${calls.join(', ')}. ${NO_REPEAT}`
    : '';
}

function standIn(turn: Turn): ModelMessage {
  const made = listed('for it', callsOf(turn));
  return {
    role: 'user',
    content: `[A message and all that answered it are left out here, since the provider refused them.${made}]`,
  };
}

function withoutResult(message: ModelMessage, step: Step | undefined): ModelMessage {
  if (message.role !== 'tool') return message;
  const result = step?.results.find((each) => each?.toolCallId === message.toolCallId);
  const content = `[The call ${outcomeOf(result ?? message)}. Its result is left out, since the provider refused it. ${NO_REPEAT}]`;
  return { ...withoutParts(message), content };
}

function shortened(message: ModelMessage, limit: number): ModelMessage {
  if (message.role !== 'tool' || charsOf(message) <= limit) return message;
  const content = `${cut(message.content, limit)}\n[shortened, since the context was full]`;
  return { ...withoutParts(message), content };
}
