import { bestPlaces } from './best.js';

const COMPARED_LENGTH = 64;
const MOST_COMPARED = 40;

/** The candidates that look most like `word`, nearest first. */
export function nearest(word: string, candidates: Iterable<string>, count: number): string[] {
  return ranked(word, candidates)
    .slice(0, count)
    .map(({ candidate }) => candidate);
}

/** The candidate that `word` is probably a misspelling of. */
export function likelyMeant(word: string, candidates: Iterable<string>): string | undefined {
  const [best] = ranked(word, candidates);
  const tolerance = Math.floor(Math.min(word.length + 1, COMPARED_LENGTH) / 3);
  return best && best.distance <= tolerance ? best.candidate : undefined;
}

function ranked(
  word: string,
  candidates: Iterable<string>,
): { candidate: string; distance: number }[] {
  const wanted = fold(word);
  return shortList(word.slice(0, COMPARED_LENGTH), [...candidates])
    .map((candidate) => ({
      candidate,
      distance: editDistance(wanted, fold(candidate)),
    }))
    .sort((a, b) => a.distance - b.distance);
}

/** Edit distance is too slow for thousands of names. These share the most pairs of letters with the word. */
function shortList(word: string, candidates: string[]): string[] {
  if (candidates.length <= MOST_COMPARED) return candidates;
  const pairs = new Uint8Array(1 << 12);
  for (let at = 0, pair = 0; at < word.length; at++) pairs[(pair = nextPair(pair, word, at))] = 1;
  const likeness = new Float64Array(candidates.length);
  for (const [place, candidate] of candidates.entries()) {
    let shared = 1;
    for (let at = 0, pair = 0; at < candidate.length; at++)
      shared += pairs[(pair = nextPair(pair, candidate, at))]!;
    likeness[place] = shared / (word.length + candidate.length);
  }
  const places = bestPlaces(likeness, MOST_COMPARED).sort((a, b) => a - b);
  return places.map((place) => candidates[place]!);
}

/** Two characters in twelve bits, without their case. */
function nextPair(last: number, text: string, at: number): number {
  return ((last & 0x1f) << 7) | ((text.charCodeAt(at) | 0x20) & 0x7f);
}

function fold(word: string): string {
  return word.slice(0, COMPARED_LENGTH).toLowerCase().replace(/[-_ ]/g, '');
}

/** Insertions, deletions, substitutions and swaps of neighbours. */
function editDistance(a: string, b: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const substitution = previous[j - 1]! + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const swap = swapped ? older[j - 2]! + 1 : Infinity;
      row.push(Math.min(previous[j]! + 1, row[j - 1]! + 1, substitution, swap));
    }
    older = previous;
    previous = row;
  }
  return previous[b.length]!;
}
