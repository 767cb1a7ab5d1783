import { diffArrays } from 'diff';

/** The lines from `from` up to, but not including, `to`. */
export interface Span {
  from: number;
  to: number;
}

/** The search takes time that grows with the square of the lines added and removed. */
const MOST_EDITS = 2500;

/** The stretches in which two texts differ, in order. */
export function changedStretches(a: string[], b: string[]): [Span, Span][] {
  const parts = diffArrays(a, b, { maxEditLength: MOST_EDITS });
  if (!parts) return roughly(a, b);
  const stretches: [Span, Span][] = [];
  let [inA, inB] = [0, 0];
  for (const { added, removed, count } of parts) {
    const [old, fresh] = [span(inA, added ? 0 : count), span(inB, removed ? 0 : count)];
    [inA, inB] = [old.to, fresh.to];
    if (!added && !removed) continue;
    const last = stretches.at(-1);
    if (last?.[0].to === old.from) [last[0].to, last[1].to] = [inA, inB];
    else stretches.push([old, fresh]);
  }
  return stretches;
}

/** Texts of one length are compared line by line. Others differ between their common start and end. */
function roughly(a: string[], b: string[]): [Span, Span][] {
  if (a.length === b.length)
    return a.flatMap((line, at) => (line === b[at] ? [] : [[span(at, 1), span(at, 1)]]));
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [[span(start, a.length - end - start), span(start, b.length - end - start)]];
}

function span(from: number, length: number): Span {
  return { from, to: from + length };
}
