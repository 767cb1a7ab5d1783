import { diffArrays } from 'diff';

/** The lines from `from` up to, but not including, `to`. */
export interface Span {
  from: number;
  to: number;
}

/** The search takes time that grows with the square of the lines added and removed. */
const MOST_EDITS = 1000;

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

/** In one pass: what differs between the lines that each text has once, such as those of ids. */
function roughly(a: string[], b: string[]): [Span, Span][] {
  const [inA, inB] = [onlyPlaces(a), onlyPlaces(b)];
  const stretches: [Span, Span][] = [];
  for (let at = 0, x = 0, y = 0; at <= a.length; at++) {
    const twin = inB.get(a[at]) ?? -1;
    if (inA.get(a[at]) !== at || twin < y) continue;
    let [endX, endY] = [at, twin];
    while (x < endX && y < endY && a[x] === b[y]) [x, y] = [x + 1, y + 1];
    while (x < endX && y < endY && a[endX - 1] === b[endY - 1]) [endX, endY] = [endX - 1, endY - 1];
    if (x < endX || y < endY) stretches.push([span(x, endX - x), span(y, endY - y)]);
    [x, y] = [at + 1, twin + 1];
  }
  return stretches;
}

/** Where each line is, or -1 if it repeats. `undefined` stands for the end. */
function onlyPlaces(lines: string[]): Map<string | undefined, number> {
  const places = new Map<string | undefined, number>([[undefined, lines.length]]);
  lines.forEach((line, at) => places.set(line, places.has(line) ? -1 : at));
  return places;
}

function span(from: number, length: number): Span {
  return { from, to: from + length };
}
