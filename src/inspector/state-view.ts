// A state before and after a call, cut down to what changed.
import { clip } from '../core/text.js';
import { changedStretches, type Span } from './line-diff.js';
import type { StateLine, StateView } from './page/protocol.js';

const LONGEST_STATE = 200_000;
/** A state of this many lines is shown whole. */
const SHORT = 20;
const CONTEXT = 2;
const MOST_LINES = 1000;
const LONGEST_LINE = 240;

/** `before` and `after` are indented JSON, of any length. */
export function stateView(key: string, before: string, after: string): StateView {
  const [old, fresh] = [before.split('\n'), after.split('\n')];
  const bare = (lines: string[]): string[] => lines.map((line) => line.replace(/,$/, ''));
  const stretches = changedStretches(bare(old), bare(fresh));
  return {
    key,
    isChanged: before !== after,
    before: clip(before, LONGEST_STATE),
    after: clip(after, LONGEST_STATE),
    excerpts: [
      excerpt(old, fresh, stretches),
      excerpt(
        fresh,
        old,
        stretches.map(([one, other]) => [other, one]),
      ),
    ],
  };
}

/** The changed lines of one side, with their neighbours and the lines that open what they are in. */
function excerpt(lines: string[], others: string[], stretches: [Span, Span][]): StateLine[] {
  const counterparts = new Map<number, string>();
  const isShown = lines.map((_, at) => at < SHORT && (lines.length <= SHORT || !stretches.length));
  for (const [own, other] of stretches) {
    isShown.fill(true, Math.max(0, own.from - CONTEXT), own.to + CONTEXT);
    for (let at = own.from, twin = other.from; at < own.to; at++, twin++)
      counterparts.set(at, twin < other.to ? others[twin]! : '');
  }
  for (let at = lines.length - 1, wanted = 0; at >= 0; at--) {
    const depth = lines[at]!.search(/\S/);
    if (isShown[at] || depth < wanted) [isShown[at], wanted] = [true, depth];
  }

  const shown: StateLine[] = [];
  for (let at = 0, end; at < lines.length; at = end) {
    const isFull = shown.length >= MOST_LINES;
    end = isShown[at] && !isFull ? at + 1 : isFull ? -1 : isShown.indexOf(true, at);
    if (end < 0) end = lines.length;
    const counterpart = counterparts.get(at);
    if (isFull)
      shown.push({ kind: 'gap', text: `… ${end - at} more lines, with any changes in them` });
    else if (end > at + 1) shown.push({ kind: 'gap', text: `… ${end - at} unchanged lines` });
    else
      shown.push({
        kind: counterpart === undefined ? 'same' : 'changed',
        text: near(lines[at]!, counterpart),
      });
  }
  return shown;
}

/** A long line, cut down to where it first differs from its counterpart. */
function near(line: string, counterpart = ''): string {
  if (line.length <= LONGEST_LINE) return line;
  let differs = 0;
  while (differs < line.length && line[differs] === counterpart[differs]) differs++;
  const from = differs - LONGEST_LINE / 4;
  const text =
    from > LONGEST_LINE / 2 ? `${line.slice(0, LONGEST_LINE / 4)} … ${line.slice(from)}` : line;
  return text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE).toWellFormed()} …` : text;
}
