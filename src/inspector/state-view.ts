// A state before and after a call, cut down to what changed.
import { clip } from '../core/text.js';
import { changedStretches, type Span } from './line-diff.js';
import type { StateLine, StateView } from './page/protocol.js';

const LONGEST_STATE = 200_000;
/** A state of this many lines is shown whole. */
const SHORT = 20;
const CONTEXT = 2;
/** A long stretch of changes shows only its start, so that it doesn't bury the next. */
const LONGEST_STRETCH = 40;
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
    const end = Math.min(own.to, own.from + LONGEST_STRETCH) + CONTEXT;
    isShown.fill(true, Math.max(0, own.from - CONTEXT), end);
    for (let at = own.from, twin = other.from; at < own.to; at++, twin++)
      counterparts.set(at, twin < other.to ? others[twin]! : '');
  }
  for (let at = lines.length - 1, wanted = 0; at >= 0; at--) {
    const depth = lines[at]!.search(/\S/);
    if (isShown[at] || depth < wanted) [isShown[at], wanted] = [true, depth];
  }

  const shown: StateLine[] = [];
  for (let at = 0; at < lines.length;) {
    const next = shown.length < MOST_LINES ? isShown.indexOf(true, at) : -1;
    const hidden = lines.slice(at, next < 0 ? undefined : next);
    if (hidden.length > 1) {
      const changed = hidden.filter((_, offset) => counterparts.has(at + offset)).length;
      const what = changed > 0 ? `more lines, ${changed} of them changed` : 'unchanged lines';
      shown.push({ kind: 'gap', text: `… ${hidden.length} ${what}` });
      at += hidden.length;
    } else {
      const kind = counterparts.has(at) ? 'changed' : 'same';
      shown.push({ kind, text: near(lines[at]!, counterparts.get(at)) });
      at++;
    }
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
