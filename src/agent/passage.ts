// One turn as a request holds it, which may be less than the store has.
import { mediaBytes } from '../core/parts.js';
import { cut } from '../core/text.js';
import { closingMessage, openingMessages, stepMessages, withoutParts } from './messages.js';
import type { ModelMessage } from './model.js';
import { resultsOf, type Turn } from './turn.js';
import { wellFormed } from './well-formed.js';

/** An image or a file counts as this many characters, and one more for each 100 bytes. */
const MEDIA_CHARS = 1000;
const CONTEXT_FULL =
  'Your context was full, so earlier messages were left out, and long results may have been ' +
  "shortened. Don't guess at what is missing. Go on with the user's last message.";
const HISTORY_REFUSED =
  "The provider refused the whole conversation, so earlier messages were left out. Don't guess " +
  "at what is missing. Go on with the user's last message.";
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
  add(passage, [{ role: 'note', content: overflow.refused ? HISTORY_REFUSED : CONTEXT_FULL }]);
}

function add(passage: Passage, messages: readonly ModelMessage[], step?: number): void {
  const { overflow, withheld: { media, text } = {} } = passage.marks;
  const isMediaRefused = media === 'all' || (step !== undefined && media?.includes(step));
  // Only an appended message's text may say nothing of its media.
  const mustTell = isMediaRefused || (!passage.hasMedia && passage.turn.appended);
  for (let message of messages) {
    if (text === 'results') message = withoutResult(message);
    if (mustTell && 'parts' in message)
      message = { ...withoutParts(message), content: `${message.content}\n${MEDIA_REFUSED}` };
    if (!passage.hasMedia) message = withoutParts(message);
    if (overflow?.resultChars) message = shortened(message, overflow.resultChars);
    passage.messages.push(wellFormed(message));
    passage.chars += charsOf(message);
  }
}

/** It names the calls, so that the model doesn't take their effects for undone. */
function standIn(turn: Turn): ModelMessage {
  const calls = resultsOf(turn).map(
    (result) => `${result.name} (${result.success ? 'succeeded' : result.error.code})`,
  );
  const made = calls.length > 0 ? ` These calls were made for it: ${calls.join(', ')}.` : '';
  return {
    role: 'user',
    content: `[A message and all that answered it are left out here, since the provider refused them.${made}]`,
  };
}

function withoutResult(message: ModelMessage): ModelMessage {
  if (message.role !== 'tool') return message;
  const content = `[The call ${message.success ? 'succeeded' : 'failed'}. Its result is left out, since the provider refused it.]`;
  return { ...withoutParts(message), content };
}

function shortened(message: ModelMessage, limit: number): ModelMessage {
  if (message.role !== 'tool' || charsOf(message) <= limit) return message;
  const content = `${cut(message.content, limit)}\n[shortened, since the context was full]`;
  return { ...withoutParts(message), content };
}
