// A provider seldom says which part of a request it refuses, so smaller requests are tried in turn.
import { mediaOf } from '../core/parts.js';
import { isAnswer } from './final-answer.js';
import { PAYLOAD_TOO_LARGE } from './model-error.js';
import type { Passage } from './passage.js';
import type { Refusal } from './refusal.js';
import { hasWrittenAnswer, isFinal, type Turn } from './turn.js';
import type { Window } from './window.js';

/** No model's context is filled by fewer characters than this. */
const SMALLEST_CONTEXT = 4000;
const OF_SIZE = /token|length|long|large|big|size|limit|exceed|maxim|context|overflow|capacity/i;

interface Situation {
  readonly turns: readonly Turn[];
  readonly toolMedia: boolean;
  /** Asks with the turn's first message alone, and says whether the provider took that. */
  readonly takesOpening: () => Promise<boolean>;
}

/**
 * Changes the window, and says how, once for each request that is worth a try. What loses least
 * comes first. The more a remedy loses, the more evidence it needs that content is to blame: a
 * failure may as well come from an outage, a setting, or the user's new message.
 */
export async function* remedies(
  window: Window,
  refusal: Refusal,
  { turns, toolMedia, takesOpening }: Situation,
): AsyncGenerator<string> {
  const start = window.view;
  const { turn } = start.current;
  const failed = lastUnanswered(turns.slice(0, -1));
  const suspects = start.earlier.filter((passage) => failed.includes(passage.turn));
  const hasFailed = failed.length > 0 || !!turn.refused;
  const isFull =
    refusal.isFull ||
    (refusal.isSure && window.chars > SMALLEST_CONTEXT && OF_SIZE.test(refusal.reason));
  function* tryEach(tries: Iterable<Remedy>): Generator<string> {
    for (const [what, leaveOut] of tries) {
      leaveOut();
      yield `without ${what}`;
      window.view = start;
    }
  }

  if (!refusal.isFull || refusal.status === PAYLOAD_TOO_LARGE)
    yield* tryEach(withoutMedia(window, suspects, refusal.isSure || hasFailed, toolMedia));
  if (!refusal.isFull) {
    // Text goes only once the provider has taken a request without it, and then refused it again.
    const hasHistory = start.earlier.length + turn.steps.length > 0 || !!start.cut.summary;
    if (!hasHistory || !(isFull || hasFailed) || !(await takesOpening())) return;
    yield 'as it was';
    const latest = latestStep(turn);
    // All that came before the latest results has been in a request that went through.
    if (latest >= 0 && !isFull) return yield* tryEach(withoutResults(window, latest));
    yield* tryEach(withoutText(window, suspects, !isFull));
  } else if (refusal.status === PAYLOAD_TOO_LARGE) {
    yield* tryEach(withoutText(window, suspects, false));
  }
  while (await window.shrink(isFull)) yield 'without part of the conversation';
}

type Remedy = readonly [what: string, leaveOut: () => void];

function* withoutMedia(
  window: Window,
  suspects: readonly Passage[],
  doubtsEarlier: boolean,
  toolMedia: boolean,
): Generator<Remedy> {
  const { earlier, current } = window.view;
  const sendsMedia = ({ messages }: Passage): boolean =>
    messages.some((message) => 'parts' in message && (toolMedia || message.role !== 'tool'));
  const { steps } = current.turn;
  const { media = [] } = current.marks.withheld ?? {};
  const refused = media === 'all' ? [...steps.keys()] : media;
  const sent = [...steps.keys()].filter(
    (step) =>
      toolMedia &&
      !refused.includes(step) &&
      steps[step]!.results.some((result) => result && mediaOf(result).length > 0),
  );
  const withhold = (more: number[]): void =>
    window.withhold([current], { media: [...refused, ...more] });

  const latest = latestStep(current.turn);
  const isNew = sent.includes(latest);
  if (isNew) yield ['the images and files of the latest results', () => withhold([latest])];
  if (!doubtsEarlier) return;
  const holders = earlier.filter(sendsMedia);
  const suspected = suspects.filter(sendsMedia);
  if (suspected.length > 0) {
    yield [
      'the images and files of messages that got no answer',
      () => window.withhold(suspected, { media: 'all' }),
    ];
  }
  if (holders.length > suspected.length)
    yield ['the images and files of earlier turns', () => window.dropEarlierMedia()];
  if (sent.length > (isNew && holders.length === 0 ? 1 : 0)) {
    yield [
      'the images and files of all results and earlier turns',
      () => {
        withhold(sent);
        if (holders.length > 0) window.dropEarlierMedia();
      },
    ];
  }
}

function* withoutResults(window: Window, step: number): Generator<Remedy> {
  const { current } = window.view;
  const { results = [] } = current.marks.withheld ?? {};
  if (current.turn.steps[step]!.results.length === 0 || results.includes(step)) return;
  yield ['the latest results', () => window.withhold([current], { results: [...results, step] })];
}

function* withoutText(
  window: Window,
  suspects: readonly Passage[],
  doubtsAnswer: boolean,
): Generator<Remedy> {
  const { earlier } = window.view;
  const whole = (passages: readonly Passage[]) => () => window.withhold(passages, { text: 'all' });
  const shown = suspects.filter(({ marks }) => marks.withheld?.text !== 'all');
  const called = shown.filter(
    ({ messages, marks }) => !marks.withheld?.text && messages.some(({ role }) => role === 'tool'),
  );
  if (called.length > 0) {
    yield [
      'the results of a run that got no answer',
      () => window.withhold(called, { text: 'results' }),
    ];
  }
  if (shown.length > 0) yield ['a message that got no answer', whole(shown.slice(0, 1))];
  if (shown.length > 1) yield ['the messages that got no answer', whole(shown)];
  // The last answer has never been in a request that went through. If leaving one out has helped
  // before, the trouble is more likely the length, and the oldest turns should go.
  const answered = earlier.filter((passage) => !suspects.includes(passage));
  const hasHelped = answered.some(({ turn, marks }) => marks.withheld?.text && !isUnanswered(turn));
  if (doubtsAnswer && answered.length > 0 && !hasHelped)
    yield ['the last turn that was answered', whole([answered.at(-1)!, ...shown])];
}

/** The last step whose reply could be used, or -1. */
function latestStep({ steps }: Turn): number {
  return steps.findLastIndex(({ reply }) => !reply.flaw);
}

/** The turns that have got no answer since the model last gave one. */
function lastUnanswered(turns: readonly Turn[]): Turn[] {
  const answered = turns.findLastIndex((turn) => !isUnanswered(turn) && turn.steps.length > 0);
  return turns.slice(answered + 1).filter(isUnanswered);
}

function isUnanswered({ steps, appended, ending, escalation }: Turn): boolean {
  const last = steps.at(-1)?.reply;
  if (escalation) return escalation.reason === 'model_unavailable' || !!last?.flaw;
  if (!last) return !appended || appended.at(-1)?.role === 'user';
  const isTyped = last.wantsOutput && last.calls.some((call) => isAnswer(last, call));
  return ending === undefined && !isFinal(last) && !isTyped && !hasWrittenAnswer(last);
}
